/** By nearest rank. */
export function percentile(values, percent) {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil((percent * sorted.length) / 100) - 1)] ?? Number.NaN;
}

/** Rows are objects with the same keys. Prints Markdown. */
export function printTable(rows) {
  const names = Object.keys(rows[0]);
  for (const cells of [names, names.map(() => "---"), ...rows.map(Object.values)]) {
    console.log(`| ${cells.join(" | ")} |`);
  }
}
