import type { Connection } from "../connection/connection.js";
import type { Claim } from "../endpoint/claim.js";
import type { ItlsError } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import type { RevocationSource } from "../keys/revocation-source.js";
import type { Mode } from "../options/algorithms.js";
import type { AuthorizeHook } from "../options/authorize.js";
import { CONNECTION_OPTIONS, type ConnectionOptions } from "../options/connection.js";
import { SERVER_PROTOCOL_OPTIONS, type ServerProtocolOptions } from "../options/protocol.js";
import type { Psk } from "../options/psk.js";
import { BUFFER_BUDGET_OPTIONS, type BufferBudgetOptions } from "./buffer-budget.js";
import { CONNECTION_LIMIT_OPTIONS, type ConnectionLimitOptions } from "./connection-limits.js";
import type { Observe } from "./observation.js";
import type { PuzzleOptions } from "./puzzles.js";
import { QUOTA_OPTIONS, type QuotaOptions } from "./quotas.js";

export interface AuthorizeInfo {
  readonly remoteAddress: string | undefined;
  readonly alpn: string | undefined;
  readonly mode: Mode;
  /** False on datagrams. */
  readonly reliable: boolean;
  /** Aborts when the client is gone, admitted or not, so that the hook can free what it has opened. */
  readonly signal: AbortSignal;
}

export interface ErrorInfo {
  readonly remoteAddress: string | undefined;
  /** The client, if it has proved who it is. */
  readonly peer: Peer | undefined;
  /** Who the client said it was, if it never proved that. The error's message ends with the same. */
  readonly claimed?: Claim | undefined;
  readonly source: "connection" | "authorize" | "psk" | "handler";
}

export interface GatewayOptions<Context = unknown>
  extends ServerProtocolOptions,
    ConnectionOptions,
    QuotaOptions,
    ConnectionLimitOptions,
    BufferBudgetOptions {
  /**
   * Decides whether to admit a peer, before anything of the peer's is delivered. A truthy result admits it, and
   * becomes `connection.context`. Any other result, or a throw, refuses it (docs/gateway.md#authorizing-peers).
   * Default: every peer that completes a handshake is admitted.
   */
  authorize?: AuthorizeHook<[peer: Peer, info: AuthorizeInfo], Context> | undefined;
  /**
   * Gets every failed connection, except one that sent no byte, and undelivered messages. If a hook or the handler
   * threw something other than an `ItlsError`, that is the error's `cause`. Without `onError`, only those throws
   * and undelivered messages are logged.
   */
  onError?: ((error: ItlsError, info: ErrorInfo) => void) | undefined;
  /**
   * Sources of revocations, beside the renewer and `store`. No name is admitted until each has been read once
   * (docs/fleet-api.md#revocation).
   */
  revocations?: RevocationSource | readonly RevocationSource[] | undefined;
  /** How long unacknowledged messages are kept for a reconnecting client that is away. Default 120,000. */
  sessionTimeoutMs?: number | undefined;
  /** Gets events for counters and timings. `GatewayMetrics` from itls/fleet has such a function. */
  observe?: Observe | undefined;
  /** How many may wait for their turn at the costly work. Default 1,024. */
  maxQueuedHandshakes?: number | undefined;
  /** The most worker threads for that work, which start under load. Default: one a core, up to 8. 0 uses none. */
  threads?: number | undefined;
  /** Default: on, while the gateway's work goes to clients that never prove who they are. */
  puzzles?: boolean | PuzzleOptions | undefined;
  /**
   * Also serves clients with an external PSK, by looking up its key. The identity is unauthenticated text until the
   * handshake ends.
   */
  psk?: ((identity: string) => Psk | undefined | Promise<Psk | undefined>) | undefined;
}

/** Gets each admitted connection. The connection stays open when the handler returns, and is aborted if it throws. */
export type Handler<Context = unknown> = (connection: Connection<Context>) => unknown;

export const GATEWAY_OPTIONS = [
  ...SERVER_PROTOCOL_OPTIONS,
  ...CONNECTION_OPTIONS,
  ...QUOTA_OPTIONS,
  ...CONNECTION_LIMIT_OPTIONS,
  ...BUFFER_BUDGET_OPTIONS,
  "sessionTimeoutMs",
  "authorize",
  "onError",
  "revocations",
  "observe",
  "maxQueuedHandshakes",
  "threads",
  "puzzles",
  "psk",
] as const;
