import { Timer } from "../util/timer.js";

/**
 * One timer for several deadlines. Its owner asks about each that applies, every time that it runs, and then calls
 * `schedule`, which has it run again when the nearest is due.
 */
export class Deadlines {
  readonly #timer = new Timer("foreground");
  readonly #onDue: () => void;
  #nearest = Infinity;
  #scheduled = Infinity;

  constructor(onDue: () => void) {
    this.#onDue = onDue;
  }

  /** `since` is a time from `performance.now`. */
  hasPassed(limitMs: number, since: number): boolean {
    const hasPassed = limitMs === 0 || since + limitMs <= performance.now();
    if (!hasPassed) {
      this.#nearest = Math.min(this.#nearest, since + limitMs);
    }
    return hasPassed;
  }

  schedule(): void {
    if (this.#nearest === Infinity) {
      this.#timer.clear();
    } else if (!this.#timer.isSet || this.#nearest < this.#scheduled) {
      this.#scheduled = this.#nearest;
      this.#timer.set(this.#nearest - performance.now(), this.#onDue);
    }
    this.#nearest = Infinity;
  }

  stop(): void {
    this.#nearest = Infinity;
    this.#timer.clear();
  }
}
