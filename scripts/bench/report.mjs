/** By nearest rank. */
export function percentile(values, percent) {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil((percent * sorted.length) / 100) - 1)] ?? Number.NaN;
}

export const rounded = (value) => Number(value.toPrecision(3));

/** Rows are objects with the same keys. Prints Markdown. */
export function printTable(rows) {
  const names = Object.keys(rows[0]);
  for (const cells of [names, names.map(() => "---"), ...rows.map(Object.values)]) {
    console.log(`| ${cells.join(" | ")} |`);
  }
}

/**
 * Runs the contenders in turn, so that a change in the machine's speed touches all alike. Each resolves to an
 * object of figures. The result has each one's medians, or what `summary` makes of its figures, without the
 * first `warmUp` rounds.
 */
export async function takeTurns(
  contenders,
  { rounds, warmUp = 0, summary = (values) => percentile(values, 50) },
) {
  const runs = Object.entries(contenders).map(([name, measure]) => ({ name, measure, results: [] }));
  for (let round = -warmUp; round < rounds; round++) {
    for (const { measure, results } of runs) {
      const result = await measure();
      if (round >= 0) results.push(result);
    }
  }
  const summaries = (results) =>
    Object.fromEntries(
      Object.keys(results[0]).map((figure) => [figure, summary(results.map((result) => result[figure]))]),
    );
  return Object.fromEntries(runs.map(({ name, results }) => [name, summaries(results)]));
}

/** A contender that repeats `action`, and gives the time for each. */
export function timed(count, action) {
  return () => {
    const start = performance.now();
    for (let i = 0; i < count; i++) action();
    return { ms: (performance.now() - start) / count };
  };
}
