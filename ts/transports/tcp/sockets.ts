import { connect, createServer, type LookupFunction } from "node:net";
import type { Carrier, DialOptions } from "../../connection/carrier.js";
import { invalidArgument } from "../../errors.js";
import { countStream } from "../descriptors.js";
import { type Accept, type Port, plainAddress, startListening, stopListening, urlOfServer } from "../port.js";
import { unreachable } from "../url.js";
import { DuplexCarrier } from "./carrier.js";
import { TCP_OPTIONS } from "./net.js";

export function dialTcp(
  url: URL,
  { background }: Pick<DialOptions, "background"> = {},
  lookup?: LookupFunction,
): Carrier {
  if (url.port === "" || url.hostname === "") {
    throw invalidArgument("A TCP URL needs a host and a port, as in tcp://host:4433.");
  }
  const socket = connect({
    ...TCP_OPTIONS,
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port),
    ...(lookup && { lookup }),
  });
  if (background) {
    socket.unref();
  }
  return new DuplexCarrier(socket, "tcp", (cause) => unreachable(url, cause));
}

export async function listenTcp(host: string, port: number, accept: Accept): Promise<Port> {
  const server = createServer(TCP_OPTIONS, (socket) => {
    countStream(socket, accept(new DuplexCarrier(socket, "tcp"), plainAddress(socket.remoteAddress)));
  });
  await startListening(server, host, port);
  return { url: urlOfServer("tcp", server), close: () => stopListening(server) };
}
