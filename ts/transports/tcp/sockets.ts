import { connect, createServer } from "node:net";
import type { Carrier, DialOptions } from "../../connection/carrier.js";
import { invalidArgument } from "../../errors.js";
import { countStream } from "../descriptors.js";
import { type Accept, type Port, plainAddress, startListening, stopListening, urlOfServer } from "../port.js";
import { unreachable } from "../url.js";
import { DuplexCarrier } from "./carrier.js";

// Half-open, so that a peer's FIN behind its close_notify does not cut this side's last words. Keep-alive is
// all the liveness that a connection with ALPN has.
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

export function dialTcp(url: URL, { background }: Pick<DialOptions, "background"> = {}): Carrier {
  if (url.port === "" || url.hostname === "") {
    throw invalidArgument("A TCP URL needs a host and a port, as in tcp://host:4433.");
  }
  const socket = connect({
    ...SOCKET_OPTIONS,
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port),
  });
  if (background) {
    socket.unref();
  }
  return new DuplexCarrier(socket, "tcp", (cause) => unreachable(url, cause));
}

export async function listenTcp(host: string, port: number, accept: Accept): Promise<Port> {
  const server = createServer(SOCKET_OPTIONS, (socket) => {
    countStream(socket, accept(new DuplexCarrier(socket, "tcp"), plainAddress(socket.remoteAddress)));
  });
  await startListening(server, host, port);
  return { url: urlOfServer("tcp", server), close: () => stopListening(server) };
}
