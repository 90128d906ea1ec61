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
  /** Only once it has proved who it is. */
  readonly peer: Peer | undefined;
  /** Who it said it was, if it never proved that. */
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
   * Runs before anything of the peer's is delivered. A truthy result admits, and becomes `connection.context`. Any
   * other result, or a throw, refuses. Without it, every peer that completes a handshake is let in.
   */
  authorize?: AuthorizeHook<[peer: Peer, info: AuthorizeInfo], Context> | undefined;
  /**
   * Hears of every failed connection, and of undelivered messages. What a hook or the handler threw is the error's
   * `cause`, unless it was an `ItlsError` itself. Without it, only those errors and undelivered messages are logged.
   */
  onError?: ((error: ItlsError, info: ErrorInfo) => void) | undefined;
  /** Where revocations come from, beside `store` if that has any. Until each has been read, no name is let in. */
  revocations?: RevocationSource | readonly RevocationSource[] | undefined;
  /** How long unacknowledged messages are kept for a reconnecting client that is away. Default 120,000. */
  sessionTimeoutMs?: number | undefined;
  /** For counters and timings, as `GatewayMetrics` from itls/fleet keeps them. */
  observe?: Observe | undefined;
  /** How many may wait for their turn at the costly work. Default 1,024. */
  maxQueuedHandshakes?: number | undefined;
  /** The most worker threads for that work, which start under load. Default: one a core, up to 8. 0 uses none. */
  threads?: number | undefined;
  /** Default: on, while the gateway's work goes to clients that never prove who they are. */
  puzzles?: boolean | PuzzleOptions | undefined;
  /** Also serves clients with an external PSK. The identity is a stranger's text until the handshake ends. */
  psk?: ((identity: string) => Psk | undefined | Promise<Psk | undefined>) | undefined;
}

/** The connection stays open when it returns, and is aborted if it throws. */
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
