import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";
import { encodingOf } from "../util/encoding.js";

/** The encoding of a file as an editor or a spreadsheet saved it. What is not Unicode is Windows's "ANSI". */
export function savedEncodingOf(bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  const hasUtf8Bom = bytes.subarray(0, 3).equals(Buffer.from("\ufeff"));
  return encoding !== "utf-8" || hasUtf8Bom || isUtf8(bytes) ? encoding : "windows-1252";
}

/** Without a BOM. Some versions of Node 20 have a TextDecoder that reads Windows-1252 as Latin-1. */
export function decodeSaved(bytes: Buffer, encoding = savedEncodingOf(bytes)): string {
  return iconv.decode(bytes, encoding);
}
