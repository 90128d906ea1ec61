import type { Trace } from "../engine/trace.js";
import type { ItlsError } from "../errors.js";
import type { Bytes } from "../util/bytes.js";
import type { EndpointMessage } from "./message.js";

/** What a client has shown before the server does public-key work. "psk" is an external PSK or a resumption, with its binder verified. */
export type Proof = "none" | "ticket-or-puzzle" | "psk";

/**
 * A question for the application. Nothing more is read until `proceed` or `refuse` is called, and up to 1 MiB of
 * input is held meanwhile.
 */
export type Pause =
  /** A hello is parsed, and no costly work is done. There is one retry at most, so only a first can be challenged. */
  | { readonly type: "pause"; readonly question: "admit"; readonly canChallenge: boolean }
  /** Remove this ticket's state from the store, and proceed with it, or with nothing if there is none. */
  | { readonly type: "pause"; readonly question: "take-ticket"; readonly id: Bytes }
  /** Proceed only if `share` is new to the replay record. `time` is in unix seconds. Refusing declines. */
  | {
      readonly type: "pause";
      readonly question: "check-replay";
      readonly share: Bytes;
      readonly time: number;
    }
  /** Proceed with the external PSK of this identity, or with nothing. Undefined if it is not UTF-8. */
  | { readonly type: "pause"; readonly question: "find-psk"; readonly identity: string | undefined }
  /** Proceed only if `count` is above every count spent under `id` in the last `lifetimeSeconds`. */
  | {
      readonly type: "pause";
      readonly question: "spend";
      /** A stateless ticket, a step in a chain of resumptions, a hello under an external PSK, or a puzzle's solution. */
      readonly kind: "ticket" | "resumption" | "psk-binder" | "solution";
      readonly id: Bytes;
      readonly count: number;
      readonly lifetimeSeconds: number;
    }
  /**
   * The public-key work comes next. `solvedDifficulty` is 0 without a solution. On datagrams a slow
   * client pauses here too: send the output first.
   */
  | {
      readonly type: "pause";
      readonly question: "work";
      readonly proof: Proof;
      readonly solvedDifficulty: number;
    }
  /** On a client. Each `proceed` works on the puzzle for a few milliseconds, and pauses again until it is solved. */
  | { readonly type: "pause"; readonly question: "solve"; readonly difficulty: number }
  /** `endpoint.peer` is proved, and nothing of its has been delivered. */
  | { readonly type: "pause"; readonly question: "authorize" };

export type Refusal = "access-denied" | "revoked" | "overloaded";

export type EndpointEvent =
  /** Sending may begin. */
  | { readonly type: "open" }
  /** A client was accepted; a server has the client's Finished. */
  | { readonly type: "confirmed" }
  | { readonly type: "message"; readonly message: EndpointMessage }
  /** A frame of acknowledged delivery, which only a connection asks for. */
  | { readonly type: "control"; readonly bytes: Bytes; readonly early: EndpointMessage["early"] }
  /** On a client: the gateway asks it to close and connect again. Without a code, its epoch has ended. */
  | { readonly type: "leave"; readonly code?: number; readonly reason?: string }
  /** The peer's close_notify. */
  | { readonly type: "close"; readonly code: number | undefined; readonly reason: string | undefined }
  /** The last event. The output may still hold an alert. */
  | { readonly type: "error"; readonly error: ItlsError }
  /** A client passes `state` as `ticket` next time. A server stores it under `id`. A lifetime of 0 means: forget it. */
  | { readonly type: "ticket"; readonly id: Bytes; readonly state: Bytes; readonly lifetimeSeconds: number }
  /** A client passes `state` as `watermark` from now on. */
  | { readonly type: "watermark"; readonly state: Bytes }
  | { readonly type: "keylog"; readonly line: string }
  | { readonly type: "trace"; readonly trace: Trace }
  | Pause;
