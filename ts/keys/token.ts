// An enrolment token as text: "itls1." and base64url of id || key || authority_hash || name || checksum.
import { ItlsError } from "../errors.js";
import {
  type Bytes,
  concat,
  equalBytes,
  fromBase64Url,
  fromUtf8,
  toBase64Url,
  toUtf8,
} from "../util/bytes.js";
import { nameProblem } from "./name.js";

export interface Token {
  /** Public: the PSK's identity, and what the log calls the token. */
  readonly id: string;
  /** Secret: the PSK. */
  readonly key: Bytes;
  readonly authorityHash: Bytes;
  readonly name: string;
}

export const TOKEN_ID_SIZE = 12;

const PREFIX = "itls1.";
const KEY_END = TOKEN_ID_SIZE + 32;
const HASH_END = KEY_END + 32;
const CHECKSUM_SIZE = 2;

// Fletcher-16. A mistyped token would otherwise look like a forged or a spent one.
function checksum(bytes: Uint8Array): Uint8Array {
  let [sum, sumOfSums] = [0, 0];
  for (const byte of bytes) {
    sum = (sum + byte) % 255;
    sumOfSums = (sumOfSums + sum) % 255;
  }
  return Uint8Array.of(sumOfSums, sum);
}

export function writeToken({ id, key, authorityHash, name }: Token): string {
  const body = concat([fromBase64Url(id) as Bytes, key, authorityHash, toUtf8(name, "The name")]);
  return PREFIX + toBase64Url(concat([body, checksum(body)]));
}

/** Takes what mail and terminals do to a long line. No error repeats the text. */
export function readToken(text: unknown): Token {
  const line = typeof text === "string" ? text.replace(/\s/g, "") : "";
  if (!line.startsWith(PREFIX)) {
    const problem = /^itls\d+\./.test(line)
      ? "is of a later version. Upgrade itls"
      : `must start with "${PREFIX}"`;
    throw new ItlsError("invalid-token", `The enrolment token ${problem}.`);
  }
  const bytes = fromBase64Url(line.slice(PREFIX.length)) ?? new Uint8Array();
  const body = bytes.subarray(0, -CHECKSUM_SIZE);
  const name = fromUtf8(body.subarray(HASH_END));
  if (!equalBytes(checksum(body), bytes.subarray(-CHECKSUM_SIZE)) || nameProblem(name) !== undefined) {
    throw new ItlsError("invalid-token", "The enrolment token is mistyped or cut short. Copy it again.");
  }
  return {
    id: toBase64Url(body.subarray(0, TOKEN_ID_SIZE)),
    key: body.slice(TOKEN_ID_SIZE, KEY_END),
    authorityHash: body.slice(KEY_END, HASH_END),
    name: name as string,
  };
}
