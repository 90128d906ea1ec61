// Finds where MQTT packets begin (MQTT 5, section 2.1). mqtt-packet's parser would hold each one whole, and a
// packet may have 256 MB.
import { ItlsError } from "../errors.js";

export const PACKET_TYPES = {
  connect: 1,
  connack: 2,
  subscribe: 8,
  suback: 9,
  pingreq: 12,
  pingresp: 13,
  auth: 15,
} as const;

const MAX_LENGTH_BYTES = 4;
/** Room for the largest will, and as much again. */
const MAX_FIRST_PACKET_SIZE = 2 ** 17;
const MAX_REWRITTEN_PACKET_SIZE = 2 ** 20;

/** Takes a whole packet, and gives what goes on in its place. */
export type Rewrite = (packet: Buffer) => Uint8Array | Promise<Uint8Array>;

export function violation(message: string): ItlsError {
  return new ItlsError("protocol-error", message);
}

/** The variable byte integer at `start` of a whole packet, and the offset behind it. */
export function readLength(packet: Uint8Array, start: number): { value: number; end: number } {
  let value = 0;
  for (const [index, byte] of packet.subarray(start, start + MAX_LENGTH_BYTES).entries()) {
    value += (byte & 0x7f) << (7 * index);
    if (byte < 0x80) {
      return { value, end: start + index + 1 };
    }
  }
  throw violation("A length in an MQTT packet is malformed.");
}

/** The parts, behind their size as a variable byte integer. */
export function withLength(parts: readonly Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  const header = [];
  let length = body.length;
  for (; length >= 0x80; length >>= 7) {
    header.push((length & 0x7f) | 0x80);
  }
  return Buffer.concat([Uint8Array.of(...header, length), body]);
}

export function packetOf(firstByte: number, parts: readonly Uint8Array[]): Buffer {
  return Buffer.concat([Uint8Array.of(firstByte), withLength(parts)]);
}

/** Follows a stream's fixed headers, and keeps none of its bytes. */
class Framer {
  /** Of the present packet's body, how much is still to come. */
  left = 0;
  #expects: "type" | "length" | "body" = "type";
  #lengthBytes = 0;

  get isBetweenPackets(): boolean {
    return this.#expects === "type";
  }

  /** Returns the offset at which the present packet ends, or the chunk does. */
  advance(chunk: Uint8Array, start: number): number {
    let offset = start;
    while (this.#expects !== "body" && offset < chunk.length) {
      this.#readHeader(chunk[offset++]);
    }
    if (this.#expects === "body") {
      const size = Math.min(this.left, chunk.length - offset);
      offset += size;
      this.left -= size;
      this.#expects = this.left === 0 ? "type" : "body";
    }
    return offset;
  }

  #readHeader(byte: number): void {
    if (this.#expects === "type") {
      this.#expects = "length";
      this.#lengthBytes = 0;
      return;
    }
    this.left += (byte & 0x7f) << (7 * this.#lengthBytes++);
    if (byte < 0x80) {
      this.#expects = "body";
    } else if (this.#lengthBytes === MAX_LENGTH_BYTES) {
      throw violation("An MQTT packet's length has more than four bytes.");
    }
  }
}

/** One direction of an MQTT connection: its first packet whole, and the rest as it comes. */
export class PacketReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  #unread: Uint8Array | undefined;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Undefined if the stream ends first. */
  async first(name: "connect" | "connack"): Promise<Buffer | undefined> {
    this.#unread = await this.#next();
    if (this.#unread !== undefined && this.#unread[0] >> 4 !== PACKET_TYPES[name]) {
      throw violation(
        `The first packet is not an MQTT ${name.toUpperCase()}. Check that the peer speaks MQTT.`,
      );
    }
    return this.#whole(name.toUpperCase(), MAX_FIRST_PACKET_SIZE);
  }

  /** `intercept` sees each packet's type before any of it is given out. A packet that it will rewrite is held whole. */
  async *rest(intercept: (type: number) => Rewrite | undefined): AsyncGenerator<Uint8Array> {
    const framer = new Framer();
    for (let chunk = await this.#next(); chunk !== undefined; chunk = await this.#next()) {
      let offset = 0;
      let rewrite: Rewrite | undefined;
      while (offset < chunk.length && rewrite === undefined) {
        rewrite = framer.isBetweenPackets ? intercept(chunk[offset] >> 4) : undefined;
        offset = rewrite === undefined ? framer.advance(chunk, offset) : offset;
      }
      this.#unread = chunk.subarray(offset);
      if (offset > 0) {
        yield chunk.subarray(0, offset);
      }
      const packet = rewrite && (await this.#whole("SUBSCRIBE or SUBACK", MAX_REWRITTEN_PACKET_SIZE));
      if (rewrite !== undefined && packet !== undefined) {
        yield await rewrite(packet);
      }
    }
  }

  stop(): void {
    this.#chunks.return?.();
  }

  /** The next packet, or undefined if the stream ends first. */
  async #whole(name: string, limit: number): Promise<Buffer | undefined> {
    const framer = new Framer();
    let packet = Buffer.alloc(0);
    let size = 0;
    for (let chunk = await this.#next(); chunk !== undefined; chunk = await this.#next()) {
      const end = framer.advance(chunk, 0);
      const known = size + end + framer.left;
      if (known > limit) {
        throw new ItlsError("message-too-large", `An MQTT ${name} may have at most ${limit} bytes.`);
      }
      packet = known > packet.length ? Buffer.concat([packet], known) : packet;
      packet.set(chunk.subarray(0, end), size);
      size += end;
      if (framer.isBetweenPackets) {
        this.#unread = chunk.subarray(end);
        return packet;
      }
    }
    return undefined;
  }

  /** Never an empty chunk. */
  async #next(): Promise<Uint8Array | undefined> {
    let chunk = this.#unread;
    this.#unread = undefined;
    while (!chunk?.length) {
      const { done, value } = await this.#chunks.next();
      if (done) {
        return undefined;
      }
      chunk = value;
    }
    return chunk;
  }
}
