import type { ItlsError } from "../errors.js";
import type { Bytes } from "../util/bytes.js";
import type { Message } from "./message.js";
import type { Trace } from "./trace.js";

/** A server reads nothing more until `proceed` or `refuse` is called. */
export type Pause =
  /** A hello is parsed, and no costly work is done. */
  | { readonly type: "pause"; readonly question: "admit" }
  /** Remove this ticket's state from the store, and proceed with it, or with nothing if there is none. */
  | { readonly type: "pause"; readonly question: "take-ticket"; readonly id: Bytes }
  /** Proceed only if `share` is new to the replay record. `time` is in unix seconds. Refusing declines. */
  | {
      readonly type: "pause";
      readonly question: "check-replay";
      readonly share: Bytes;
      readonly time: number;
    }
  /** The pairings come next. */
  | { readonly type: "pause"; readonly question: "work" }
  /** `endpoint.peer` is proved, and nothing of its has been delivered. */
  | { readonly type: "pause"; readonly question: "authorize" };

export type Refusal = "access-denied" | "revoked" | "overloaded";

export type EndpointEvent =
  /** Sending may begin. */
  | { readonly type: "open" }
  /** A client was accepted; a server has the client's Finished. */
  | { readonly type: "confirmed" }
  | { readonly type: "message"; readonly message: Message }
  /** The peer's close_notify. */
  | { readonly type: "close"; readonly code: number | undefined; readonly reason: string | undefined }
  /** The last event. The output may still hold an alert. */
  | { readonly type: "error"; readonly error: ItlsError }
  /** A client passes `state` as `ticket` next time. A server stores it under `id`. */
  | { readonly type: "ticket"; readonly id: Bytes; readonly state: Bytes; readonly lifetimeSeconds: number }
  /** A client passes `state` as `watermark` from now on. */
  | { readonly type: "watermark"; readonly state: Bytes }
  | { readonly type: "keylog"; readonly line: string }
  | { readonly type: "trace"; readonly trace: Trace }
  | Pause;
