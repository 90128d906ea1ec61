// One exchange with the authority service.
import type { Connect } from "../api.js";
import type { ClientTarget, ConnectOptions } from "../client/connect.js";
import type { Connection } from "../connection/connection.js";
import { ItlsError, retryable } from "../errors.js";
import { ItlsCredential } from "../keys/credential.js";
import { delayOption } from "../options/connection.js";
import { MemoryStore } from "../stores/memory.js";
import { ignore, onAbort } from "../util/async.js";
import { pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { MAX_REPLY_SIZE, type Reply, receiveLine } from "./messages.js";

export interface CallOptions
  extends Pick<ConnectOptions, "signal" | "webSocket" | "maxPuzzleDifficulty" | "now"> {
  /** For the whole exchange. Default 60,000. */
  timeoutMs?: number | undefined;
}

const CONNECT_OPTIONS = ["webSocket", "maxPuzzleDifficulty", "now"] as const;
export const CALL_OPTIONS = [...CONNECT_OPTIONS, "signal", "timeoutMs"] as const;

export interface Service {
  readonly connect: Connect;
  readonly target: ClientTarget;
  readonly options: CallOptions;
}

export async function call<T>(
  { connect, target, options }: Service,
  proof: Parameters<Connect>[1],
  exchange: (connection: Connection, signal: AbortSignal) => Promise<T>,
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
    connection = await connect(target, { ...means, ...proof });
    return await exchange(connection, stop.signal);
  } finally {
    // The deadline and the signal cover the close too.
    onAbort(stop.signal, () => connection?.abort());
    await connection?.close().catch(ignore);
    deadline.clear();
    unlisten();
  }
}

/** Undefined if the service sends none. */
export async function receiveCredential(
  connection: Connection,
  signal: AbortSignal,
): Promise<ItlsCredential | undefined> {
  const { credential, error } = await receiveLine<Reply>(connection, MAX_REPLY_SIZE, signal);
  if (error !== undefined) {
    throw new ItlsError(error.code, String(error.message), { retryable: error.retryable === true });
  }
  return credential && ItlsCredential.import(credential);
}
