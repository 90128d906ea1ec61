// Times two sides apart, on a clock that may be coarse and a machine that may be busy.
import { type BySide, bySide, type Side } from "../sides.js";
import { percentile } from "../statistics.js";

/** Charges an action's time to a side: for one that returns a promise, until that is fulfilled. */
export type Timed = <T>(side: Side, action: () => T) => T;

const LEAST_SAMPLE_MS = 2;
export const LEAST_SAMPLE_TICKS = 20;
const MAX_REPEATS = 20_000;
const MAX_READINGS = 1_000_000;

/** The clock's smallest step. Browsers round theirs, to 0.1 ms or more. */
export function tickOf(clock: () => number): number {
  const steps: number[] = [];
  for (let last = clock(), readings = 0; steps.length < 5 && readings < MAX_READINGS; readings++) {
    const now = clock();
    if (now > last) {
      steps.push(now - last);
    }
    last = now;
  }
  return Math.min(...steps);
}

export class Stopwatch {
  /** Infinity if the clock stands still. */
  readonly tickMs: number;
  readonly #clock: () => number;

  constructor(clock: () => number) {
    this.#clock = clock;
    this.tickMs = tickOf(clock);
  }

  /** Each side's mean time for the work, which is repeated until rounding no longer matters. */
  async sample(work: (timed: Timed) => unknown): Promise<BySide> {
    const ms = { client: 0, server: 0 };
    const timed: Timed = (side, action) => {
      const startedAt = this.#clock();
      const stop = <T>(value: T): T => {
        ms[side] += this.#clock() - startedAt;
        return value;
      };
      const result = action();
      return result instanceof Promise ? (result.then(stop) as typeof result) : stop(result);
    };
    const leastMs = Math.max(LEAST_SAMPLE_MS, LEAST_SAMPLE_TICKS * this.tickMs);
    let repeats = 0;
    do {
      await work(timed);
    } while (++repeats < MAX_REPEATS && ms.client + ms.server < leastMs);
    return bySide((side) => ms[side] / repeats);
  }
}

/** The lower quartile, since other programs, the compiler and the collector only ever add time. */
export function typical(samples: readonly BySide[]): BySide {
  return bySide((side) =>
    percentile(
      samples.map((sample) => sample[side]),
      25,
    ),
  );
}

/** To four digits, so that a saved run stays readable. */
export function tidy(value: number): number {
  return Number(value.toPrecision(4));
}
