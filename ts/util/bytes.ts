import { invalidArgument } from "../errors.js";
import { webGlobal } from "./globals.js";

export type Bytes = Uint8Array<ArrayBuffer>;

export const NO_BYTES: Bytes = /* @__PURE__ */ new Uint8Array(0);

const encoder = /* @__PURE__ */ new /* @__PURE__ */ (webGlobal("TextEncoder"))();
// A leading U+FEFF is part of what was sent.
const decoder = /* @__PURE__ */ new /* @__PURE__ */ (webGlobal("TextDecoder"))("utf-8", {
  fatal: true,
  ignoreBOM: true,
});

const LONE_SURROGATE = /\p{Surrogate}/u;
const MAX_ARGUMENTS = 4096;

/** Refuses half a surrogate pair, which TextEncoder would silently replace. */
export function toUtf8(text: string, what: string): Bytes {
  if (LONE_SURROGATE.test(text)) {
    throw invalidArgument(`${what} has half a surrogate pair, which UTF-8 cannot carry.`);
  }
  return encoder.encode(text);
}

/** Undefined if the bytes are not UTF-8. */
export function fromUtf8(bytes: Uint8Array): string | undefined {
  try {
    return decoder.decode(bytes);
  } catch {
    return undefined;
  }
}

/** What is not UTF-8 becomes U+FFFD. */
export function looselyFromUtf8(bytes: Uint8Array): string {
  return new (webGlobal("TextDecoder"))().decode(bytes);
}

/** A view of any kind of binary data, from any realm; undefined for anything else. */
export function viewOf(data: unknown): Uint8Array | undefined {
  // Asking a small array for its buffer would make V8 move it off the heap.
  if (data instanceof Uint8Array && data.constructor === Uint8Array) {
    return data;
  }
  if (ArrayBuffer.isView(data)) {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  }
  const isBuffer = Object.prototype.toString.call(data) === "[object ArrayBuffer]";
  return isBuffer ? new Uint8Array(data as ArrayBuffer) : undefined;
}

/** Making a view is dear, above all of a small array, which V8 must first move off its heap. So the whole gets none. */
export function pieceOf(bytes: Uint8Array, start: number, most: number): Uint8Array {
  return start === 0 && bytes.length <= most ? bytes : bytes.subarray(start, start + most);
}

export function concat(parts: readonly Uint8Array[]): Bytes {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export function equalBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a?.length === b?.length && (a ?? NO_BYTES).every((byte, i) => byte === b?.[i]);
}

export function toBase64Url(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += MAX_ARGUMENTS) {
    binary += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + MAX_ARGUMENTS));
  }
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function fromBase64(text: string): Bytes {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = binary.charCodeAt(i);
  }
  return bytes;
}

/** Undefined unless the value is a string of unpadded base64url. */
export function fromBase64Url(text: unknown): Bytes | undefined {
  if (typeof text !== "string" || !/^[\w-]*$/.test(text) || text.length % 4 === 1) {
    return undefined;
  }
  return fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
