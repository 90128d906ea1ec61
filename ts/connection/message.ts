import { invalidArgument } from "../errors.js";
import { type Bytes, toUtf8, viewOf } from "../util/bytes.js";
import type { Mode } from "./facts.js";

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

/** One authenticated message. On a connection with ALPN, the next bytes of the stream. */
export class Message {
  /** As it was sent: a string or bytes. */
  readonly data: string | Bytes;
  readonly bytes: Bytes;
  /** False, or the mode of the first flight that carried it. */
  readonly early: false | Exclude<Mode, "full" | "certificate">;

  /** @internal */
  constructor(bytes: Bytes, text: string | undefined, early: Message["early"]) {
    this.data = text ?? bytes;
    this.bytes = bytes;
    this.early = early;
  }

  /** Binary data is read as UTF-8, with U+FFFD for what is not. */
  text(): string {
    return typeof this.data === "string" ? this.data : new TextDecoder().decode(this.bytes);
  }
}
