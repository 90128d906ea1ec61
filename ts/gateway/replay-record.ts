import type { Store } from "../options/store.js";
import { fromUtf8, NO_BYTES, toBase64Url, toUtf8 } from "../util/bytes.js";

// Written once. A store that has lost its entries has lost this too, which is how the loss is seen.
const START_KEY = "replay/start";

export interface ReplayTerms {
  readonly windowSeconds: number;
  readonly clockErrorSeconds: number;
}

/** All who share a record keep to the terms it began under, or one would forget what another still accepts. */
interface Start extends ReplayTerms {
  readonly time: number;
}

/** Which first-contact flights have been seen (protocol section 5). What it cannot be sure of, it refuses. */
export class ReplayRecord {
  readonly #store: Store;
  readonly #terms: ReplayTerms;
  readonly #now: () => number;
  /** For each `time` in the record, from when its entries may be gone: on the wall and the monotonic clock. */
  readonly #expiries = new Map<number, { wall: number; monotonic: number }>();
  #latestDropped = -Infinity;

  constructor(store: Store, terms: ReplayTerms, now: () => number) {
    this.#store = store;
    this.#terms = terms;
    this.#now = now;
  }

  /** Begins the record if need be. */
  async start(): Promise<Start> {
    let stored = await this.#store.peek(START_KEY);
    if (stored === undefined) {
      const start: Start = { ...this.#terms, time: Math.floor(this.#now() / 1000) };
      await this.#store.add(START_KEY, toUtf8(JSON.stringify(start), "A record's start"), Infinity);
      stored = await this.#store.peek(START_KEY);
    }
    return JSON.parse(fromUtf8(stored ?? NO_BYTES) ?? "");
  }

  /** Records the flight, and says whether it is new. */
  async admit(share: Uint8Array, time: number): Promise<boolean> {
    const start = await this.start();
    const margin = start.windowSeconds + start.clockErrorSeconds;
    const isTimely = (): boolean => Math.abs(Math.floor(this.#now() / 1000) - time) <= start.windowSeconds;
    if (!isTimely()) {
      return false;
    }
    const wall = (time + margin + 2) * 1000;
    const ttlMs = wall - this.#now();
    if (!this.#expiries.has(time)) {
      this.#expiries.set(time, { wall, monotonic: performance.now() + ttlMs });
    }
    const isNew = await this.#store.add(`replay/${toBase64Url(share)}`, NO_BYTES, ttlMs);
    // These are asked after the write, so that a loss or expiry just before it is seen.
    const isUnbroken = (await this.start()).time === start.time;
    this.#noteDrops();
    return isNew && isUnbroken && isTimely() && time > start.time + margin && time > this.#latestDropped;
  }

  // If the clock is set back, a time whose entries have expired comes into the window again.
  #noteDrops(): void {
    for (const [time, { wall, monotonic }] of this.#expiries) {
      if (monotonic <= performance.now() || wall <= this.#now()) {
        this.#latestDropped = Math.max(this.#latestDropped, time);
        this.#expiries.delete(time);
      }
    }
  }
}
