import type { Store } from "../connection/store.js";
import { fromUtf8, NO_BYTES, toBase64Url, toUtf8 } from "../util/bytes.js";

// Written once. A store that has lost its entries has lost this too, which is how the loss is seen.
const START_KEY = "replay/start";

/** Which first-contact flights have been seen (protocol section 5). Every doubt is a no. */
export class ReplayRecord {
  readonly #store: Store;
  readonly #windowSeconds: number;
  readonly #now: () => number;
  /** For each `time` in the record, the moment on the monotonic clock from which its entries may be gone. */
  readonly #expiries = new Map<number, number>();
  #latestDropped = -Infinity;

  constructor(store: Store, windowSeconds: number, now: () => number) {
    this.#store = store;
    this.#windowSeconds = windowSeconds;
    this.#now = now;
  }

  /** When the record began, in unix seconds. Begins it if need be. */
  async start(): Promise<number> {
    let start = await this.#store.peek(START_KEY);
    if (start === undefined) {
      await this.#store.add(START_KEY, toUtf8(String(Math.floor(this.#now() / 1000)), "A time"), Infinity);
      start = await this.#store.peek(START_KEY);
    }
    return Number((start && fromUtf8(start)) || Number.NaN);
  }

  /** Records the flight, and says whether it is new. The core has checked `time` against the window. */
  async admit(share: Uint8Array, time: number): Promise<boolean> {
    const ttlMs = (time + this.#windowSeconds + 2) * 1000 - this.#now();
    const expiry = performance.now() + ttlMs;
    this.#expiries.set(time, Math.min(expiry, this.#expiries.get(time) ?? Infinity));
    const isNew = ttlMs > 0 && (await this.#store.add(`replay/${toBase64Url(share)}`, NO_BYTES, ttlMs));
    // Both are asked after the write, so that a loss or expiry just before it is seen.
    const start = await this.start();
    this.#noteDrops();
    return isNew && time > start + this.#windowSeconds && time > this.#latestDropped;
  }

  // If the clock is set back, a time whose entries have expired comes into the window again.
  #noteDrops(): void {
    for (const [time, expiry] of this.#expiries) {
      if (expiry <= performance.now() || time + this.#windowSeconds + 2 <= this.#now() / 1000) {
        this.#latestDropped = Math.max(this.#latestDropped, time);
        this.#expiries.delete(time);
      }
    }
  }
}
