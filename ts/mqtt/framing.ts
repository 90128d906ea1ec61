// Finds where MQTT packets begin (MQTT 5, section 2.1). mqtt-packet's parser would hold each one whole, and a
// packet may have 256 MB.
import { ItlsError } from "../errors.js";

export const PACKET_TYPES = { connect: 1, connack: 2, auth: 15 } as const;

const MAX_LENGTH_BYTES = 4;
/** Room for the largest will, and as much again. */
const MAX_FIRST_PACKET_SIZE = 2 ** 17;

export function violation(message: string): ItlsError {
  return new ItlsError("protocol-error", message);
}

/** Follows a stream's fixed headers, and keeps none of its bytes. */
class Framer {
  /** Of the present packet's body, how much is still to come. */
  left = 0;
  readonly #checkType: (type: number) => void;
  #expects: "type" | "length" | "body" = "type";
  #lengthBytes = 0;

  constructor(checkType: (type: number) => void) {
    this.#checkType = checkType;
  }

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
      this.#checkType(byte >> 4);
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
    const framer = new Framer((type) => {
      if (type !== PACKET_TYPES[name]) {
        throw violation(
          `The first packet is not an MQTT ${name.toUpperCase()}. Check that the peer speaks MQTT.`,
        );
      }
    });
    const parts: Uint8Array[] = [];
    let size = 0;
    for (let chunk = await this.#next(); chunk !== undefined; chunk = await this.#next()) {
      const end = framer.advance(chunk, 0);
      parts.push(chunk.subarray(0, end));
      size += end;
      if (size + framer.left > MAX_FIRST_PACKET_SIZE) {
        const limit = `${MAX_FIRST_PACKET_SIZE} bytes`;
        throw new ItlsError("message-too-large", `An MQTT ${name.toUpperCase()} may have at most ${limit}.`);
      }
      if (framer.isBetweenPackets) {
        this.#unread = chunk.subarray(end);
        return Buffer.concat(parts);
      }
    }
    return undefined;
  }

  /** `checkType` sees each packet's type before any of the packet is given out. */
  async *rest(checkType?: (type: number) => void): AsyncGenerator<Uint8Array> {
    const framer = checkType && new Framer(checkType);
    for (let chunk = await this.#next(); chunk !== undefined; chunk = await this.#next()) {
      for (let offset = 0; framer !== undefined && offset < chunk.length; ) {
        offset = framer.advance(chunk, offset);
      }
      yield chunk;
    }
  }

  stop(): void {
    this.#chunks.return?.();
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
