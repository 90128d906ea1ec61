import { newSealingKey, systemRandom } from "../engine/engine.js";
import type { Store } from "../options/store.js";
import { type Bytes, toBase64Url } from "../util/bytes.js";
import { Timer, within } from "../util/timer.js";
import { PERIODS_PER_LIFETIME } from "./sealing-keys.js";

// A store that has lost its entries has lost this too, and with it every key is given up: the record of what was
// spent under them is gone.
const GENERATION_KEY = "rotating/generation";
const CHECK_MS = 500;
const PATIENCE_MS = 2000;

interface HeldKeys {
  readonly generation: string;
  readonly period: number;
  readonly keys: Uint8Array[];
}

async function agreeOn(store: Store, key: string, proposal: Bytes, ttlMs: number): Promise<Uint8Array> {
  const agreed =
    (await store.peek(key)) ?? (await store.add(key, proposal, ttlMs).then(() => store.peek(key)));
  if (agreed === undefined) {
    throw new Error("the store did not keep an entry");
  }
  return agreed;
}

/** The rotating keys that all gateways on one store seal with. There are none while the store is down. */
export class ClusterKeys {
  readonly ready: Promise<void>;
  readonly #store: Store;
  readonly #periodMs: number;
  readonly #now: () => number;
  readonly #timer = new Timer("background");
  #held: HeldKeys | undefined;
  #isErased = false;

  constructor(store: Store, lifetimeSeconds: number, now: () => number) {
    this.#store = store;
    this.#periodMs = (lifetimeSeconds * 1000) / PERIODS_PER_LIFETIME;
    this.#now = now;
    this.ready = this.#check();
  }

  /** The one to seal with comes first. */
  get keys(): readonly Uint8Array[] {
    return this.#held?.keys ?? [];
  }

  get generation(): string | undefined {
    return this.#held?.generation;
  }

  /** Asks the store itself. */
  async isGeneration(generation: string): Promise<boolean> {
    const stored = await this.#store.peek(GENERATION_KEY);
    return stored !== undefined && toBase64Url(stored) === generation;
  }

  erase(): void {
    this.#isErased = true;
    this.#timer.clear();
    this.#hold(undefined);
  }

  async #check(): Promise<void> {
    const held = await within(PATIENCE_MS, this.#load(), "background").catch(() => undefined);
    this.#hold(held);
    if (this.#isErased) {
      this.#hold(undefined);
    } else {
      this.#timer.set(CHECK_MS, () => this.#check());
    }
  }

  async #load(): Promise<HeldKeys> {
    const proposal = new Uint8Array(12);
    systemRandom(proposal);
    const generation = toBase64Url(await agreeOn(this.#store, GENERATION_KEY, proposal, Infinity));
    const period = Math.floor(this.#now() / this.#periodMs);
    if (this.#held?.generation === generation && this.#held.period === period) {
      return this.#held;
    }
    // The next period's key is for a gateway whose clock is ahead, and the earlier ones for tickets still alive.
    const periods = [
      period,
      period + 1,
      ...Array.from({ length: PERIODS_PER_LIFETIME }, (_, i) => period - 1 - i),
    ];
    return {
      generation,
      period,
      keys: await Promise.all(periods.map((each) => this.#keyOf(generation, each))),
    };
  }

  async #keyOf(generation: string, period: number): Promise<Uint8Array> {
    const ttlMs = (period + 1 + PERIODS_PER_LIFETIME) * this.#periodMs - this.#now();
    const proposal = newSealingKey();
    const name = `rotating/${generation}/${this.#periodMs}/${period}`;
    // A copy, since it will be wiped, and a store may hand out the very bytes it was given.
    const key = new Uint8Array(
      await agreeOn(this.#store, name, proposal.slice(), Math.max(ttlMs, PATIENCE_MS)),
    );
    proposal.fill(0);
    return key;
  }

  #hold(held: HeldKeys | undefined): void {
    if (held !== this.#held) {
      for (const key of this.keys) {
        key.fill(0);
      }
      this.#held = held;
    }
  }
}
