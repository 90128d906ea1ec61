// A gateway's sockets to the services behind it. Each is opened before its client is accepted.
import { createSocket, type Socket as UdpSocket } from "node:dgram";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Connection } from "../../connection/connection.js";
import { describe, type ItlsError, retryable } from "../../errors.js";
import { resolveHost } from "../../transports/addresses.js";
import { resetSocket, TCP_OPTIONS } from "../../transports/tcp/net.js";
import { ignore, onAbort } from "../../util/async.js";
import { within } from "../../util/timer.js";
import type { Address } from "../arguments.js";
import type { Journal } from "../daemon/journal.js";
import { DatagramChannel } from "../tunnel/datagram-channel.js";

// Less than a handshake may take, so that the client hears of a refusal.
const CONNECT_TIMEOUT_MS = 10_000;

function unreachable({ host, port }: Address, cause: unknown): ItlsError {
  return retryable("connect-failed", `Cannot reach ${host} port ${port}: ${describe(cause)}`);
}

/** Resolves to a function that takes the socket. If `ended` aborts before that is called, the socket is reset. */
export async function dialTcpBackend(
  backend: Address,
  ended: AbortSignal,
  allowHalfOpen: boolean,
): Promise<() => Socket> {
  const { host, port } = backend;
  const socket = connect({ ...TCP_OPTIONS, host, port, allowHalfOpen, autoSelectFamilyAttemptTimeout: 2500 });
  socket.on("error", ignore);
  const unlisten = onAbort(ended, () => resetSocket(socket));
  try {
    await within(CONNECT_TIMEOUT_MS, once(socket, "connect", { signal: ended }));
  } catch (cause) {
    socket.destroy();
    throw unreachable(backend, cause);
  }
  return () => {
    unlisten();
    return socket;
  };
}

/** The socket is closed when `ended` aborts. */
export async function dialUdpBackend(backend: Address, ended: AbortSignal): Promise<UdpSocket> {
  try {
    const { address, family } = await within(CONNECT_TIMEOUT_MS, resolveHost(backend.host));
    ended.throwIfAborted();
    const socket = createSocket({ type: family === 6 ? "udp6" : "udp4", signal: ended }).on("error", ignore);
    socket.connect(backend.port, address);
    await once(socket, "connect", { signal: ended });
    return socket;
  } catch (cause) {
    throw unreachable(backend, cause);
  }
}

/** `header` goes before each datagram to the backend. */
export async function forwardDatagrams(
  connection: Connection,
  socket: UdpSocket,
  backend: Address,
  header: Uint8Array,
  journal: Journal,
): Promise<void> {
  const channel = new DatagramChannel(connection);
  const report = (error: ItlsError | undefined): unknown => error && journal.onError(error, connection);
  let isClosed = false;
  socket.on("close", () => (isClosed = true));
  socket.on("error", (cause) => report(unreachable(backend, cause)));
  socket.on("message", (datagram) => report(channel.send(datagram)));
  for await (const datagram of channel.received()) {
    if (isClosed) {
      return connection.abort();
    }
    const cause = await new Promise((resolve) => socket.send([header, datagram], resolve));
    report(cause ? unreachable(backend, cause) : undefined);
  }
}
