import { readFile } from "node:fs/promises";
import { describe, invalidArgument } from "../errors.js";
import { decodeText } from "../util/text.js";

/** An earlier run's --json output, or null if the file is not JSON. `usage` says what the option takes. */
export async function readSavedReport(path: string, usage: string): Promise<unknown> {
  const bytes = await readFile(path).catch((error) => {
    throw invalidArgument(`${usage} Cannot read ${path}: ${describe(error)}`);
  });
  try {
    return JSON.parse(decodeText(bytes));
  } catch {
    return null;
  }
}
