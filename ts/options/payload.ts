import { invalidArgument } from "../errors.js";
import { toUtf8, viewOf } from "../util/bytes.js";

/** A string is sent as text, and anything else as binary. */
export type Data = string | ArrayBuffer | ArrayBufferView;

export interface Payload {
  readonly kind: "text" | "binary";
  readonly bytes: Uint8Array;
}

export function payloadOf(data: unknown): Payload {
  if (typeof data === "string") {
    return { kind: "text", bytes: toUtf8(data, "The message") };
  }
  const bytes = viewOf(data);
  if (bytes === undefined) {
    throw invalidArgument(
      "A message is a string, an ArrayBuffer or a view of one. Use JSON.stringify for objects.",
    );
  }
  return { kind: "binary", bytes };
}

/** For data that is used after the call has returned, when the caller may have reused its buffer. */
export function copyOf(data: Data): Data {
  return typeof data === "string" ? data : new Uint8Array(payloadOf(data).bytes);
}
