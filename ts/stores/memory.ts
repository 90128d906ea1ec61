import { retryable } from "../errors.js";
import { type Revocation, RevocationSet } from "../keys/revocation.js";
import {
  pageOf,
  type RevocationPage,
  type RevocationSource,
  revocationsOf,
} from "../keys/revocation-source.js";
import type { Store } from "../options/store.js";
import { checkOptions, flagOption, integerOption } from "../util/options.js";
import { Timer } from "../util/timer.js";

export interface MemoryStoreOptions {
  /** The most tickets to keep, and separately the most replay entries. Default 100,000. */
  maxEntries?: number;
  /** Lets the gateways that are given this store accept each other's tickets. */
  shared?: boolean;
}

interface Entry {
  readonly value: Uint8Array;
  /** On the monotonic clock. */
  readonly expiry: number;
}

const MIN_SWEEP_INTERVAL_MS = 1000;

/** A bounded store in this process. When it is full, `put` forgets the oldest ticket and `add` throws. */
export class MemoryStore implements Store, RevocationSource {
  readonly shared: boolean;
  readonly #revocations = new RevocationSet();
  readonly #maxEntries: number;
  // Apart, so that a flood of replay entries cannot push tickets out, nor tickets those.
  readonly #forgettable = new Map<string, Entry>();
  readonly #lasting = new Map<string, Entry>();
  readonly #sweeper = new Timer("background");
  #nextSweep = Infinity;

  constructor(options: MemoryStoreOptions = {}) {
    checkOptions(options, ["maxEntries", "shared"], "MemoryStore");
    this.shared = flagOption(options.shared, "shared") ?? false;
    this.#maxEntries = integerOption(options.maxEntries, "maxEntries", 1, 2 ** 23) ?? 100_000;
  }

  get size(): number {
    return this.#forgettable.size + this.#lasting.size;
  }

  async put(key: string, value: Uint8Array, ttlMs: number): Promise<void> {
    this.#remove(key);
    if (ttlMs !== Infinity && this.#forgettable.size >= this.#maxEntries) {
      this.#remove(this.#forgettable.keys().next().value as string);
    }
    this.#write(ttlMs === Infinity ? this.#lasting : this.#forgettable, key, value, ttlMs);
  }

  async peek(key: string): Promise<Uint8Array | undefined> {
    return this.#find(key)?.slice();
  }

  async take(key: string): Promise<Uint8Array | undefined> {
    const value = this.#find(key)?.slice();
    this.#remove(key);
    return value;
  }

  async add(key: string, value: Uint8Array, ttlMs: number): Promise<boolean> {
    if (this.#find(key) !== undefined) {
      return false;
    }
    this.#remove(key);
    this.#write(this.#lasting, key, value, ttlMs);
    return true;
  }

  async addRevocations(revocations: readonly Revocation[]): Promise<void> {
    this.#revocations.addAll(revocations.flatMap(revocationsOf));
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    return pageOf(this.#revocations, cursor);
  }

  /** Erases everything but the revocations. */
  clear(): void {
    this.#sweep(Infinity);
  }

  #find(key: string): Uint8Array | undefined {
    const entry = this.#forgettable.get(key) ?? this.#lasting.get(key);
    return entry !== undefined && entry.expiry > performance.now() ? entry.value : undefined;
  }

  #write(entries: Map<string, Entry>, key: string, value: Uint8Array, ttlMs: number): void {
    if (entries.size >= this.#maxEntries) {
      throw retryable(
        "store-failed",
        `The memory store is full, at ${this.#maxEntries} entries: see maxEntries.`,
      );
    }
    const expiry = performance.now() + ttlMs;
    entries.set(key, { value: new Uint8Array(value), expiry });
    this.#sweepAt(expiry);
  }

  #remove(key: string): void {
    for (const entries of [this.#forgettable, this.#lasting]) {
      entries.get(key)?.value.fill(0);
      entries.delete(key);
    }
  }

  // A ticket's secret must be erased at its expiry, whether or not anyone asks for it again.
  #sweepAt(expiry: number): void {
    if (expiry < this.#nextSweep) {
      const delayMs = Math.max(expiry - performance.now(), MIN_SWEEP_INTERVAL_MS);
      this.#nextSweep = expiry;
      this.#sweeper.set(delayMs, () => this.#sweep(performance.now()));
    }
  }

  #sweep(now: number): void {
    let next = Infinity;
    for (const entries of [this.#forgettable, this.#lasting]) {
      for (const [key, { expiry }] of entries) {
        if (expiry <= now) {
          this.#remove(key);
        } else {
          next = Math.min(next, expiry);
        }
      }
    }
    this.#sweeper.clear();
    this.#nextSweep = Infinity;
    this.#sweepAt(next);
  }
}
