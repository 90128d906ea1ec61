import { delayOption } from "../options/connection.js";
import { checkOptions } from "../util/options.js";

/** The delay between attempts doubles each time, and is drawn at random from the upper half of its step. */
export interface BackoffOptions {
  /** The first step. Default 500. */
  minMs?: number | undefined;
  /** The longest step. Default 30,000. */
  maxMs?: number | undefined;
}

/** Doubling delays, each drawn from the upper half of its step, so that a fleet does not return as one. */
export class Backoff {
  readonly #minMs: number;
  readonly #maxMs: number;
  #failures = 0;

  constructor(options: BackoffOptions = {}) {
    checkOptions(options, ["minMs", "maxMs"], "backoff");
    this.#minMs = delayOption(options.minMs, "minMs") ?? 500;
    this.#maxMs = delayOption(options.maxMs, "maxMs") ?? Math.max(30_000, this.#minMs);
  }

  /** A gateway's advice is in whole seconds, so those who got the same are spread over that second. */
  next(advisedMs = 0): number {
    const step = Math.min(this.#maxMs, this.#minMs * 2 ** this.#failures++);
    const spread = Math.random();
    const advised = Math.min(advisedMs, this.#maxMs) - 1000 * spread;
    return Math.round(Math.max((step * (1 + spread)) / 2, advised));
  }

  reset(): void {
    this.#failures = 0;
  }

  /** Only a connection that lasted counts as a success, or a gateway that accepts and drops would be hammered. */
  noteUptime(uptimeMs: number): void {
    if (uptimeMs >= Math.min(this.#maxMs, 10 * this.#minMs)) {
      this.reset();
    }
  }
}
