// The decision tree of "TLS for Internet of Things", with measurements in place of its fixed branches: price every
// configuration for the situation, and take the cheapest that gives what is needed.

import { invalidArgument } from "../../errors.js";
import type { Suite } from "../../options/algorithms.js";
import { describeDevice } from "../devices.js";
import { type BySide, bySide } from "../sides.js";
import type { HandshakeId } from "./handshakes.js";
import { costsOnDevice } from "./on-device.js";
import type { OnePassId } from "./one-pass.js";
import { connectionQuotes, onePassQuotes, type Price, type Quote } from "./quotes.js";
import { type Costs, checkCosts } from "./report.js";
import { SERVICE_IDS, SERVICES, type Service } from "./services.js";
import { type Checked, checkSituation, type Situation } from "./situation.js";

export interface Candidate extends Price {
  readonly handshake: HandshakeId | OnePassId;
  readonly title: string;
  /** Null for one-pass messages, which have no choice of cipher. */
  readonly suite: Suite | null;
  /** The constrained sides' CPU time, and the link's time if the client is one of them. */
  readonly costMs: number;
  /** The needs that it does not meet. */
  readonly lacks: readonly Service[];
}

export interface Choice extends Candidate {
  readonly givesUp: readonly { readonly service: Service; readonly meaning: string }[];
  readonly cautions: readonly string[];
  /** JavaScript that declares the options of both sides. */
  readonly code: string;
}

export interface Advice {
  /** One sentence: what to use, or which needs cannot be met together. */
  readonly verdict: string;
  readonly choice: Choice | null;
  /** Each handshake with its best suite, the cheapest first. */
  readonly candidates: readonly Candidate[];
}

/** Suites that differ by less than this share of the CPU time are told apart only by noise. */
const TIE = 0.05;

/** A server serves others while it waits, so the link costs only a client. */
function costOf({ constrained }: Checked, { client, server }: BySide, linkMs: number): number {
  return { client: client + linkMs, server, both: client + server + linkMs }[constrained];
}

function candidateOf({ offer, suite, price }: Quote, situation: Checked): Candidate {
  const cpuMs = bySide((side) => situation.slowdown[side] * price.cpuMs[side]);
  const costMs = costOf(situation, cpuMs, price.linkMs);
  const lacks = situation.needs.filter((need) => !offer.gives.includes(need));
  return { handshake: offer.id, title: offer.title, suite, costMs, ...price, cpuMs, lacks };
}

/** Of the suites that lack least, the first that is as cheap as any. */
function bestOf(bySuite: readonly Quote[], situation: Checked) {
  const all = bySuite.map((quote) => ({ quote, ...candidateOf(quote, situation) }));
  const fewest = Math.min(...all.map(({ lacks }) => lacks.length));
  const fitting = all.filter(({ lacks }) => lacks.length === fewest);
  const least = Math.min(...fitting.map(({ costMs }) => costMs));
  return fitting.find(({ costMs, cpuMs }) => costMs - least <= TIE * costOf(situation, cpuMs, 0));
}

function choiceOf({ quote, ...candidate }: Candidate & { quote: Quote }, { clientDevice }: Checked): Choice {
  const { gives } = quote.offer;
  const cautions = [...quote.offer.cautions, ...(clientDevice ? [describeDevice(clientDevice)] : [])];
  const lost = SERVICE_IDS.filter((service) => !gives.includes(service));
  const givesUp = lost.map((service) => ({ service, meaning: SERVICES[service].without }));
  return { ...candidate, givesUp, cautions, code: quote.code() };
}

/** Needs that no candidate meets together, of which none can be left out. */
function conflictOf(needs: readonly Service[], candidates: readonly Candidate[]): readonly Service[] {
  return needs.reduce((kept, need) => {
    const others = kept.filter((each) => each !== need);
    return candidates.every(({ lacks }) => others.some((each) => lacks.includes(each))) ? others : kept;
  }, needs);
}

/**
 * Finds the cheapest configuration that meets the needs (docs/costs.md). The same costs and situation give the same
 * advice.
 */
export function advise(costs: Costs, situation: Situation = {}): Advice {
  const checked = checkSituation(situation);
  const { clientDevice, delivery } = checked;
  const measured = checkCosts(costs);
  const times = clientDevice ? costsOnDevice(clientDevice, measured, delivery) : measured;
  const quotes = (delivery === "one-way" ? onePassQuotes : connectionQuotes)(times, checked);
  const ranked = quotes
    .flatMap((bySuite) => bestOf(bySuite, checked) ?? [])
    .sort((a, b) => a.costMs - b.costMs);
  if (ranked.length === 0) {
    throw invalidArgument(
      "There is nothing to choose from for this delivery: these handshakes and suites were " +
        "not measured, or do not suit so rare a connection or so large a message.",
    );
  }
  const candidates = ranked.map(({ quote: _quote, ...candidate }) => candidate);
  const best = ranked.find(({ lacks }) => lacks.length === 0);
  if (best === undefined) {
    const conflict = conflictOf(checked.needs, candidates);
    const titles = conflict.map((need) => `“${SERVICES[need].title}”`);
    const verdict = `Nothing here gives ${titles.join(" and ")}${conflict.length > 1 ? " together" : ""}.`;
    return { verdict, choice: null, candidates };
  }
  return { verdict: `Use ${best.title}.`, choice: choiceOf(best, checked), candidates };
}
