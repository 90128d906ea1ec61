import type { BySide } from "../sides.js";
import { tidy, typical } from "./stopwatch.js";

/** A record of n bytes takes `perRecordUs + n * perByteNs / 1000` microseconds. */
export interface Fit {
  readonly perRecordUs: number;
  readonly perByteNs: number;
  /** The share of the weighted variance that the line explains. */
  readonly r2: number;
}

/**
 * Least squares on relative errors: otherwise the largest record's noise would decide the cost per record. Neither
 * term is negative.
 */
export function fitLine(points: readonly { size: number; ms: number }[]): Fit {
  const weighted = points.filter(({ ms }) => ms > 0).map(({ size, ms }) => ({ x: size, y: ms, w: ms ** -2 }));
  const sum = (term: (x: number, y: number) => number): number =>
    weighted.reduce((total, { x, y, w }) => total + w * term(x, y), 0);
  const ratio = (a: number, b: number): number => (b > 0 ? a / b : 0);
  const [meanX, meanY] = [sum((x) => x), sum((_, y) => y)].map((total) =>
    ratio(
      total,
      sum(() => 1),
    ),
  ) as [number, number];
  const covariance = sum((x, y) => (x - meanX) * (y - meanY));
  const varianceX = sum((x) => (x - meanX) ** 2);
  const slope = Math.min(Math.max(0, ratio(covariance, varianceX)), ratio(meanY, meanX));
  const intercept = Math.max(0, meanY - slope * meanX);
  const unexplained = sum((x, y) => (y - intercept - slope * x) ** 2);
  const varianceY = sum((_, y) => (y - meanY) ** 2);
  return {
    perRecordUs: tidy(intercept * 1e3),
    perByteNs: tidy(slope * 1e6),
    r2: tidy(Math.max(0, 1 - ratio(unexplained, varianceY))),
  };
}

/** Of samples in which the client sealed `count` records of that size, and the server opened them. */
export function fitBoth(trials: readonly { size: number; count: number; samples: readonly BySide[] }[]) {
  const fitOf = (side: keyof BySide): Fit =>
    fitLine(trials.map(({ size, count, samples }) => ({ size, ms: typical(samples)[side] / count })));
  return { seal: fitOf("client"), open: fitOf("server") };
}

export function recordMs({ perRecordUs, perByteNs }: Fit, size: number): number {
  return perRecordUs / 1e3 + (size * perByteNs) / 1e6;
}
