// Control messages (protocol section 8).

import { invalidArgument } from "../errors.js";
import { concat, looselyFromUtf8, toUtf8 } from "../util/bytes.js";
import { checkOptions, integerOption } from "../util/options.js";

export interface CloseOptions {
  /** 0 to 65535, for the application to define. Default 1000 when there is a reason. */
  code?: number | undefined;
  /** Text for the peer, of up to 1,024 bytes. Neither it nor `code` is sent on a byte stream. */
  reason?: string | undefined;
}

export type Control =
  | { type: "ping"; pong: Uint8Array }
  | { type: "close"; code: number; reason: string }
  | { type: "leave"; code?: number; reason?: string };

const PING = 1;
const PONG = 2;
const CLOSE = 3;
const LEAVE = 4;
const NORMAL_CLOSE = 1000;
export const GOING_AWAY = 1001;
const MAX_REASON_SIZE = 1024;

export function encodePing(): Uint8Array {
  return Uint8Array.of(PING);
}

/** Only a client that acknowledges messages understands a code here. */
export function encodeLeave(options: CloseOptions = {}): Uint8Array {
  return (encodeClose(options) ?? new Uint8Array(1)).fill(LEAVE, 0, 1);
}

/** Undefined when there is nothing to say. */
export function encodeClose(options: CloseOptions): Uint8Array | undefined {
  checkOptions(options, ["code", "reason"], "close");
  if (options.code === undefined && options.reason === undefined) {
    return undefined;
  }
  const code = integerOption(options.code, "code", 0, 0xffff) ?? NORMAL_CLOSE;
  const { reason = "" } = options;
  const text = typeof reason === "string" ? toUtf8(reason, "reason") : undefined;
  if (text === undefined || text.length > MAX_REASON_SIZE) {
    throw invalidArgument(`reason must be a string of at most ${MAX_REASON_SIZE} bytes.`);
  }
  return concat([Uint8Array.of(CLOSE, code >> 8, code & 0xff), text]);
}

/** Cuts the reason short, between two characters. The code always stays. */
export function shortenClose(control: Uint8Array, most: number): Uint8Array {
  let size = Math.min(control.length, Math.max(3, most));
  while (size > 3 && (control[size] ?? 0) >> 6 === 0b10) {
    size--;
  }
  return control.subarray(0, size);
}

/** Undefined for a pong, which has done its work by arriving, and for any type that section 8 does not define. */
export function decodeControl(bytes: Uint8Array): Control | undefined {
  const [type, high, low] = bytes;
  if (type === PING) {
    return { type: "ping", pong: concat([Uint8Array.of(PONG), bytes.subarray(1)]) };
  }
  if ((type === CLOSE || type === LEAVE) && high !== undefined && low !== undefined) {
    const reason = looselyFromUtf8(bytes.subarray(3));
    return { type: type === CLOSE ? "close" : "leave", code: (high << 8) | low, reason };
  }
  return type === LEAVE ? { type: "leave" } : undefined;
}
