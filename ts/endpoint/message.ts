import type { Mode } from "../options/algorithms.js";
import type { Bytes } from "../util/bytes.js";
import { looselyFromUtf8 } from "../util/bytes.js";

/** One authenticated message. On a connection with ALPN, the next bytes of the stream. */
export class EndpointMessage {
  /** As it was sent: a string or bytes. */
  readonly data: string | Bytes;
  readonly bytes: Bytes;
  /** False, or the mode of the first flight that carried it. */
  readonly early: false | Exclude<Mode, "full" | "certificate">;

  /** @internal */
  constructor(bytes: Bytes, text: string | undefined, early: EndpointMessage["early"]) {
    this.data = text ?? bytes;
    this.bytes = bytes;
    this.early = early;
  }

  /** Binary data is read as UTF-8, with U+FFFD for what is not. */
  text(): string {
    return typeof this.data === "string" ? this.data : looselyFromUtf8(this.bytes);
  }
}
