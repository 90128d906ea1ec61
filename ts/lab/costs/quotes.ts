// What each configuration would cost in a situation.

import { MAX_SAMPLE_SIZE } from "../../engine/onepass.js";
import { invalidArgument } from "../../errors.js";
import type { Suite } from "../../options/algorithms.js";
import { DAY_SECONDS } from "../../util/time.js";
import { IP_AND_UDP_HEADERS } from "../link.js";
import { type BySide, bySide } from "../sides.js";
import { sum } from "../statistics.js";
import { type CipherCost, cipherFor } from "./ciphers.js";
import { type Fit, recordMs } from "./fit.js";
import {
  HANDSHAKES,
  type Handshake,
  type HandshakeId,
  isReconnect,
  type Offer,
  optionsOf,
} from "./handshakes.js";
import { airMs, expectedRttMs, inPackets, replyMs, slowConnectionMs, USUAL_RTT_MS } from "./link-time.js";
import { ONE_PASS, type OnePassId } from "./one-pass.js";
import type { Costs, HandshakeCost, SuiteCost } from "./report.js";
import type { Checked } from "./situation.js";
import { snippetOf } from "./snippet.js";

/** The mean for one connection. */
export interface Price {
  readonly cpuMs: BySide;
  readonly linkMs: number;
  /** Of records, both ways. */
  readonly bytes: number;
  /** The share of connections that are full handshakes, because a ticket or state has run out. */
  readonly fullShare: number;
}

export interface Quote {
  readonly offer: Offer<HandshakeId | OnePassId>;
  readonly suite: Suite | null;
  /** Before any slow-down. */
  readonly price: Price;
  code(): string;
}

const MAX_TICKET_DAYS = 7;
const EPOCH_DAYS = 30;
const USUAL_DATAGRAM = 1200;
/** Between names, each message has its length and kind before it. */
const MESSAGE_PREFIX = 2;
/** A writer's default: 254 segments of 4. */
const STREAM_SAMPLES = 1016;
/** A connection's default timeouts. */
const USUAL_TIMEOUTS = { handshakeTimeoutMs: 15_000, closeTimeoutMs: 10_000 };
const TIMEOUT_STEP_MS = 5000;

/** The share of connections that are the first of their epoch. */
const firstInEpoch = (perDay: number): number => Math.min(1, 1 / (EPOCH_DAYS * perDay));

/** A chain of resumptions lasts a day. Each ticket gives the next, until one lapses or the epoch ends. */
function fullShareOf({ mode }: Handshake, perDay: number): number {
  if (mode === "resumed") {
    return 1 / Math.ceil(perDay);
  }
  return mode !== "ticket" ? 0 : 1 / perDay < MAX_TICKET_DAYS ? firstInEpoch(perDay) : 1;
}

function messagesMs(
  { seal, open }: Record<"seal" | "open", Fit>,
  { messages, messageSize }: Checked,
): BySide {
  return bySide((side) => messages * recordMs(side === "client" ? seal : open, messageSize));
}

/** The timeouts whose defaults are less than twice what a slow full handshake takes, raised to that. */
function timeoutsFor(shape: SuiteCost, cpuMs: BySide, { delivery, link, slowdown }: Checked): object {
  const computingMs = slowdown.client * cpuMs.client + slowdown.server * cpuMs.server;
  const neededMs = Math.min(2 * (slowConnectionMs(shape, delivery, link) + computingMs), 1000 * DAY_SECONDS);
  const tooShort = Object.entries(USUAL_TIMEOUTS).filter(([, usualMs]) => usualMs < neededMs);
  return Object.fromEntries(
    tooShort.map(([name]) => [name, TIMEOUT_STEP_MS * Math.ceil(neededMs / TIMEOUT_STEP_MS)]),
  );
}

function connectionCode(
  handshake: Handshake,
  { suite, flights }: SuiteCost,
  timeouts: object,
  { connectionsPerDay, link }: Checked,
): string {
  // Twice the interval, so that a late client still has its ticket.
  const days = Math.min(MAX_TICKET_DAYS, Math.ceil(2 / connectionsPerDay));
  const [mtu, rttMs] = [link.mtu - IP_AND_UDP_HEADERS, expectedRttMs(flights, link)];
  const isUdp = handshake.delivery === "datagrams";
  const tuning = { ...(mtu < USUAL_DATAGRAM && { mtu }), ...(rttMs > USUAL_RTT_MS && { rttMs }) };
  return snippetOf((kit) => {
    const { client, gateway } = optionsOf(handshake, kit, suite);
    if (handshake.mode === "ticket" && days > 1) {
      gateway.tickets = { ...(gateway.tickets as object), lifetimeSeconds: days * DAY_SECONDS };
    }
    if (isUdp) {
      client.datagrams = Object.keys(tuning).length > 0 ? tuning : true;
      gateway.udp = { port: kit.input("port"), ...tuning };
    } else {
      gateway.tcp = { port: kit.input("port") };
    }
    return [
      {
        name: "gatewayOptions",
        use: "listen(gatewayOptions, handler)",
        options: { ...gateway, ...timeouts },
      },
      { name: "clientOptions", use: "connect(url, clientOptions)", options: { ...client, ...timeouts } },
    ];
  });
}

/** For each handshake, a quote under each suite. */
export function connectionQuotes(costs: Costs, situation: Checked): Quote[][] {
  const { delivery, link, connectionsPerDay, messages, messageSize } = situation;
  const playedMs = new Map<HandshakeId, number>();

  /** One suite's flights are played on the link. All other bytes only add their time on the air. */
  function connection(id: HandshakeId, suite: Suite) {
    const cost = costs.handshakes.find((each) => each.id === id) as HandshakeCost;
    const played = cost.suites[0] as SuiteCost;
    const shape = cost.suites.find((each) => each.suite === suite) as SuiteCost;
    const bytes = sum(shape.flights);
    const otherBytes = bytes - sum(played.flights.slice(0, played.flightsToReply));
    const waitMs = playedMs.get(id) ?? replyMs(played, delivery, link);
    playedMs.set(id, waitMs);
    return {
      shape,
      cpuMs: bySide((side) => cost[side].totalMs),
      bytes,
      linkMs: waitMs + airMs(otherBytes, delivery, link),
    };
  }

  function quote(handshake: Handshake, suite: Suite): Quote {
    const fullShare = fullShareOf(handshake, connectionsPerDay);
    const own = connection(handshake.id, suite);
    const full = isReconnect(handshake) ? connection(handshake.full as HandshakeId, suite) : own;
    const mean = (read: (each: typeof own) => number): number =>
      (1 - fullShare) * read(own) + fullShare * read(full);
    const cipher = cipherFor(costs.ciphers, suite, delivery, messageSize) as CipherCost;
    const record = messageSize + cipher.overheadBytes;
    const room =
      Math.min(USUAL_DATAGRAM, link.mtu - IP_AND_UDP_HEADERS) - cipher.overheadBytes - MESSAGE_PREFIX;
    if (delivery === "datagrams" && messageSize > room) {
      throw invalidArgument(
        `A datagram on this link holds about ${room} bytes, not ${messageSize}. Send smaller messages.`,
      );
    }
    // The first message's record and packet are already in the connection.
    const dataBytes = (later: number): number => messageSize + (messages - 1) * later;
    const dataMs = messagesMs(cipher, situation);
    const gives = handshake.gives.filter(
      (service) => service !== "full-strength" || !suite.includes("CCM_8"),
    );
    return {
      offer: { ...handshake, gives },
      suite,
      price: {
        cpuMs: bySide((side) => mean(({ cpuMs }) => cpuMs[side]) + dataMs[side]),
        linkMs:
          mean(({ linkMs }) => linkMs) + airMs(dataBytes(inPackets(record, delivery, link)), delivery, link),
        bytes: Math.round(mean(({ bytes }) => bytes) + dataBytes(record)),
        fullShare,
      },
      code: () =>
        connectionCode(handshake, own.shape, timeoutsFor(full.shape, full.cpuMs, situation), situation),
    };
  }

  return costs.handshakes
    .filter(
      ({ id }) => situation.handshakes.includes(id) && fullShareOf(HANDSHAKES[id], connectionsPerDay) < 1,
    )
    .map(({ id, suites }) =>
      situation.suites
        .filter((suite) => suites.some((each) => each.suite === suite))
        .map((suite) => quote(HANDSHAKES[id], suite)),
    );
}

/** A sender waits for nothing, so the link's time is only that on the air. */
export function onePassQuotes(costs: Costs, situation: Checked): Quote[][] {
  const { delivery, link, connectionsPerDay, messages, messageSize } = situation;
  const fits = (id: OnePassId): boolean => !ONE_PASS[id].isSegmented || messageSize <= MAX_SAMPLE_SIZE;
  return costs.onePass
    .filter(({ id }) => situation.onePass.includes(id) && fits(id))
    .map((cost) => {
      const kind = ONE_PASS[cost.id];
      const streams = kind.isSegmented ? Math.ceil(messages / STREAM_SAMPLES) : 0;
      const dataMs = messagesMs(cost, situation);
      const total = (sized: (bytes: number) => number): number =>
        streams * sized(cost.streamBytes) + messages * sized(messageSize + cost.overheadBytes);
      const price = {
        cpuMs: bySide(
          (side) =>
            firstInEpoch(connectionsPerDay) * cost.pairingMs[side] +
            streams * cost.streamMs[side] +
            dataMs[side],
        ),
        linkMs: airMs(
          total((bytes) => inPackets(bytes, delivery, link)),
          delivery,
          link,
        ),
        bytes: Math.round(total((bytes) => bytes)),
        fullShare: 0,
      };
      const code = () =>
        snippetOf((kit) => {
          const { client, gateway } = kind.options(kit);
          return [
            { name: "openerOptions", use: "createOpener(openerOptions)", options: gateway },
            { name: "sealerOptions", use: "createSealer(sealerOptions)", options: client },
          ];
        });
      return [{ offer: kind, suite: null, price, code }];
    });
}
