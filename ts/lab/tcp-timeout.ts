export const INITIAL_RTO_MS = 1000;
export const MIN_RTO_MS = 200;
export const MAX_RTO_MS = 120_000;

/**
 * The retransmission timeout of RFC 6298, as Linux varies it: 200 ms is the least margin above the round trip, and
 * the margin rises at once but falls only once a round.
 */
export class RoundTripTimes {
  smoothedMs = 0;
  leastMs = Infinity;
  #deviationMs = 0;
  #marginMs = INITIAL_RTO_MS;
  #roundMarginMs = 0;

  get timeoutMs(): number {
    return this.smoothedMs + this.#marginMs;
  }

  note(sampleMs: number): void {
    if (this.leastMs === Infinity) {
      this.smoothedMs = sampleMs;
      this.#deviationMs = sampleMs / 2;
      this.#marginMs = MIN_RTO_MS;
    } else {
      const errorMs = sampleMs - this.smoothedMs;
      const excessMs = Math.abs(errorMs) - this.#deviationMs;
      this.smoothedMs += errorMs / 8;
      // A round trip that gets shorter is little reason to wait longer.
      this.#deviationMs += excessMs / (errorMs < 0 && excessMs > 0 ? 32 : 4);
    }
    this.leastMs = Math.min(this.leastMs, sampleMs);
    this.#roundMarginMs = Math.max(this.#roundMarginMs, 4 * this.#deviationMs, MIN_RTO_MS);
    this.#marginMs = Math.max(this.#marginMs, this.#roundMarginMs);
  }

  endRound(): void {
    this.#marginMs -= (this.#marginMs - this.#roundMarginMs) / 4;
    this.#roundMarginMs = MIN_RTO_MS;
  }
}
