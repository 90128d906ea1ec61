// Application messages: section 8 of the protocol.
import { bigEndian, join, nameOf, toBigInt } from "./bytes.js";

const KINDS = { binary: 0, text: 1, control: 2, reserved: 3 };

/** In the fewest bytes, unless `size` says otherwise. */
export function prefix(kind, length, size) {
  const value = 4n * BigInt(length) + BigInt(KINDS[kind]);
  const bytes = bigEndian(value, size ?? [1, 2, 4, 8].find((each) => value < 1n << BigInt(8 * each - 2)));
  bytes[0] |= Math.log2(bytes.length) << 6;
  return bytes;
}

export const frame = (kind, payload) => join(prefix(kind, Buffer.from(payload).length), payload);

/** Throws unless the bytes are whole messages. */
export function unframe(bytes) {
  const messages = [];
  for (let rest = bytes; rest.length > 0; ) {
    const start = 1 << (rest[0] >> 6);
    const value = Number(toBigInt(join([rest[0] & 0x3f], rest.subarray(1, start))));
    const end = start + Math.floor(value / 4);
    if (end > rest.length) {
      throw new Error("The data ends inside a message.");
    }
    messages.push({ kind: nameOf(KINDS, value % 4), payload: rest.subarray(start, end) });
    rest = rest.subarray(end);
  }
  return messages;
}
