// What an opener releases.

import { ItlsError } from "../errors.js";
import type { IdentityPeer } from "../keys/peer.js";
import { type Bytes, fromUtf8, looselyFromUtf8 } from "../util/bytes.js";

export interface Sample {
  /** As it was sent: a string or bytes. */
  readonly data: string | Bytes;
  readonly bytes: Bytes;
  /** Binary data is read as UTF-8, with U+FFFD for what is not. */
  text(): string;
}

export interface Origin<Context = unknown> {
  readonly peer: IdentityPeer;
  /** By the sender's clock, in whole seconds; of a segment, when its stream began. Undefined without a clock. */
  readonly sealedAt: Date | undefined;
  /** Whether the sender used the `ephemeral` option. */
  readonly ephemeral: boolean;
  /** What `authorize` returned. */
  readonly context: Context;
}

export interface OpenedMessage<Context = unknown> extends Sample, Origin<Context> {}

export interface OpenedSegment<Context = unknown> extends Origin<Context> {
  /** In the order written. The segment that ends a stream may have none. */
  readonly samples: readonly Sample[];
  /** The stream's id, and this segment's number in it, from 0. */
  readonly stream: string;
  readonly sequence: number;
  /** How many segments between the highest opened so far and this one have not been. */
  readonly skipped: number;
  /** Whether a later segment was opened first. */
  readonly late: boolean;
  /** Whether the writer ended the stream here. */
  readonly last: boolean;
}

export function sampleOf(bytes: Bytes, isText: boolean): Sample {
  const data = isText ? fromUtf8(bytes) : bytes;
  if (data === undefined) {
    throw new ItlsError("protocol-error", "The sender marked data as text that is not UTF-8: it is faulty.");
  }
  return { data, bytes, text: () => (typeof data === "string" ? data : looselyFromUtf8(bytes)) };
}
