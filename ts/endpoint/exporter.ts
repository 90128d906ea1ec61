import { invalidArgument } from "../errors.js";
import { NO_BYTES, toUtf8, viewOf } from "../util/bytes.js";
import { integerOption } from "../util/options.js";

const MAX_LABEL = 249;
const MAX_SIZE = 255 * 32;

/** Checks them, and puts them in the core's order. */
export function exporterArguments(
  length: unknown,
  label: unknown,
  context: unknown,
): [label: Uint8Array, context: Uint8Array, size: number] {
  const labelBytes = typeof label === "string" ? toUtf8(label, "label") : NO_BYTES;
  const contextBytes = viewOf(context);
  if (labelBytes.length === 0 || labelBytes.length > MAX_LABEL || contextBytes === undefined) {
    throw invalidArgument(`An exporter takes a length, a label of 1 to ${MAX_LABEL} bytes, and bytes.`);
  }
  return [labelBytes, contextBytes, integerOption(length ?? null, "length", 1, MAX_SIZE) as number];
}
