// The options that only mean something with a carrier and timers.

import type { Trace } from "../engine/trace.js";
import type { ItlsError } from "../errors.js";
import { notify } from "../util/async.js";
import { checkFunctions, checkOptions, integerOption } from "../util/options.js";
import { LONGEST_DELAY_MS } from "../util/timer.js";
import { checkStore, type Store } from "./store.js";

export interface LivenessTimes {
  readonly intervalMs: number;
  readonly timeoutMs: number;
}

export interface ConnectionOptions {
  /** Where tickets and replay records are kept (docs/api.md#stores). Default: a new `MemoryStore`. */
  store?: Store | undefined;
  /** The time allowed from the start of `connect` or `accept` to the end of the handshake. Default 15,000. */
  handshakeTimeoutMs?: number | undefined;
  /** Closes the connection after this long with no message either way. Default: never. */
  idleTimeoutMs?: number | undefined;
  /** How long a close may go without progress. Default 10,000. */
  closeTimeoutMs?: number | undefined;
  /**
   * Pings after `intervalMs` of silence, and gives up `timeoutMs` later. The defaults are 25 s and 75 s on a
   * gateway, and 60 s and 30 s on a client. `false` sends no pings.
   */
  liveness?: false | Partial<LivenessTimes> | undefined;
  /**
   * How many bytes may wait to be sent, and how many may be received from a carrier that cannot be paused
   * (docs/delivery.md#flow-control). Default 64 MiB.
   */
  maxQueuedBytes?: number | undefined;
  /** Gets SSLKEYLOGFILE lines, without a newline. Anyone who has them can read the connection. */
  keyLog?: ((line: string) => void) | undefined;
  /** Gets each handshake message, with the offsets and sizes of its fields, and each record. */
  trace?: ((trace: Trace) => void) | undefined;
  /** Gets a copy of what goes to the carrier and comes from it: a piece of the stream, or one datagram. */
  tap?: ((direction: "sent" | "received", bytes: Uint8Array) => void) | undefined;
  /** Gets each problem that does not end a connection, such as a credential near its end. Default `console.warn`. */
  onWarning?: ((warning: Warning) => void) | undefined;
}

export interface Warning {
  readonly code:
    | "credential-expiring"
    | "store-failed"
    | "threads-failed"
    | "renewal-failed"
    | "revocations-stale"
    | "undelivered"
    | "messages-missed"
    | "module-missing"
    | "authorize-undefined";
  readonly message: string;
  /** With `undelivered`, the error that holds the messages. */
  readonly error?: ItlsError;
}

export const CONNECTION_OPTIONS = [
  "store",
  "handshakeTimeoutMs",
  "idleTimeoutMs",
  "closeTimeoutMs",
  "liveness",
  "maxQueuedBytes",
  "keyLog",
  "trace",
  "tap",
  "onWarning",
] as const;

export interface ConnectionSettings
  extends Pick<ConnectionOptions, "keyLog" | "trace" | "tap" | "idleTimeoutMs"> {
  readonly handshakeTimeoutMs: number;
  readonly closeTimeoutMs: number;
  readonly liveness: LivenessTimes | undefined;
  readonly maxQueuedBytes: number;
  warn(code: Warning["code"], message: string | undefined, error?: ItlsError): void;
}

export const DEFAULT_HANDSHAKE_TIMEOUT_MS = 15_000;

// The gateway pings first, because a client answers from a message event, which a background tab still gets
// while its timers stall. Its timeout also outlasts a tab that is frozen whole for a minute. A client's own
// ping only finds a gateway that has vanished.
const LIVENESS = {
  server: { intervalMs: 25_000, timeoutMs: 75_000 },
  client: { intervalMs: 60_000, timeoutMs: 30_000 },
};

export function delayOption(value: unknown, name: string): number | undefined {
  return integerOption(value, name, 1, LONGEST_DELAY_MS);
}

function livenessTimes(
  role: keyof typeof LIVENESS,
  option: ConnectionOptions["liveness"] = {},
): LivenessTimes | undefined {
  if (option === false) {
    return undefined;
  }
  checkOptions(option, ["intervalMs", "timeoutMs"], "liveness");
  return {
    intervalMs: delayOption(option.intervalMs, "intervalMs") ?? LIVENESS[role].intervalMs,
    timeoutMs: delayOption(option.timeoutMs, "timeoutMs") ?? LIVENESS[role].timeoutMs,
  };
}

/** What it returns does nothing without a message. */
export function warnerFor(options: Pick<ConnectionOptions, "onWarning">): ConnectionSettings["warn"] {
  checkFunctions(options, ["onWarning"]);
  const onWarning = options.onWarning ?? (({ message }: Warning) => console.warn(`itls: ${message}`));
  return (code, message, error) => {
    if (message !== undefined) {
      notify(onWarning, { code, message, ...(error && { error }) });
    }
  };
}

export function connectionSettings(
  role: keyof typeof LIVENESS,
  options: ConnectionOptions,
): ConnectionSettings {
  checkStore(options.store);
  checkFunctions(options, ["keyLog", "trace", "tap"]);
  return {
    handshakeTimeoutMs:
      delayOption(options.handshakeTimeoutMs, "handshakeTimeoutMs") ?? DEFAULT_HANDSHAKE_TIMEOUT_MS,
    idleTimeoutMs: delayOption(options.idleTimeoutMs, "idleTimeoutMs"),
    closeTimeoutMs: delayOption(options.closeTimeoutMs, "closeTimeoutMs") ?? 10_000,
    liveness: livenessTimes(role, options.liveness),
    maxQueuedBytes: integerOption(options.maxQueuedBytes, "maxQueuedBytes", 2 ** 16, 2 ** 40) ?? 64 * 2 ** 20,
    keyLog: options.keyLog,
    trace: options.trace,
    tap: options.tap,
    warn: warnerFor(options),
  };
}
