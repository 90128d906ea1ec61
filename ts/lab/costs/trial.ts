import type { BySide } from "../sides.js";
import { percentile } from "../statistics.js";
import type { Stopwatch, Timed } from "./stopwatch.js";

/** One piece of work, and its times so far. */
export interface Trial {
  readonly title: string;
  readonly samples: BySide[];
  work(timed: Timed): unknown;
}

export interface CostProgress {
  readonly done: number;
  readonly total: number;
  /** What is being timed. */
  readonly title: string;
}

export function trialOf(title: string, work: Trial["work"]): Trial {
  return { title, work, samples: [] };
}

/** Samples the trials in the order given, after one sample of each title that is thrown away: the engine compiles. */
export async function runTrials(
  schedule: readonly Trial[],
  stopwatch: Stopwatch,
  onProgress: ((progress: CostProgress) => void) | undefined,
): Promise<void> {
  const warmUps = new Map(schedule.map(({ title, work }) => [title, trialOf(title, work)]));
  const all = [...warmUps.values(), ...schedule];
  for (const [done, { title, work, samples }] of all.entries()) {
    onProgress?.({ done, total: all.length, title });
    samples.push(await stopwatch.sample(work));
  }
}

/** How far the upper quartile is above the lower, as a share of it: the median over these sets. */
export function noiseOf(sets: readonly (readonly BySide[])[]): number {
  const spreads = sets.map((samples) => {
    const times = samples.map(({ client, server }) => client + server);
    return percentile(times, 75) / percentile(times, 25) - 1 || 0;
  });
  return percentile(spreads, 50);
}
