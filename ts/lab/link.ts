import { invalidArgument } from "../errors.js";
import { checkOptions, integerOption } from "../util/options.js";
import type { VirtualClock } from "./clock.js";
import { numberOption } from "./options.js";
import { seededNumbers } from "./random.js";
import type { Side } from "./sides.js";

/** The same in both directions, each of which has the whole bandwidth. */
export interface LinkModel {
  /** One way. */
  readonly latencyMs: number;
  /** Each packet's delay is within this much of the latency. Packets keep their order. */
  readonly jitterMs: number;
  /** The share of packets lost, from 0 to 0.9. */
  readonly loss: number;
  /** The mean number lost in a row. At 1, losses are independent. */
  readonly burst: number;
  /** Infinity for no limit. */
  readonly bitsPerSecond: number;
  /** The largest IP packet, from 127 to 1,500. */
  readonly mtu: number;
}

export const IDEAL_LINK: LinkModel = {
  latencyMs: 0,
  jitterMs: 0,
  loss: 0,
  burst: 1,
  bitsPerSecond: Infinity,
  mtu: 1500,
};

/** Round figures of the right order for each kind of link, not measurements of any. */
export const LINK_PRESETS = {
  lan: { title: "LAN", link: { ...IDEAL_LINK, latencyMs: 0.25, bitsPerSecond: 1e9 } },
  wifi: {
    title: "Wi-Fi",
    link: { ...IDEAL_LINK, latencyMs: 3, jitterMs: 2, loss: 0.005, bitsPerSecond: 5e7 },
  },
  "4g": {
    title: "4G",
    link: { ...IDEAL_LINK, latencyMs: 30, jitterMs: 10, loss: 0.005, bitsPerSecond: 1e7, mtu: 1428 },
  },
  "nb-iot": {
    title: "NB-IoT",
    link: { latencyMs: 400, jitterMs: 150, loss: 0.02, burst: 2, bitsPerSecond: 25_000, mtu: 1358 },
  },
  "802.15.4": {
    title: "IEEE 802.15.4",
    link: { latencyMs: 20, jitterMs: 10, loss: 0.05, burst: 1, bitsPerSecond: 250_000, mtu: 127 },
  },
  lora: {
    title: "LoRa-class",
    link: { latencyMs: 500, jitterMs: 100, loss: 0.1, burst: 2, bitsPerSecond: 5470, mtu: 222 },
  },
  geo: {
    title: "GEO satellite",
    link: { ...IDEAL_LINK, latencyMs: 300, jitterMs: 10, loss: 0.01, burst: 2, bitsPerSecond: 2e6 },
  },
} as const satisfies Record<string, { title: string; link: LinkModel }>;

/** Fills in what is left out from the ideal link. */
export function linkModel(given: Partial<LinkModel> = {}): LinkModel {
  checkOptions(given, Object.keys(IDEAL_LINK), "A link");
  const read = (name: keyof LinkModel, least: number, most: number): number =>
    numberOption(given[name] ?? IDEAL_LINK[name], name, least, most);
  return {
    latencyMs: read("latencyMs", 0, 60_000),
    jitterMs: read("jitterMs", 0, 60_000),
    loss: read("loss", 0, 0.9),
    burst: read("burst", 1, 100),
    bitsPerSecond: read("bitsPerSecond", 100, Infinity),
    mtu: integerOption(given.mtu, "mtu", 127, 1500) ?? IDEAL_LINK.mtu,
  };
}

/** Figures to change in a link, in the units that people type. */
export interface LinkChanges {
  /** In ms. */
  readonly latency?: number | undefined;
  /** In ms. */
  readonly jitter?: number | undefined;
  /** In percent. */
  readonly loss?: number | undefined;
  readonly burst?: number | undefined;
  /** In kbit/s. */
  readonly bandwidth?: number | undefined;
  readonly mtu?: number | undefined;
}

/** Returns a link with other figures, which are named and in units as `itls simulate` takes them. */
export function changeLink(
  base: LinkModel,
  { latency, jitter, loss, burst, bandwidth, mtu }: LinkChanges,
): LinkModel {
  return {
    latencyMs: latency ?? base.latencyMs,
    jitterMs: jitter ?? base.jitterMs,
    loss: loss === undefined ? base.loss : loss / 100,
    burst: burst ?? base.burst,
    bitsPerSecond: bandwidth === undefined ? base.bitsPerSecond : bandwidth * 1000,
    mtu: mtu ?? base.mtu,
  };
}

/** One packet's journey. */
export interface Transit {
  /** When its first bit leaves, after any wait behind earlier packets. */
  readonly sentMs: number;
  /** When its last bit arrives, or would have. */
  readonly arrivesMs: number;
  readonly lost: boolean;
}

/** One direction of a link. */
export class Path {
  readonly #model: LinkModel;
  readonly #clock: VirtualClock;
  readonly #lossDice: () => number;
  readonly #jitterDice: () => number;
  #freeAtMs = 0;
  #lastArrivalMs = 0;
  #lostLast: boolean | undefined;

  constructor(model: LinkModel, clock: VirtualClock, seed: number, from: Side) {
    this.#model = model;
    this.#clock = clock;
    // Apart, so that changing the jitter does not change which packets are lost.
    this.#lossDice = seededNumbers(4 * seed + (from === "client" ? 0 : 1));
    this.#jitterDice = seededNumbers(4 * seed + (from === "client" ? 2 : 3));
  }

  send(size: number, deliver: () => void): Transit {
    const { latencyMs, jitterMs, bitsPerSecond, mtu } = this.#model;
    if (size > mtu) {
      throw invalidArgument(`A packet of ${size} bytes is over the link's MTU, ${mtu}.`);
    }
    const sentMs = Math.max(this.#clock.nowMs, this.#freeAtMs);
    this.#freeAtMs = sentMs + (size * 8000) / bitsPerSecond;
    const delayMs = latencyMs + Math.min(jitterMs, latencyMs) * (2 * this.#jitterDice() - 1);
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, this.#freeAtMs + delayMs);
    const lost = this.#isLost();
    if (!lost) {
      this.#clock.at(this.#lastArrivalMs, deliver);
    }
    return { sentMs, arrivesMs: this.#lastArrivalMs, lost };
  }

  // Gilbert's chain: a burst goes on with chance 1 - 1/burst, and begins just often enough to give the loss rate.
  #isLost(): boolean {
    const { loss, burst } = this.#model;
    const goesOn = 1 - 1 / burst;
    let chance = loss;
    if (goesOn > loss && this.#lostLast !== undefined) {
      chance = this.#lostLast ? goesOn : loss / (burst * (1 - loss));
    }
    this.#lostLast = this.#lossDice() < chance;
    return this.#lostLast;
  }
}

export const IP_AND_UDP_HEADERS = 28;

/** UDP over a link: each datagram arrives whole or not at all. */
export class DatagramLink {
  readonly maxDatagramSize: number;
  readonly #paths: Record<Side, Path>;

  constructor(link: Partial<LinkModel>, clock: VirtualClock, seed: number) {
    const model = linkModel(link);
    this.maxDatagramSize = model.mtu - IP_AND_UDP_HEADERS;
    this.#paths = {
      client: new Path(model, clock, seed, "client"),
      server: new Path(model, clock, seed, "server"),
    };
  }

  send(from: Side, datagram: Uint8Array, deliver: (datagram: Uint8Array) => void): Transit {
    const copy = datagram.slice();
    return this.#paths[from].send(IP_AND_UDP_HEADERS + copy.length, () => deliver(copy));
  }
}
