// One exchange with the authority service.
import type { ClientTarget, Connect, ConnectOptions } from "../client/connect.js";
import type { Connection } from "../connection/connection.js";
import { ItlsError, retryable } from "../errors.js";
import { ItlsCredential, KeySet } from "../keys/credential.js";
import { epochAt } from "../keys/params.js";
import { delayOption } from "../options/connection.js";
import { MemoryStore } from "../stores/memory.js";
import { ignore, onAbort } from "../util/async.js";
import { pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { type Reply, SERVICE_NAME } from "./messages.js";

export interface CallOptions
  extends Pick<
    ConnectOptions,
    "signal" | "webSocket" | "handshakeTimeoutMs" | "maxPuzzleDifficulty" | "now"
  > {
  /** For the whole exchange. Default 60,000. */
  timeoutMs?: number | undefined;
}

const CONNECT_OPTIONS = ["webSocket", "handshakeTimeoutMs", "maxPuzzleDifficulty", "now"] as const;
export const CALL_OPTIONS = [...CONNECT_OPTIONS, "signal", "timeoutMs"] as const;

export interface Service {
  readonly connect: Connect;
  readonly target: ClientTarget;
  readonly options: CallOptions;
}

/** `liftDeadline` is for an exchange that goes on without end. */
type Exchange<T> = (connection: Connection, signal: AbortSignal, liftDeadline: () => void) => Promise<T>;

/** Gateways and the service listen on like URLs, and these are how a gateway refuses one of the service's clients. */
function suspectGateway(error: ItlsError): never {
  if (!["alpn-mismatch", "not-itls", "wrong-name"].includes(error.code)) {
    throw error;
  }
  const message = `Check that the URL is the authority service's, and not a gateway's. ${error.message}`;
  throw new ItlsError(error.code, message, { ...error, cause: error });
}

export async function call<T>(
  { connect, target, options }: Service,
  proof: Parameters<Connect>[1],
  exchange: Exchange<T>,
): Promise<T> {
  const timeoutMs = delayOption(options.timeoutMs, "timeoutMs") ?? 60_000;
  const stop = new AbortController();
  const deadline = new Timer("foreground");
  const unlisten = onAbort(options.signal, (error) => stop.abort(error));
  deadline.set(timeoutMs, () =>
    stop.abort(retryable("timeout", `The authority did not answer in ${timeoutMs} ms.`)),
  );
  let connection: Connection | undefined;
  try {
    // A store of its own, since it may use a key older than the epoch that the device has reached.
    const means = { ...pick(options, CONNECT_OPTIONS), store: new MemoryStore(), signal: stop.signal };
    connection = await connect(target, { ...means, ...proof }).catch(suspectGateway);
    return await exchange(connection, stop.signal, () => deadline.clear());
  } finally {
    // The deadline and the signal cover the close too.
    onAbort(stop.signal, () => connection?.abort());
    await connection?.close().catch(ignore);
    deadline.clear();
    unlisten();
  }
}

// The clock may be anything, and the service can lead a client forward only. A key that is too old or too new
// costs one handshake.
function epochsToTry(keys: KeySet, nowMs: number): number[] {
  const held = [...keys.epochs.client].sort((a, b) => a - b);
  const byClock = held.find((epoch) => epoch >= epochAt(keys.authority, nowMs)) ?? held.at(-1);
  return [...new Set([byClock, held.at(-1), held[0]])] as number[];
}

function keysFrom(keys: KeySet, firstEpoch: number): ItlsCredential {
  const part = new KeySet(keys.authority, keys);
  for (const epoch of keys.epochs.client.filter((each) => each >= firstEpoch)) {
    part.add("client", epoch, keys.core.key("client", epoch));
  }
  return new ItlsCredential([part]);
}

/** A call by the holder of these keys, which tries each epoch that the service may take. */
export async function callWithKeys<T>(
  service: Service,
  keys: KeySet,
  options: Pick<ConnectOptions, "alpn" | "tap">,
  exchange: Exchange<T>,
): Promise<T> {
  let mismatch: unknown;
  for (const epoch of epochsToTry(keys, (service.options.now ?? Date.now)())) {
    const credential = keysFrom(keys, epoch);
    try {
      return await call(
        service,
        { ...options, credential, peer: SERVICE_NAME, clock: "untrusted" },
        exchange,
      );
    } catch (error) {
      const { code } = error as ItlsError;
      if (code === "unknown-authority") {
        throw retryable(
          code,
          "The service renews nothing of this credential's authority. Check the URL, or enrol again.",
          error,
        );
      }
      if (code !== "epoch-mismatch") {
        throw error;
      }
      mismatch = error;
    } finally {
      credential.destroy();
    }
  }
  throw retryable(
    "epoch-mismatch",
    "The credential ended longer ago than the service's grace period, or the service's clock is wrong. Check that, or enrol again.",
    mismatch,
  );
}

export function errorIn({ error }: Reply): ItlsError | undefined {
  return error && new ItlsError(error.code, String(error.message), { retryable: error.retryable === true });
}

/** Undefined if the service has sent none. Throws the error that it has sent. */
export async function credentialIn(reply: Reply): Promise<ItlsCredential | undefined> {
  const error = errorIn(reply);
  if (error !== undefined) {
    throw error;
  }
  return reply.credential && ItlsCredential.import(reply.credential);
}
