import { type Deferred, deferred, handled } from "./async.js";

const REACHED: Promise<unknown> = /* @__PURE__ */ Promise.resolve();

/** A Deferred that is held for long, or made often. It takes memory only while someone may be waiting. */
export class Milestone<T = void> {
  #waiting: Deferred<T> | undefined;
  #settled: Promise<T> | undefined;

  get isSettled(): boolean {
    return this.#settled !== undefined;
  }

  get promise(): Promise<T> {
    if (this.#settled !== undefined) {
      return this.#settled;
    }
    this.#waiting ??= deferred();
    return this.#waiting.promise;
  }

  resolve(value: T): void {
    this.#waiting?.resolve(value);
    this.#settled ??=
      value === undefined ? (REACHED as Promise<T>) : (this.#waiting?.promise ?? Promise.resolve(value));
    this.#waiting = undefined;
  }

  reject(error: unknown): void {
    this.#waiting?.reject(error);
    this.#settled ??= this.#waiting?.promise ?? handled(Promise.reject(error));
    this.#waiting = undefined;
  }
}
