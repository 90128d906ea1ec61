import { once } from "node:events";
import { connect } from "node:net";
import { pipeline } from "node:stream/promises";
import type { Connection } from "../../connection/connection.js";
import { describe, invalidArgument, retryable } from "../../errors.js";
import type { Handler } from "../../gateway/options.js";
import { reserveDescriptor } from "../../transports/descriptors.js";
import { toDuplex } from "../../transports/tcp/to-duplex.js";
import { within } from "../../util/timer.js";
import type { Address } from "../arguments.js";
import type { Journal } from "../daemon/journal.js";
import type { ServeFlags } from "./flags.js";

const CONNECT_TIMEOUT_MS = 10_000;

async function echo(connection: Connection): Promise<void> {
  for await (const message of connection) {
    await connection.send(message.data);
  }
}

function forwardTo({ host, port }: Address, journal: Journal): Handler {
  return async (connection) => {
    // First, because it throws for a client on datagrams, and nothing would then hear the socket's errors.
    const stream = toDuplex(connection);
    reserveDescriptor(connection);
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    // A reset, so that the service cannot take a cut or a revocation for the end of what the client had to say.
    const reset = (): unknown => (socket.connecting ? socket.destroy() : socket.resetAndDestroy());
    connection.closed.then(({ error }) => error && !socket.destroyed && reset());
    try {
      await within(CONNECT_TIMEOUT_MS, once(socket, "connect"));
    } catch (cause) {
      journal.onError(
        retryable("connect-failed", `Cannot reach ${host} port ${port}: ${describe(cause)}`),
        connection,
      );
      socket.destroy();
      return connection.abort();
    }
    await pipeline(stream, socket, stream).catch(() => connection.abort());
  };
}

export async function handlerFor(
  { forward, mqtt, mqttAllowShared }: ServeFlags,
  journal: Journal,
): Promise<Handler> {
  if (mqtt !== undefined) {
    return (await import("../../mqtt/gateway.js")).mqttHandler({
      broker: mqtt,
      allowShared: mqttAllowShared,
      onError: journal.onError,
    });
  }
  if (mqttAllowShared !== undefined) {
    throw invalidArgument("--mqtt-allow-shared needs --mqtt.");
  }
  return forward === undefined ? echo : forwardTo(forward, journal);
}
