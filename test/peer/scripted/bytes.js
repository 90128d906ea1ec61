export const EMPTY = Buffer.alloc(0);

export const hex = (bytes) => Buffer.from(bytes).toString("hex");
export const fromHex = (text) => Buffer.from(text, "hex");

/** Joins bytes, arrays of byte values and UTF-8 strings. */
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

export const bigEndian = (value, size) => fromHex(value.toString(16).padStart(2 * size, "0"));
export const toBigInt = (bytes) => BigInt(`0x${hex(bytes)}`);

/** A copy with the lowest bit of one byte inverted. */
export function flipped(bytes, offset) {
  const copy = Buffer.from(bytes);
  copy[offset] ^= 1;
  return copy;
}

export function chunks(bytes, size) {
  const count = Math.ceil(bytes.length / size);
  return Array.from({ length: count }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}

export const nameOf = (table, code) => Object.keys(table).find((name) => table[name] === code);
