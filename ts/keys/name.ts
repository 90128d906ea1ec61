import { invalidArgument } from "../errors.js";
import { type Bytes, fromUtf8, toUtf8 } from "../util/bytes.js";
import { quote } from "../util/options.js";

const MAX_NAME_SIZE = 255;
const GENERATION_SEPARATOR = "\x1f";
export const LAST_GENERATION = 2 ** 32 - 1;

/** Whose a key is. A replaced device keeps its name and has the next generation. A server's is always 0. */
export interface Holder {
  readonly name: string;
  readonly generation: number;
}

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

/** The name as it is sent and hashed (protocol section 2). */
export function wireName({ name, generation }: Holder): string {
  const text = generation === 0 ? name : `${name}${GENERATION_SEPARATOR}${generation}`;
  if (toUtf8(text, "A name").length > MAX_NAME_SIZE) {
    throw invalidArgument(
      `${quote(name)} is too long for generation ${generation}: together they have at most ${MAX_NAME_SIZE} bytes.`,
    );
  }
  return text;
}

/** Splits a name that the core has accepted from a peer. */
export function parseWireName(bytes: Uint8Array): Holder {
  const [name = "", digits = "0"] = (fromUtf8(bytes) as string).split(GENERATION_SEPARATOR);
  return { name, generation: Number(digits) };
}
