import { type Deferred, deferred } from "./async.js";

/** Counts work in progress, for someone who wants to wait until there is none. */
export class Counter {
  #count = 0;
  #zero: Deferred<void> | undefined;

  increment(): void {
    this.#count++;
  }

  decrement(): void {
    if (--this.#count === 0) {
      this.#zero?.resolve();
      this.#zero = undefined;
    }
  }

  whenZero(): Promise<void> {
    if (this.#count === 0) {
      return Promise.resolve();
    }
    this.#zero ??= deferred();
    return this.#zero.promise;
  }
}
