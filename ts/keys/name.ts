import { invalidArgument } from "../errors.js";
import { type Bytes, toUtf8 } from "../util/bytes.js";
import { quote } from "../util/options.js";

const MAX_NAME_SIZE = 255;

/** What is wrong with a name, if anything. The core has the same rule; this one can say which part failed. */
export function nameProblem(name: unknown): string | undefined {
  if (typeof name !== "string" || name === "") {
    return "must be a string that is not empty";
  }
  if (/[\p{Cc}\p{Surrogate}]/u.test(name)) {
    return `must have no control character or half a surrogate pair, but is ${quote(name)}`;
  }
  const size = toUtf8(name, "A name").length;
  return size > MAX_NAME_SIZE ? `must be at most ${MAX_NAME_SIZE} bytes of UTF-8, not ${size}` : undefined;
}

/** A name as a person gave it, in the one form that is sent and hashed. */
export function givenName(name: unknown, what: string): { text: string; bytes: Bytes } {
  const text = typeof name === "string" ? name.normalize("NFC") : "";
  const problem = nameProblem(text);
  if (problem !== undefined) {
    throw invalidArgument(`${what} ${problem}.`);
  }
  return { text, bytes: toUtf8(text, what) };
}
