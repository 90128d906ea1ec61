// Section 10 of the protocol.
import { createHash } from "node:crypto";
import { bigEndian, hex, join } from "./bytes.js";
import { memoised } from "./memoised.js";

const MARK = join("itls1 puzzle");

const sha256 = (bytes) => createHash("sha256").update(bytes).digest();

export const puzzleCookie = (difficulty) => join(MARK, [difficulty], "the server's own");

/** Undefined for a cookie that is not a puzzle. */
export const difficultyOf = (cookie) =>
  cookie.subarray(0, MARK.length).equals(MARK) ? cookie[MARK.length] : undefined;

/** How many zero bits a nonce gives, up to 32. */
export const zeroBits = (cookie, nonce) => Math.clz32(sha256(join(sha256(cookie), nonce)).readUInt32BE());

export const solves = (cookie, nonce) => zeroBits(cookie, nonce) >= difficultyOf(cookie);

export function firstNonce(isWanted) {
  let count = 0;
  while (!isWanted(bigEndian(count, 8))) {
    count++;
  }
  return bigEndian(count, 8);
}

export const solve = memoised(hex, (cookie) => firstNonce((nonce) => solves(cookie, nonce)));
