import type { ItlsError } from "../errors.js";
import type { Payload } from "../options/payload.js";
import type { Deferred } from "../util/async.js";
import { NO_BYTES } from "../util/bytes.js";
import { Milestone } from "../util/milestone.js";
import { costOf } from "./frames.js";
import type { Message } from "./message.js";

/** One message, request or reply, from the call that sends it until it is acknowledged or given up. */
export class Outgoing {
  readonly kind: Payload["kind"];
  bytes: Uint8Array;
  /** What it counts against limits, which does not change when it is withdrawn. */
  readonly cost: number;
  /** 0 for a first message and a reply, which are not numbered. */
  number = 0;
  /** Its place among all that the session was given, replies included. */
  order = 0;
  /** For a reply, the number of its request. */
  replyTo: number | undefined;
  /** For a request. */
  answer: Deferred<Message> | undefined;
  /** False if its sender would rather lose it than repeat it. */
  mayRepeat = true;
  /** A withdrawn message is never sent again. It keeps its number, and a skip goes in its place. */
  state: "kept" | "withdrawn" | "released" = "kept";
  /** The promise of `send`. */
  readonly sent = new Milestone();

  constructor({ kind, bytes }: Payload) {
    this.kind = kind;
    this.bytes = bytes;
    this.cost = costOf(bytes);
  }

  /** Stops borrowing the caller's buffer. Text was encoded into a buffer of its own. */
  copyBytes(): void {
    if (this.state === "kept" && this.kind === "binary") {
      this.bytes = new Uint8Array(this.bytes);
    }
  }

  withdraw(error: ItlsError): void {
    if (this.state === "kept") {
      this.state = "withdrawn";
      this.bytes = NO_BYTES;
    }
    this.sent.reject(error);
    this.answer?.reject(error);
  }

  release(): void {
    this.state = "released";
    this.sent.resolve();
  }
}
