// The fields of a CONNECT or CONNACK as bytes. mqtt-packet keeps user properties in an object, so a packet that it
// wrote again would have them in another order, which MQTT 5 forbids (section 3.1.3.2.8).
import { readLength, violation } from "./framing.js";

const USER_PROPERTY = 0x26;
/** The properties whose value is a string or binary data (section 2.2.2.2). */
const WITH_LENGTH = [0x03, 0x08, 0x09, 0x12, 0x15, 0x16, 0x1a, 0x1c, 0x1f];
/** Those whose value is an integer, by its size. */
const OF_SIZE = [
  [1, [0x01, 0x17, 0x19, 0x24, 0x25, 0x28, 0x29, 0x2a]],
  [2, [0x13, 0x21, 0x22, 0x23]],
  [4, [0x02, 0x11, 0x18, 0x27]],
] as const;

/** A string or binary data, behind its length. */
export function fieldOf(value: string | Uint8Array): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(2), Buffer.from(value)]);
  bytes.writeUInt16BE(bytes.length - 2);
  return bytes;
}

/** Throws unless each length fits exactly, so that no broker can find a field anywhere else than it does. */
export class FieldReader {
  readonly #name: string;
  #rest: Buffer;

  /** `name` is the packet's, for messages. */
  constructor(bytes: Buffer, name: string) {
    this.#rest = bytes;
    this.#name = name;
  }

  static ofPacket(packet: Buffer, name: string): FieldReader {
    return new FieldReader(packet.subarray(readLength(packet, 1).end), name);
  }

  take(size: number): Buffer {
    if (size > this.#rest.length) {
      throw violation(`The MQTT ${this.#name} is malformed: a field runs past its end.`);
    }
    const bytes = this.#rest.subarray(0, size);
    this.#rest = this.#rest.subarray(size);
    return bytes;
  }

  /** A string or binary data, with its length. */
  field(): Buffer {
    return this.take(2 + (this.#rest.length < 2 ? 0 : this.#rest.readUInt16BE()));
  }

  /** Each property of a list, with its identifier. */
  properties(): Buffer[] {
    const { value, end } = readLength(this.#rest, 0);
    const list = new FieldReader(this.take(end + value).subarray(end), this.#name);
    const found: Buffer[] = [];
    while (list.#rest.length > 0) {
      const before = list.#rest;
      list.#skipValue(list.take(1)[0]);
      found.push(before.subarray(0, before.length - list.#rest.length));
    }
    return found;
  }

  #skipValue(id: number): void {
    const size = OF_SIZE.find(([, ids]) => (ids as readonly number[]).includes(id))?.[0];
    if (size !== undefined) {
      this.take(size);
    } else if (WITH_LENGTH.includes(id)) {
      this.field();
    } else if (id === USER_PROPERTY) {
      this.field();
      this.field();
    } else {
      throw violation(`The MQTT ${this.#name} is malformed: it cannot have the property ${id}.`);
    }
  }
}
