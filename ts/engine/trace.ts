import { type Bytes, fromUtf8 } from "../util/bytes.js";
import type { LEVELS } from "./abi.js";
import type { CoreEventOf } from "./events.js";

export type Direction = "sent" | "received";
/** Which keys protect a record. */
export type Level = (typeof LEVELS)[number];

/** Fields nest: a vector comes before its parts, and includes its length. */
export interface TraceField {
  readonly name: string;
  /** In the message's bytes. */
  readonly offset: number;
  readonly size: number;
}

export interface MessageTrace {
  readonly kind: "message";
  readonly direction: Direction;
  readonly level: Level;
  /** Such as "ClientHello". */
  readonly name: string;
  /** The whole message, decrypted. */
  readonly bytes: Bytes;
  readonly fields: TraceField[];
}

export interface RecordTrace {
  readonly kind: "record";
  readonly direction: Direction;
  readonly level: Level;
  /** The true one, inside any encryption. */
  readonly contentType: string;
  /** In that direction's byte stream. On datagrams, the size of the records before it. */
  readonly offset: number;
  /** On the wire, with header and tag. */
  readonly size: number;
}

export type Trace = MessageTrace | RecordTrace;

const MESSAGE_NAMES: Readonly<Record<number, string>> = {
  1: "ClientHello",
  2: "ServerHello",
  4: "NewSessionTicket",
  5: "EndOfEarlyData",
  8: "EncryptedExtensions",
  9: "RequestConnectionId",
  10: "NewConnectionId",
  11: "Certificate",
  13: "CertificateRequest",
  15: "CertificateVerify",
  20: "Finished",
  24: "KeyUpdate",
};

const CONTENT_TYPES: Readonly<Record<number, string>> = {
  20: "change_cipher_spec",
  21: "alert",
  22: "handshake",
  23: "application_data",
  26: "ack",
};

/** Turns the core's trace events into objects. */
export class Tracer {
  readonly #offsets: Record<Direction, number> = { sent: 0, received: 0 };
  #last: { name: string; fields: TraceField[] } | undefined;

  /** Its fields are filled in by the events that follow, before anyone sees it. */
  message({ bytes, level, isSent }: CoreEventOf<"trace-message">): MessageTrace {
    const type = bytes[0] as number;
    const trace = {
      kind: "message" as const,
      direction: isSent ? ("sent" as const) : ("received" as const),
      level,
      name: MESSAGE_NAMES[type] ?? `Message ${type}`,
      bytes: bytes.slice(),
      fields: [],
    };
    this.#last = trace;
    return trace;
  }

  field({ name: nameBytes, offset, size }: CoreEventOf<"trace-field">): void {
    const name = fromUtf8(nameBytes) as string;
    this.#last?.fields.push({ name, offset, size });
    if (name === "retry_random" && this.#last !== undefined) {
      this.#last.name = "HelloRetryRequest";
    }
  }

  record({ level, size, contentType: type, isSent }: CoreEventOf<"trace-record">): RecordTrace {
    const direction = isSent ? "sent" : "received";
    const offset = this.#offsets[direction];
    this.#offsets[direction] += size;

    return {
      kind: "record",
      direction,
      level,
      contentType: CONTENT_TYPES[type] ?? `type_${type}`,
      offset,
      size,
    };
  }
}
