import { readFile } from "node:fs/promises";
import { describe, invalidArgument } from "../errors.js";
import { encodingOf } from "../util/encoding.js";

/** An earlier run's --json output, or null if the file is not JSON. `usage` says what the option takes. */
export async function readSavedReport(path: string, usage: string): Promise<unknown> {
  const bytes = await readFile(path).catch((error) => {
    throw invalidArgument(`${usage} Cannot read ${path}: ${describe(error)}`);
  });
  try {
    return JSON.parse(new TextDecoder(encodingOf(bytes)).decode(bytes));
  } catch {
    return null;
  }
}
