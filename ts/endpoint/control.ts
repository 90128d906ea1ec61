// Control messages (protocol section 8).
import { invalidArgument } from "../errors.js";
import { concat, toUtf8 } from "../util/bytes.js";
import { checkOptions, integerOption } from "../util/options.js";

export interface CloseOptions {
  /** 0 to 65535, for the application to define. Default 1000 when there is a reason. */
  code?: number | undefined;
  reason?: string | undefined;
}

export type Control =
  { type: "ping"; pong: Uint8Array } | { type: "close"; code: number; reason: string } | { type: "leave" };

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

export function encodeLeave(): Uint8Array {
  return Uint8Array.of(LEAVE);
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

/** Cuts the reason short, between two characters. */
export function shortenClose(control: Uint8Array, most: number): Uint8Array {
  let size = Math.min(control.length, most);
  while (size > 3 && (control[size] ?? 0) >> 6 === 0b10) {
    size--;
  }
  return control.subarray(0, size);
}

/** Undefined for those that need no action: a pong has done its work by arriving. */
export function decodeControl(bytes: Uint8Array): Control | undefined {
  const [type, high, low] = bytes;
  if (type === PING) {
    return { type: "ping", pong: concat([Uint8Array.of(PONG), bytes.subarray(1)]) };
  }
  if (type === CLOSE && high !== undefined && low !== undefined) {
    return { type: "close", code: (high << 8) | low, reason: new TextDecoder().decode(bytes.subarray(3)) };
  }
  return type === LEAVE ? { type: "leave" } : undefined;
}
