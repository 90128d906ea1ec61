// The decision tree of "TLS for Internet of Things", with measurements in place of its fixed branches: price every
// configuration for the situation, and take the cheapest that gives what is needed.
import { SUITES, type Suite } from "../../connection/facts.js";
import { invalidArgument } from "../../errors.js";
import { checkOptions, choiceOption, integerOption } from "../../util/options.js";
import { type LinkModel, linkModel, numberOption } from "../link.js";
import { sum } from "../statistics.js";
import { cipherFor } from "./ciphers.js";
import { recordMs } from "./fit.js";
import { HANDSHAKE_IDS, HANDSHAKES, type Handshake, type HandshakeId, isReconnect } from "./handshakes.js";
import { airMs, inPackets, replyMs } from "./link-time.js";
import { subsetOption } from "./measure.js";
import { type Costs, checkCosts, type HandshakeCost, type SuiteCost } from "./report.js";
import { SERVICE_IDS, SERVICES, type Service, USUAL_SERVICES } from "./services.js";
import { snippetOf } from "./snippet.js";
import { type BySide, bySide } from "./stopwatch.js";

export const CONSTRAINED = ["client", "server", "both"] as const;
export const MAX_ADVISED_MESSAGE = 16_000;

export interface Situation {
  /** Default `USUAL_SERVICES`. */
  needs?: readonly Service[] | undefined;
  /** Whose time counts. Default "client". */
  constrained?: (typeof CONSTRAINED)[number] | undefined;
  /** Default: an ideal one. */
  link?: Partial<LinkModel> | undefined;
  /** For each client. Default 24. */
  connectionsPerDay?: number | undefined;
  /** What the client sends on each connection. Default 1 message of 28 bytes. */
  messages?: number | undefined;
  messageSize?: number | undefined;
  /** How many times slower than the measured device each side is. Default 1. */
  clientSlowdown?: number | undefined;
  serverSlowdown?: number | undefined;
  /** Only these are considered. Default: all that were measured. */
  handshakes?: readonly HandshakeId[] | undefined;
  suites?: readonly Suite[] | undefined;
}

/** Times are the mean for one connection, in milliseconds. */
export interface Candidate {
  readonly handshake: HandshakeId;
  readonly title: string;
  readonly suite: Suite;
  /** The constrained sides' CPU time, and the link's time if the client is one of them. */
  readonly costMs: number;
  readonly cpuMs: BySide;
  readonly linkMs: number;
  /** Of records, both ways. */
  readonly bytes: number;
  /** The share of connections that are full handshakes, because a ticket or state has run out. */
  readonly fullShare: number;
  /** The needs that it does not meet. */
  readonly lacks: readonly Service[];
}

export interface Choice extends Candidate {
  readonly givesUp: readonly { readonly service: Service; readonly meaning: string }[];
  readonly cautions: readonly string[];
  /** JavaScript that declares `gatewayOptions` and `clientOptions`. */
  readonly code: string;
}

export interface Advice {
  /** One sentence: what to use, or which needs cannot be met together. */
  readonly verdict: string;
  readonly choice: Choice | null;
  /** Each handshake with its best suite, the cheapest first. */
  readonly candidates: readonly Candidate[];
}

const DAY_SECONDS = 86_400;
const MAX_TICKET_DAYS = 7;
const EPOCH_DAYS = 30;
/** Suites that differ by less than this share of the CPU time are told apart only by noise. */
const TIE = 0.05;

export function checkSituation(given: Situation) {
  const usual = { connectionsPerDay: 24, clientSlowdown: 1, serverSlowdown: 1 };
  const others = ["needs", "constrained", "link", "messages", "messageSize", "handshakes", "suites"];
  checkOptions(given, [...others, ...Object.keys(usual)], "advise");
  const read = (name: keyof typeof usual, least: number, most: number): number =>
    numberOption(given[name] ?? usual[name], name, least, most);
  const { needs = USUAL_SERVICES } = given;
  return {
    needs: Array.isArray(needs) && needs.length === 0 ? [] : subsetOption(needs, "needs", SERVICE_IDS),
    constrained: choiceOption(given.constrained, "constrained", CONSTRAINED) ?? "client",
    link: linkModel(given.link),
    connectionsPerDay: read("connectionsPerDay", 0.001, 1e6),
    messages: integerOption(given.messages, "messages", 1, 1e9) ?? 1,
    messageSize: integerOption(given.messageSize, "messageSize", 1, MAX_ADVISED_MESSAGE) ?? 28,
    slowdown: bySide((side) => read(`${side}Slowdown`, 0, 100_000)),
    handshakes: subsetOption(given.handshakes, "handshakes", HANDSHAKE_IDS),
    suites: subsetOption(given.suites, "suites", SUITES),
  };
}

type Checked = ReturnType<typeof checkSituation>;

/** A chain of resumptions lasts a day. Each ticket gives the next, until one lapses or the epoch ends. */
function fullShareOf({ mode }: Handshake, perDay: number): number {
  if (mode === "resumed") {
    return 1 / Math.ceil(perDay);
  }
  return mode !== "ticket" ? 0 : 1 / perDay < MAX_TICKET_DAYS ? 1 / (EPOCH_DAYS * perDay) : 1;
}

function servicesOf({ gives }: Handshake, suite: Suite): Service[] {
  return gives.filter((service) => service !== "full-strength" || !suite.includes("CCM_8"));
}

/** A server serves others while it waits, so the link costs only a client. */
function costOf(constrained: Checked["constrained"], { client, server }: BySide, linkMs: number): number {
  return { client: client + linkMs, server, both: client + server + linkMs }[constrained];
}

/** Prices the connections of one kind of handshake. */
class Pricer {
  readonly #costs: Costs;
  readonly #situation: Checked;
  readonly #replyMs = new Map<HandshakeId, number>();

  constructor(costs: Costs, situation: Checked) {
    this.#costs = costs;
    this.#situation = situation;
  }

  candidate(handshake: Handshake, suite: Suite): Candidate {
    const { needs, constrained, link, connectionsPerDay, messages, messageSize, slowdown } = this.#situation;
    const fullShare = fullShareOf(handshake, connectionsPerDay);
    const own = this.#connection(handshake.id, suite);
    const full = isReconnect(handshake) ? this.#connection(handshake.full as HandshakeId, suite) : own;
    const mean = (read: (each: typeof own) => number): number =>
      (1 - fullShare) * read(own) + fullShare * read(full);
    const { seal, open, overheadBytes } = cipherFor(this.#costs.ciphers, suite, messageSize);
    const cpuMs = bySide((side) => {
      const recordsMs = messages * recordMs(side === "client" ? seal : open, messageSize);
      return slowdown[side] * (mean(({ cpuMs }) => cpuMs[side]) + recordsMs);
    });
    // The first message's record and packet are already in the connection.
    const dataBytes = (later: number): number => messageSize + (messages - 1) * later;
    const record = messageSize + overheadBytes;
    const linkMs = mean(({ linkMs }) => linkMs) + airMs(dataBytes(inPackets(record, link)), link);
    const gives = servicesOf(handshake, suite);
    return {
      handshake: handshake.id,
      title: handshake.title,
      suite,
      costMs: costOf(constrained, cpuMs, linkMs),
      cpuMs,
      linkMs,
      bytes: Math.round(mean(({ bytes }) => bytes) + dataBytes(record)),
      fullShare,
      lacks: needs.filter((need) => !gives.includes(need)),
    };
  }

  /** The emulator plays one suite's flights. All other bytes only add their time on the air. */
  #connection(id: HandshakeId, suite: Suite) {
    const { link } = this.#situation;
    const cost = this.#costs.handshakes.find((each) => each.id === id) as HandshakeCost;
    const played = cost.suites[0] as SuiteCost;
    const bytes = sum((cost.suites.find((each) => each.suite === suite) as SuiteCost).flights);
    const playedMs = this.#replyMs.get(id) ?? replyMs(played, link);
    this.#replyMs.set(id, playedMs);
    const linkMs = playedMs + airMs(bytes - sum(played.flights.slice(0, played.flightsToReply)), link);
    return { cpuMs: bySide((side) => cost[side].totalMs), bytes, linkMs };
  }
}

/** Of those that lack least, the first that is as cheap as any. */
function bestSuite(bySuite: readonly Candidate[], { constrained }: Checked): Candidate | undefined {
  const fewest = Math.min(...bySuite.map(({ lacks }) => lacks.length));
  const fitting = bySuite.filter(({ lacks }) => lacks.length === fewest);
  const least = Math.min(...fitting.map(({ costMs }) => costMs));
  return fitting.find(({ costMs, cpuMs }) => costMs - least <= TIE * costOf(constrained, cpuMs, 0));
}

function choiceOf(candidate: Candidate, { connectionsPerDay }: Checked): Choice {
  const handshake = HANDSHAKES[candidate.handshake];
  const gives = servicesOf(handshake, candidate.suite);
  // Twice the interval, so that a late client still has its ticket.
  const days = Math.min(MAX_TICKET_DAYS, Math.ceil(2 / connectionsPerDay));
  const ticketSeconds = handshake.mode === "ticket" && days > 1 ? days * DAY_SECONDS : undefined;
  return {
    ...candidate,
    givesUp: SERVICE_IDS.filter((service) => !gives.includes(service)).map((service) => ({
      service,
      meaning: SERVICES[service].without,
    })),
    cautions: handshake.cautions,
    code: snippetOf(handshake, candidate.suite, ticketSeconds),
  };
}

/** Needs that no candidate meets together, of which none can be left out. */
function conflictOf(needs: readonly Service[], candidates: readonly Candidate[]): readonly Service[] {
  return needs.reduce((kept, need) => {
    const others = kept.filter((each) => each !== need);
    return candidates.every(({ lacks }) => others.some((each) => lacks.includes(each))) ? others : kept;
  }, needs);
}

/** The same costs and situation give the same advice. */
export function advise(costs: Costs, situation: Situation = {}): Advice {
  const checked = checkSituation(situation);
  const { needs, handshakes, suites, connectionsPerDay } = checked;
  const pricer = new Pricer(checkCosts(costs), checked);
  const candidates = costs.handshakes
    .filter(({ id }) => handshakes.includes(id) && fullShareOf(HANDSHAKES[id], connectionsPerDay) < 1)
    .flatMap(({ id, suites: measured }) => {
      const usable = suites.filter((suite) => measured.some((each) => each.suite === suite));
      return (
        bestSuite(
          usable.map((suite) => pricer.candidate(HANDSHAKES[id], suite)),
          checked,
        ) ?? []
      );
    })
    .sort((a, b) => a.costMs - b.costMs);
  if (candidates.length === 0) {
    throw invalidArgument(
      "There is nothing to choose from: these handshakes and suites were not measured, or their tickets and " +
        "state would run out between connections.",
    );
  }
  const best = candidates.find(({ lacks }) => lacks.length === 0);
  if (best === undefined) {
    const conflict = conflictOf(needs, candidates);
    const verdict = `Nothing here gives ${conflict.join(" and ")}${conflict.length > 1 ? " together" : ""}.`;
    return { verdict, choice: null, candidates };
  }
  return { verdict: `Use ${best.title}.`, choice: choiceOf(best, checked), candidates };
}
