// Bytes in hex, a row for each field.
import type { TraceField } from "itls";
import { html } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { explain } from "./glossary.js";

const TEXT_FIELDS = ["name", "identity", "server_name_list", "protocol_name_list"];

export interface Row {
  readonly field: TraceField;
  readonly depth: number;
  /** The bytes that are this field's and no inner one's, such as a list's length. */
  readonly bytes: Uint8Array;
}

/** Every byte is in exactly one row, in order. */
export function rowsOf(bytes: Uint8Array, fields: readonly TraceField[]): Row[] {
  const endOf = (field: TraceField): number => field.offset + field.size;
  return fields.map((field, i) => ({
    field,
    depth: fields.slice(0, i).filter((outer) => endOf(outer) > field.offset).length,
    bytes: bytes.subarray(field.offset, fields[i + 1]?.offset),
  }));
}

/** What follows the length, if it is readable. */
function textIn({ field, bytes }: Row): string | undefined {
  if (!TEXT_FIELDS.includes(field.name)) return undefined;
  const lengthSize = { name: 1, server_name_list: 5, protocol_name_list: 3 }[field.name] ?? 2;
  const text = new TextDecoder().decode(bytes.subarray(lengthSize));
  return /^[^\p{Cc}\uFFFD]+$/u.test(text) ? text : undefined;
}

export function annotatedHex(bytes: Uint8Array, fields: readonly TraceField[]): HTMLElement {
  const items = rowsOf(bytes, fields).map((row) => {
    const { name } = row.field;
    const hex = Array.from(row.bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const text = textIn(row);
    const about = html(
      "div",
      { class: "about", "--depth": row.depth },
      html("b", {}, name),
      html("small", {}, size(row.field.size)),
      html("p", {}, explain(name)),
    );
    const value = html("div", {}, html("code", {}, hex), text !== undefined && html("q", {}, text));
    return html("li", { "data-field": name }, about, value);
  });
  return html("ol", { class: "hex" }, ...items);
}

const DTLS_MAJOR_VERSION = 0xfe;

/** In DTLS, where a flight's fragments are shown together, only the first record's header is taken apart. */
export function recordFields(
  { length, 0: first = 0, 1: major }: Uint8Array,
  isEncrypted: boolean,
): TraceField[] {
  if (first >> 5 === 1) {
    return [
      { name: "unified_header", offset: 0, size: 1 },
      { name: "protected_records", offset: 1, size: length - 1 },
    ];
  }
  if (major === DTLS_MAJOR_VERSION) {
    return [
      { name: "record_type", offset: 0, size: 1 },
      { name: "record_version", offset: 1, size: 2 },
      { name: "record_number", offset: 3, size: 8 },
      { name: "record_length", offset: 11, size: 2 },
      { name: "fragments", offset: 13, size: length - 13 },
    ];
  }
  return [
    { name: "record_type", offset: 0, size: 1 },
    { name: "record_version", offset: 1, size: 2 },
    { name: "record_length", offset: 3, size: 2 },
    { name: isEncrypted ? "ciphertext" : "content", offset: 5, size: length - 5 },
  ];
}
