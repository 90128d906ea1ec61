// Joins a connection to a TCP socket, at either end of a tunnel.
import type { Socket } from "node:net";
import { finished } from "node:stream/promises";
import { Connection } from "../../connection/connection.js";
import type { ItlsError } from "../../errors.js";
import { resetSocket } from "../../transports/tcp/net.js";
import { ignore } from "../../util/async.js";
import { Timer, within } from "../../util/timer.js";

// How long a socket may go on sending once nobody is left to hear it.
const LINGER_MS = 10_000;

/** A client that reconnects sends whole messages, and goes on where it was cut off. */
export function hasSession(connection: Connection): boolean {
  return Connection.driverOf(connection).channel?.session.kind === "gateway";
}

function write(socket: Socket, bytes: Uint8Array): Promise<unknown> {
  return new Promise((resolve) => socket.write(bytes, resolve));
}

/** Asking for a message acknowledges the last, so this never reads ahead of the socket. */
async function copyToSocket(connection: Connection, socket: Socket): Promise<void> {
  for await (const { bytes } of connection) {
    // The system takes one more write to a service that has gone. A session can bring it again instead.
    const isGone = socket.readableEnded && hasSession(connection);
    if (isGone || (await write(socket, bytes))) {
      connection.abort();
      return;
    }
  }
}

async function copyFromSocket(socket: Socket, connection: Connection): Promise<void> {
  const writer = connection.writable.getWriter();
  // If the connection fails, the socket is still read. Closing it with unread input would be a reset.
  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    await writer.write(chunk).catch(ignore);
  }
  await writer.close().catch(ignore);
}

/**
 * Each direction ends by itself, as in TCP. A failure on either side is a reset on the other, so that nobody takes a
 * part of a stream for the whole. Resolves when both are closed, to the connection's error if it had one.
 */
export async function joinStream(connection: Connection, socket: Socket): Promise<ItlsError | undefined> {
  let hasSocketFailed = false;
  const onSocketFailed = (): void => {
    hasSocketFailed = true;
    connection.abort();
  };
  // Once the socket's input has ended, only this shows that it has failed.
  socket.on("close", (hadError) => (hadError || !socket.writableEnded) && onSocketFailed());
  // A reset would drop what the system still holds of a session's acknowledged messages.
  const isCut = (error?: ItlsError): boolean =>
    error !== undefined && (error.code === "revoked" || !hasSession(connection));
  const closed = connection.closed.then(({ error }) => {
    if (isCut(error)) {
      resetSocket(socket);
    } else if (error !== undefined) {
      new Timer("background").set(LINGER_MS, () => socket.destroy());
    }
    return hasSocketFailed ? undefined : error;
  });
  const read = copyFromSocket(socket, connection).catch(onSocketFailed);
  await copyToSocket(connection, socket).then(
    () => socket.end(),
    (error) => (isCut(error) ? resetSocket(socket) : socket.end()),
  );
  const error = await closed;
  await within(LINGER_MS, Promise.all([read, finished(socket, { readable: false })])).catch(ignore);
  socket.destroy();
  return error;
}
