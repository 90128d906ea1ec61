// The time axis that all lanes share. It is linear, except that long gaps in which no lane does anything are folded.
export type Span = readonly [fromMs: number, toMs: number];

export interface Axis {
  readonly endMs: number;
  readonly folds: readonly { readonly y: number; readonly idleMs: number }[];
  readonly ticks: readonly number[];
  y(ms: number): number;
}

export const FOLD_HEIGHT = 20;
/** A gap is long when it is this share of the time in which something happens. */
const LONG_GAP = 0.12;
const TICK_SPACING = 48;

const lengthOf = (spans: readonly Span[]): number => spans.reduce((sum, [from, to]) => sum + to - from, 0);

function gapsIn(spans: readonly Span[]): Span[] {
  const gaps: Span[] = [];
  let reached = 0;
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (from > reached) gaps.push([reached, from]);
    reached = Math.max(reached, to);
  }
  return gaps;
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** `spans` are when something happens. Folds take up to half of `height`. */
export function timeAxis(spans: readonly Span[], height: number): Axis {
  const endMs = spans.reduce((end, [, to]) => Math.max(end, to), 0) || 1;
  const gaps = gapsIn(spans);
  const activeMs = endMs - lengthOf(gaps);
  const folded = gaps
    .filter(([from, to]) => activeMs > 0 && to - from > LONG_GAP * activeMs)
    .toSorted((a, b) => b[1] - b[0] - (a[1] - a[0]))
    .slice(0, Math.floor(height / 2 / FOLD_HEIGHT))
    .toSorted((a, b) => a[0] - b[0]);
  const scale = (height - folded.length * FOLD_HEIGHT) / (endMs - lengthOf(folded));

  function y(ms: number): number {
    let at = Math.min(ms, endMs) * scale;
    for (const [from, to] of folded) {
      const passed = Math.min(1, Math.max(0, (ms - from) / (to - from)));
      at += passed * (FOLD_HEIGHT - (to - from) * scale);
    }
    return at;
  }

  const step = roundStep(TICK_SPACING / scale);
  const edges = [0, ...folded.flat(), endMs];
  const ticks: number[] = [];
  for (let i = 0; i < edges.length; i += 2) {
    const [from, to] = edges.slice(i, i + 2) as [number, number];
    for (let n = Math.ceil(from / step); n * step <= to; n++) ticks.push(n * step);
  }
  return { endMs, ticks, y, folds: folded.map(([from, to]) => ({ y: y(from), idleMs: to - from })) };
}
