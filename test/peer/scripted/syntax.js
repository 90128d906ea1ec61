// The presentation language of RFC 8446, section 3. `write` returns named fields, so that a test can tell
// what any byte means. Bytes given in place of a structured value are written as they are.
import { bigEndian, join } from "./bytes.js";

export class Reader {
  constructor(bytes) {
    this.rest = bytes;
  }

  take(size) {
    if (size > this.rest.length) {
      throw new Error("A field runs past the end of what holds it.");
    }
    const taken = this.rest.subarray(0, size);
    this.rest = this.rest.subarray(size);
    return taken;
  }
}

export const bytesOf = (fields) => join(...fields.map(({ bytes }) => bytes));

export function write(syntax, value, path) {
  return value instanceof Uint8Array ? [{ path, bytes: Buffer.from(value) }] : syntax.write(value, path);
}

export function readAll(syntax, bytes) {
  const reader = new Reader(bytes);
  const value = syntax.read(reader);
  if (reader.rest.length > 0) {
    throw new Error("Bytes are left over after a structure.");
  }
  return value;
}

export const uint = (size) => ({
  write: (value, path) => [{ path, bytes: bigEndian(value, size) }],
  read: (reader) => reader.take(size).readUIntBE(0, size),
});

/** Without a size, all the bytes that are left. */
export const opaque = (size) => ({ read: (reader) => reader.take(size ?? reader.rest.length) });

export const text = {
  write: (value, path) => [{ path, bytes: Buffer.from(value) }],
  read: (reader) => opaque().read(reader).toString(),
};

export const vector = (lengthSize, inner = opaque()) => ({
  write(value, path) {
    const fields = write(inner, value, path);
    return [...uint(lengthSize).write(bytesOf(fields).length, `${path}.length`), ...fields];
  },
  read: (reader) => readAll(inner, reader.take(uint(lengthSize).read(reader))),
  isVector: true,
});

export const list = (item) => ({
  write: (values, path) => values.flatMap((value) => member(item, value, `${path}.item`)),
  read(reader) {
    const values = [];
    while (reader.rest.length > 0) {
      values.push(item.read(reader));
    }
    return values;
  },
});

/** Absent when nothing is left. */
export const optional = (inner) => ({
  write: (value, path) => (value === undefined ? [] : write(inner, value, path)),
  read: (reader) => (reader.rest.length === 0 ? undefined : inner.read(reader)),
});

// Bytes given for a vector are its contents, and still get their length.
const member = (syntax, value, path) =>
  syntax.isVector ? syntax.write(value, path) : write(syntax, value, path);

export const struct = (members) => ({
  write: (value, path) =>
    Object.entries(members).flatMap(([name, syntax]) => member(syntax, value[name], `${path}.${name}`)),
  read: (reader) =>
    Object.fromEntries(Object.entries(members).map(([name, syntax]) => [name, syntax.read(reader)])),
});
