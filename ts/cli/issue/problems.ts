import { type ErrorCode, ItlsError } from "../../errors.js";

const MAX_SHOWN = 20;

/** Collects what is wrong, so that one run tells the operator all of it. */
export class Problems {
  readonly #shown: string[] = [];
  #count = 0;

  add(place: string, problem: string): void {
    if (++this.#count <= MAX_SHOWN) {
      this.#shown.push(`${place}: ${problem}`);
    }
  }

  throwIfAny(code: ErrorCode, heading: string): void {
    if (this.#count > 0) {
      const more = this.#count > MAX_SHOWN ? [`and ${this.#count - MAX_SHOWN} more`] : [];
      throw new ItlsError(code, [`${heading} Nothing was written.`, ...this.#shown, ...more].join("\n  "));
    }
  }
}
