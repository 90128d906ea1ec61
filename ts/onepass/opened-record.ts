// Which messages have been opened. Unlike a first flight, one that is refused has no second way in, so the
// record lasts as long as a message may be held, and an operator can vouch for one that is new.

import { describe, ItlsError, retryable } from "../errors.js";
import type { Store } from "../options/store.js";
import { fromUtf8, NO_BYTES, toUtf8 } from "../util/bytes.js";
import { within } from "../util/timer.js";

export interface Terms {
  readonly maxAgeSeconds: number;
  readonly toleranceSeconds: number;
  readonly clockErrorSeconds: number;
}

/** When a message can have been sealed, in unix seconds: its time, or else its epoch. */
export interface Dating {
  readonly earliest: number;
  readonly latest: number;
}

/** All who share a record keep within the terms it began under, or one would forget what another accepts. */
interface Start extends Terms {
  readonly version: 1;
  readonly time: number;
  readonly acceptsEarlier: boolean;
}

const PATIENCE_MS = 10_000;
const EXPIRIES_PER_AGE = 16;

export function checkAge({ earliest, latest }: Dating, terms: Terms, nowMs: number, advice = ""): void {
  const now = Math.floor(nowMs / 1000);
  if (earliest > now + terms.toleranceSeconds) {
    throw retryable("clock", `The message is dated ${earliest - now} s ahead. Check both clocks.${advice}`);
  }
  if (latest < now - terms.maxAgeSeconds) {
    throw new ItlsError(
      "message-expired",
      `The message is at least ${now - latest} s old, and maxAgeSeconds is ${terms.maxAgeSeconds}. ` +
        `Check the sender's clock, or raise the limit.${advice}`,
    );
  }
}

export function replayed(): ItlsError {
  return new ItlsError("replayed", "This has been opened before: it is a duplicate or a replay. Drop it.");
}

function parseStart(stored: Uint8Array, key: string): Start {
  let start: Partial<Start> | undefined;
  try {
    start = JSON.parse(fromUtf8(stored) ?? "");
  } catch {}
  const numbers = [start?.time, start?.maxAgeSeconds, start?.toleranceSeconds, start?.clockErrorSeconds];
  if (start?.version !== 1 || !numbers.every(Number.isInteger)) {
    throw new ItlsError("store-failed", `The store's entry ${key} is damaged, or of a later version than 1.`);
  }
  return start as Start;
}

/** What it cannot be sure of, it refuses. */
export class OpenedRecord {
  readonly #store: Store;
  // Written once. A store that has lost its entries has lost this too, which is how the loss is seen.
  readonly #startKey: string;
  readonly #terms: Terms;
  readonly #notBeforeMs: number;
  readonly #now: () => number;
  /** By when entries expire on the wall clock: the same on the monotonic one, and their latest date. */
  readonly #expiries = new Map<number, { monotonic: number; latest: number }>();
  #latestDropped = -Infinity;

  /** A clock that says less than `notBeforeMs` is taken to be wrong. */
  constructor(store: Store, owner: readonly string[], terms: Terms, now: () => number, notBeforeMs: number) {
    this.#notBeforeMs = notBeforeMs;
    this.#store = store;
    this.#startKey = `onepass/start/${JSON.stringify(owner)}`;
    this.#terms = terms;
    this.#now = now;
  }

  /** Begins the record if need be. */
  async start(): Promise<Start> {
    const key = this.#startKey;
    let stored = await this.#ask((store) => store.peek(key));
    if (stored === undefined) {
      // A machine that boots in 1970 would date the record before every message that a lost one had seen.
      if (this.#now() < this.#notBeforeMs) {
        throw retryable(
          "clock",
          "The clock is earlier than the opener's keys, so no record can begin. Set it.",
        );
      }
      const fresh = this.#newStart(false);
      await this.#ask((store) => store.add(key, fresh, Infinity));
      stored = await this.#ask((store) => store.peek(key));
    }
    if (stored === undefined) {
      throw retryable("store-failed", "The store does not keep what is added to it, so nothing is opened.");
    }
    return parseStart(stored, key);
  }

  async acceptEarlier(): Promise<void> {
    const start = this.#newStart(true);
    await this.#ask((store) => store.put(this.#startKey, start, Infinity));
  }

  /** Records the message, or throws. Only one caller succeeds for each id. */
  async admit(id: string, dating: Dating): Promise<void> {
    const start = await this.start();
    this.#check(dating, start);
    const ttlMs = this.#plan(dating, start);
    if (!(await this.#ask((store) => store.add(`onepass/${id}`, NO_BYTES, ttlMs)))) {
      throw replayed();
    }
    // Asked again after the write, so that a loss or an expiry just before it is seen.
    this.#check(dating, await this.start());
  }

  #newStart(acceptsEarlier: boolean): Uint8Array {
    const start: Start = { version: 1, time: Math.floor(this.#now() / 1000), acceptsEarlier, ...this.#terms };
    return toUtf8(JSON.stringify(start), "A record's start");
  }

  async #ask<T>(question: (store: Store) => Promise<T>): Promise<T> {
    try {
      return await within(PATIENCE_MS, question(this.#store));
    } catch (cause) {
      throw retryable("store-failed", `Nothing is opened while the store fails: ${describe(cause)}`, cause);
    }
  }

  #check(dating: Dating, start: Start): void {
    checkAge(dating, this.#terms, this.#now());
    checkAge(dating, start, this.#now(), " The store's record began so: acceptEarlierMessages() resets it.");
    // A sender's clock may be ahead, so a message dated after the start can still have come before it.
    const safeAfter = start.time + start.toleranceSeconds + start.clockErrorSeconds;
    if (start.acceptsEarlier !== true && dating.earliest <= safeAfter) {
      throw new ItlsError(
        "maybe-replayed",
        `The message may have been opened before the store's record began, at ${new Date(start.time * 1000).toJSON()}. ` +
          "If the store is new and not lost, if that date came from a wrong clock, or to take the risk, call " +
          "opener.acceptEarlierMessages() once.",
      );
    }
    this.#noteDrops();
    if (dating.latest <= this.#latestDropped) {
      throw new ItlsError(
        "maybe-replayed",
        "The clock was set back, and the record of messages as old as this has expired. Check the clock.",
      );
    }
  }

  /** How long the entry must last. Expiries are rounded up, so that there are few of them to watch. */
  #plan({ latest }: Dating, { maxAgeSeconds, clockErrorSeconds }: Start): number {
    const step = Math.ceil(maxAgeSeconds / EXPIRIES_PER_AGE);
    const wall = Math.ceil((latest + maxAgeSeconds + clockErrorSeconds + 2) / step) * step * 1000;
    const ttlMs = Math.ceil(wall - this.#now());
    const known = this.#expiries.get(wall);
    this.#expiries.set(wall, {
      monotonic: Math.min(known?.monotonic ?? Infinity, performance.now() + ttlMs),
      latest: Math.max(known?.latest ?? latest, latest),
    });
    return ttlMs;
  }

  #noteDrops(): void {
    const [wallNow, monotonicNow] = [this.#now(), performance.now()];
    for (const [wall, { monotonic, latest }] of this.#expiries) {
      if (monotonic <= monotonicNow || wall <= wallNow) {
        this.#latestDropped = Math.max(this.#latestDropped, latest);
        this.#expiries.delete(wall);
      }
    }
  }
}
