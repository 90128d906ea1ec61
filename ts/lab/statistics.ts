export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** By nearest rank, so that it is one of the values, and Infinity only if so many runs never finished. */
export function percentile(values: readonly number[], percent: number): number {
  const sorted = [...values].sort((a, b) => Number(a > b) - Number(a < b));
  return sorted[Math.max(0, Math.ceil((percent * sorted.length) / 100) - 1)] ?? Number.NaN;
}

export interface Summary {
  /** Of the runs that finished. */
  readonly mean: number;
  readonly median: number;
  readonly p95: number;
  readonly unfinished: number;
}

/** A run that never finished is Infinity. */
export function summarize(values: readonly number[]): Summary {
  const finished = values.filter(Number.isFinite);
  return {
    mean: sum(finished) / finished.length,
    median: percentile(values, 50),
    p95: percentile(values, 95),
    unfinished: values.length - finished.length,
  };
}
