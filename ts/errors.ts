/** Stable names for what can go wrong. docs/errors.md gives the cause and remedy of each. */
export type ErrorCode =
  | "invalid-argument"
  | "invalid-state"
  | "invalid-credential"
  | "invalid-authority"
  | "invalid-certificate"
  | "invalid-token"
  | "invalid-list"
  | "wrong-passphrase"
  | "file-exists"
  | "file-failed"
  | "credential-expired"
  | "wrong-role"
  | "destroyed"
  | "clock"
  | "unknown-authority"
  | "epoch-mismatch"
  | "wrong-name"
  | "revoked"
  | "access-denied"
  | "certificate-expired"
  | "certificate-self-signed"
  | "certificate-untrusted"
  | "certificate-wrong-host"
  | "certificate-wrong-purpose"
  | "certificate-refused"
  | "certificate-required"
  | "unknown-psk"
  | "puzzle-too-hard"
  | "negotiation-failed"
  | "alpn-mismatch"
  | "authentication-failed"
  | "replayed"
  | "maybe-replayed"
  | "message-expired"
  | "unknown-stream"
  | "protocol-error"
  | "not-itls"
  | "connect-failed"
  | "listen-failed"
  | "connection-lost"
  | "peer-error"
  | "timeout"
  | "aborted"
  | "closed"
  | "message-too-large"
  | "undelivered"
  | "queue-full"
  | "overloaded"
  | "store-failed"
  | "unsupported"
  | "internal";

/** A message that was sent and not acknowledged. The peer's application may have seen it even so. */
export interface UndeliveredMessage {
  /** The `message.id` that it has, or would have had, at the peer. */
  readonly id: string;
  readonly data: string | Uint8Array;
}

export interface ErrorDetails {
  undelivered?: readonly UndeliveredMessage[] | undefined;
  retryable?: boolean;
  retryAfterMs?: number | undefined;
  alert?: string | undefined;
  cause?: unknown;
}

/** Every failure of this package (docs/errors.md). */
export class ItlsError extends Error {
  override readonly name = "ItlsError";
  readonly code: ErrorCode;
  /** Whether the same attempt could succeed later. True of everything that an outsider can forge. */
  readonly retryable: boolean;
  /** The TLS alert that was sent or received, such as `unknown_ca`. */
  readonly alert: string | undefined;
  /** When a busy gateway expects to have room. It is advice, which anyone on the path could have forged. */
  declare readonly retryAfterMs?: number;
  /** Oldest first. It is not enumerable, so that logging the error does not print the messages. */
  declare readonly undelivered: readonly UndeliveredMessage[] | undefined;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.retryable = details.retryable ?? false;
    this.alert = details.alert;
    if (details.retryAfterMs !== undefined) {
      this.retryAfterMs = details.retryAfterMs;
    }
    if (details.undelivered !== undefined) {
      Object.defineProperty(this, "undelivered", { value: details.undelivered });
    }
  }
}

export function invalidArgument(message: string): ItlsError {
  return new ItlsError("invalid-argument", message);
}

export function retryable(code: ErrorCode, message: string, cause?: unknown): ItlsError {
  return new ItlsError(code, message, { retryable: true, cause });
}

/** For the ordinary end of a connection. A stack would show only this package's frames, and is dear to collect. */
export function closedWithoutStack(message: string): ItlsError {
  const limit = Reflect.get(Error, "stackTraceLimit");
  Reflect.set(Error, "stackTraceLimit", 0);
  const error = new ItlsError("closed", message);
  Reflect.set(Error, "stackTraceLimit", limit);
  return error;
}

/** Under Jest, Node's own errors come from another realm. */
function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === "[object Error]";
}

export function describe(cause: unknown): string {
  if (!isError(cause)) {
    // String() throws for an object without a prototype.
    return typeof cause === "object" && cause !== null ? "an object that is not an Error" : String(cause);
  }
  // Node reports a refused dual-stack connection as an AggregateError with a code and no message.
  return cause.message || String((cause as { code?: unknown }).code ?? cause.name);
}

/** Passes an ItlsError through, and wraps anything else. */
export function asItlsError(cause: unknown, code: ErrorCode, what: string): ItlsError {
  return cause instanceof ItlsError ? cause : retryable(code, `${what}: ${describe(cause)}`, cause);
}
