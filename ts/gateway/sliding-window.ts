import { Queue } from "../util/queue.js";

/** How many times something has happened lately. */
export class SlidingWindow {
  readonly #lengthMs: number;
  readonly #times = new Queue<number>();

  constructor(lengthMs: number) {
    this.#lengthMs = lengthMs;
  }

  get count(): number {
    this.#forgetOld();
    return this.#times.length;
  }

  add(): void {
    this.#forgetOld();
    this.#times.push(performance.now());
  }

  takeBack(): void {
    this.#times.shift();
  }

  #forgetOld(): void {
    while ((this.#times.first ?? Infinity) <= performance.now() - this.#lengthMs) {
      this.#times.shift();
    }
  }
}
