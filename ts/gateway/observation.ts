import type { HandshakeInfo } from "../endpoint/facts.js";
import type { ItlsError } from "../errors.js";
import type { Peer } from "../keys/peer.js";

/** What a gateway tells `observe`, for counting and timing. */
export type Observation =
  /** A client was let in, this long after `accept`. */
  | {
      readonly type: "handshake";
      readonly handshake: HandshakeInfo;
      readonly peer: Peer;
      readonly durationMs: number;
    }
  /** A client never got that far. */
  | { readonly type: "refusal"; readonly error: ItlsError }
  /** A client that was let in has gone. */
  | { readonly type: "close"; readonly error: ItlsError | undefined }
  | { readonly type: "puzzle"; readonly difficulty: number }
  /** A hello came while too many were waiting. Unless it holds a ticket or PSK, its client must come back later. */
  | { readonly type: "busy"; readonly retryAfterMs: number }
  | { readonly type: "store"; readonly failed: boolean; readonly durationMs: number };

export type Observe = (observation: Observation) => void;
