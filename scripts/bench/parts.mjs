import { ScriptError } from "../lib/report.mjs";

/** Those that ITLS_BENCH names, or all. */
export function chosenParts(all) {
  const parts = process.env.ITLS_BENCH?.split(",") ?? all;
  const unknown = parts.find((part) => !all.includes(part));
  if (unknown !== undefined) {
    throw new ScriptError(`ITLS_BENCH has no part "${unknown}". Choose from: ${all.join(", ")}.`);
  }
  return parts;
}
