import { newSealingKey } from "../engine/engine.js";
import { Timer } from "../util/timer.js";

// A key seals for a quarter of a ticket's life, and is erased once the last ticket it sealed has expired.
export const PERIODS_PER_LIFETIME = 4;

/** The rotating keys that seal tickets, resumption state and cookies. They never leave this process. */
export class SealingKeys {
  readonly #periodMs: number;
  readonly #timer = new Timer("background");
  #keys: Uint8Array[] = [];

  constructor(ticketLifetimeSeconds: number) {
    this.#periodMs = (ticketLifetimeSeconds * 1000) / PERIODS_PER_LIFETIME;
    this.#rotate();
  }

  /** Newest first. */
  get keys(): readonly Uint8Array[] {
    return this.#keys;
  }

  erase(): void {
    this.#timer.clear();
    this.#eraseFrom(0);
  }

  #rotate(): void {
    this.#keys.unshift(newSealingKey());
    this.#eraseFrom(PERIODS_PER_LIFETIME + 1);
    this.#timer.set(this.#periodMs, () => this.#rotate());
  }

  #eraseFrom(index: number): void {
    for (const key of this.#keys.splice(index)) {
      key.fill(0);
    }
  }
}
