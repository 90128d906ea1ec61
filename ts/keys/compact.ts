// The compact credential, which a C device reads in place (docs/formats.md).
import { ROLES } from "../engine/abi.js";
import { type Bytes, concat, fromBase64Url, toUtf8 } from "../util/bytes.js";
import { type ItlsCredential, type KeySet, keysOf } from "./credential.js";
import { wireName } from "./name.js";

const MAGIC = "iTLC";
const VERSION = 1;

export function encodeUint(value: number, width: number): Bytes {
  return Uint8Array.from({ length: width }, (_, at) => value >>> (8 * (width - 1 - at)));
}

function vector(width: number, parts: readonly Uint8Array[]): Uint8Array[] {
  const size = parts.reduce((sum, { length }) => sum + length, 0);
  return [encodeUint(size, width), ...parts];
}

function authorityParts({ authority, epochs, core }: KeySet): Uint8Array[] {
  const tables = ROLES.flatMap((role) => {
    const sorted = [...epochs[role]].sort((a, b) => a - b);
    return vector(
      3,
      sorted.flatMap((epoch) => [encodeUint(epoch, 4), core.key(role, epoch)]),
    );
  });
  return [...vector(2, [fromBase64Url(authority.params) as Bytes]), ...tables];
}

/** The result holds the private keys. */
export function compactCredential(credential: ItlsCredential): Bytes {
  const keys = keysOf(credential);
  const line = [keys, ...keys.predecessors];
  const parts = [
    toUtf8(MAGIC, "The magic"),
    Uint8Array.of(VERSION),
    ...vector(1, [toUtf8(wireName(keys), "The name")]),
    Uint8Array.of(line.length),
    ...line.flatMap(authorityParts),
  ];
  const whole = concat(parts);
  for (const part of parts) {
    part.fill(0);
  }
  return whole;
}
