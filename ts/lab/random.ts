import type { Random } from "../engine/engine.js";

/** Numbers in [0, 1) that depend only on the seed: a counter through an integer hash. Not for keys. */
export function seededNumbers(seed: number): () => number {
  const mix = (value: number): number => {
    const a = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
    const b = Math.imul(a ^ (a >>> 13), 0xc2b2ae35);
    return (b ^ (b >>> 16)) >>> 0;
  };
  const stream = mix(seed + 1);
  let counter = 0;
  return () => mix(mix(++counter) + stream) / 2 ** 32;
}

export function seededBytes(seed: number): Random {
  const next = seededNumbers(seed);
  return (bytes) => {
    for (let i = 0; i < bytes.length; i++) {
      bytes[i] = next() * 256;
    }
  };
}
