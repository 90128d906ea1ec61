// The one place where the bytes of a key, token or certificate file become text.

import { getBOMEncoding } from "@exodus/bytes/encoding-browser.js";
import { webGlobal } from "./globals.js";

/**
 * UTF-8, or what a byte order mark says, as Windows editors and PowerShell write one. Bytes that are not text become
 * U+FFFD, or throw with `fatal`.
 */
export function decodeText(bytes: Uint8Array, { fatal = false } = {}): string {
  return new (webGlobal("TextDecoder"))(getBOMEncoding(bytes) ?? "utf-8", { fatal }).decode(bytes);
}
