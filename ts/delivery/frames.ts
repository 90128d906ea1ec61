// The control messages of acknowledged delivery (protocol section 14).
import { ItlsError } from "../errors.js";
import { type Bytes, concat, fromBase64Url, toBase64Url } from "../util/bytes.js";
import { encodeVarints, VarintReader } from "../util/varint.js";

/** A sender starts no message while those that are unacknowledged cost this much. */
export const WINDOW = 4 * 2 ** 20;
export const ID_SIZE = 8;

/** About what a queued message takes of memory. */
export function costOf({ length }: Uint8Array): number {
  return length + 256;
}

/** Counts of what has come on this connection. */
export interface Ack {
  readonly handled: number;
  readonly replies: number;
  /** Only in the final ack: the application will be given no more than this many. */
  readonly taken?: number | undefined;
}

export interface DataFrame {
  readonly type: "data";
  readonly kind: "text" | "binary";
  readonly bytes: Uint8Array;
  readonly isRequest?: boolean | undefined;
  readonly replyTo?: number | undefined;
  /** For the message that was meant for the first flight. A repeat has been in one that was declined. */
  readonly first?: "new" | "repeat" | undefined;
  readonly ack?: Ack | undefined;
}

export interface EndFrame {
  readonly type: "end";
  readonly returns: boolean;
  readonly awaitsReplies: boolean;
  /** A client that offloads its state takes the gateway's close_notify as the receipt, so its own must go first. */
  readonly closesFirst: boolean;
}

export interface OpenFrame {
  readonly type: "open";
  readonly id: string;
  /** Rises with each `open` of the session. */
  readonly attempt: number;
  /** The last attempt that was answered, which is the last connection that can have carried a message. */
  readonly answered: number;
  readonly acknowledged: number;
  readonly written: number;
  /** Which of the gateways' numberings the client knows, and how far it has handled that one. */
  readonly stream: number;
  readonly position: number;
}

export const STATUSES = ["resumed", "missed", "stale"] as const;

export interface OpenedFrame {
  readonly type: "opened";
  readonly status: (typeof STATUSES)[number];
  /** The last of the client's messages that was handled. If the attempt is stale, the newest attempt. */
  readonly position: number;
  /** The client's messages up to this one may have been delivered before. */
  readonly inDoubt: number;
  readonly stream: number;
  /** The gateway's next message follows this number. */
  readonly base: number;
  readonly ownInDoubt: number;
}

export type Frame =
  | ({ readonly type: "ack" } & Ack)
  | { readonly type: "ack-request" | "skip" | "blocked" }
  | DataFrame
  | EndFrame
  | OpenFrame
  | OpenedFrame;

const TYPES = { ack: 5, "ack-request": 6, end: 7, skip: 8, open: 9, opened: 10, blocked: 11, data: 0x40 };
const DATA_FLAGS = { text: 1, request: 2, reply: 4, ack: 8, first: 16, repeat: 32 };
// In the order of their bits.
const END_FLAGS = ["returns", "awaitsReplies", "closesFirst"] as const;

export function deliveryFault(what: string): ItlsError {
  return new ItlsError("protocol-error", `The peer broke the rules of delivery: ${what}.`);
}

function encodeData({ kind, bytes, isRequest, replyTo, first, ack }: DataFrame): Bytes {
  const flags =
    (kind === "text" ? DATA_FLAGS.text : 0) |
    (isRequest ? DATA_FLAGS.request : 0) |
    (replyTo === undefined ? 0 : DATA_FLAGS.reply) |
    (ack === undefined ? 0 : DATA_FLAGS.ack) |
    (first === undefined ? 0 : DATA_FLAGS.first) |
    (first === "repeat" ? DATA_FLAGS.repeat : 0);
  const fields = [ack?.handled, ack?.replies, replyTo].filter((field) => field !== undefined);
  return concat([Uint8Array.of(TYPES.data | flags, ...encodeVarints(fields)), bytes]);
}

function fieldsOf(frame: Exclude<Frame, DataFrame>): number[] {
  switch (frame.type) {
    case "ack":
      return encodeVarints(
        [frame.handled, frame.replies, frame.taken].filter((field) => field !== undefined),
      );
    case "end":
      return [END_FLAGS.reduce((flags, name, bit) => flags | (Number(frame[name]) << bit), 0)];
    case "open": {
      const { id, attempt, answered, acknowledged, written, stream, position } = frame;
      const numbers = encodeVarints([attempt, answered, acknowledged, written, stream, position]);
      return [...(fromBase64Url(id) as Bytes), ...numbers];
    }
    case "opened": {
      const { status, position, inDoubt, stream, base, ownInDoubt } = frame;
      return encodeVarints([STATUSES.indexOf(status), position, inDoubt, stream, base, ownInDoubt]);
    }
    default:
      return [];
  }
}

export function encodeFrame(frame: Frame): Bytes {
  return frame.type === "data" ? encodeData(frame) : Uint8Array.of(TYPES[frame.type], ...fieldsOf(frame));
}

function decodeData(bytes: Bytes, flags: number): DataFrame {
  const fields = new VarintReader(bytes, 1);
  const has = (flag: keyof typeof DATA_FLAGS): boolean => (flags & DATA_FLAGS[flag]) !== 0;
  if ((has("reply") && (has("request") || has("first"))) || (has("repeat") && !has("first"))) {
    throw new RangeError("its flags contradict each other");
  }
  return {
    type: "data",
    kind: has("text") ? "text" : "binary",
    isRequest: has("request"),
    first: has("repeat") ? "repeat" : has("first") ? "new" : undefined,
    ack: has("ack") ? { handled: fields.next(), replies: fields.next() } : undefined,
    replyTo: has("reply") ? fields.next() : undefined,
    // A copy, so that a message's bytes begin at the start of their buffer.
    bytes: bytes.slice(fields.at),
  };
}

function decodeKnown(bytes: Bytes, type: number): Frame | undefined {
  const fields = new VarintReader(bytes, type === TYPES.open ? 1 + ID_SIZE : 1);
  const next = (): number => fields.next();
  switch (type) {
    case TYPES.ack:
      return { type: "ack", handled: next(), replies: next(), taken: fields.hasMore ? next() : undefined };
    case TYPES["ack-request"]:
      return { type: "ack-request" };
    case TYPES.skip:
      return { type: "skip" };
    case TYPES.blocked:
      return { type: "blocked" };
    case TYPES.end: {
      const flags = next();
      const has = (name: (typeof END_FLAGS)[number]): boolean =>
        ((flags >> END_FLAGS.indexOf(name)) & 1) === 1;
      return {
        type: "end",
        returns: has("returns"),
        awaitsReplies: has("awaitsReplies"),
        closesFirst: has("closesFirst"),
      };
    }
    case TYPES.open:
      return {
        type: "open",
        id: toBase64Url(bytes.subarray(1, 1 + ID_SIZE)),
        attempt: next(),
        answered: next(),
        acknowledged: next(),
        written: next(),
        stream: next(),
        position: next(),
      };
    case TYPES.opened:
      return {
        type: "opened",
        status: STATUSES[next()] ?? "missed",
        position: next(),
        inDoubt: next(),
        stream: next(),
        base: next(),
        ownInDoubt: next(),
      };
    default:
      return undefined;
  }
}

export function holdsMessage(control: Uint8Array): boolean {
  return ((control[0] ?? 0) & 0xc0) === TYPES.data;
}

/** Undefined for a control message that is not one of these. Throws `protocol-error` for a malformed one. */
export function decodeFrame(bytes: Bytes): Frame | undefined {
  const type = bytes[0] ?? 0;
  try {
    return holdsMessage(bytes) ? decodeData(bytes, type) : decodeKnown(bytes, type);
  } catch (cause) {
    throw deliveryFault(`in a control message of type ${type}, ${(cause as RangeError).message}`);
  }
}
