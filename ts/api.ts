// The functions that both entry points export, each on its own platform.
import { Client, type ClientOptions } from "./client/client.js";
import { type ClientProof, type ClientTarget, type Connect, connectOn } from "./client/connect.js";
import {
  toWebSocketOn,
  type WebSocketClass,
  type WebSocketOptions,
  webSocketClassOn,
} from "./client/web-socket-class.js";
import type { Platform } from "./connection/carrier.js";
import type { Connection } from "./connection/connection.js";
import { Gateway } from "./gateway/gateway.js";
import type { GatewayOptions, Handler } from "./gateway/options.js";

export type { Connect } from "./client/connect.js";
export { type Enrol, enrolFor } from "./lifecycle/enrol.js";
export { type Renew, renewFor } from "./lifecycle/renew.js";
export { type CreateRenewer, createRenewerFor } from "./lifecycle/renewer.js";

/** Creates a client that connects now, and again whenever its connection ends. */
export type CreateClient = (target: ClientTarget, options: ClientOptions & ClientProof) => Client;

/** Creates a gateway with no port, which serves the streams passed to its `accept`. */
export type CreateGateway = <Context = unknown>(
  options: GatewayOptions<Context>,
  handler: Handler<Context>,
) => Gateway<Context>;

/** A class with the platform WebSocket's interface, each of whose sockets calls `connect` with these options. */
export type CreateWebSocketClass = (options: WebSocketOptions & ClientProof) => WebSocketClass;

/** An open WebSocket that reads and writes the connection, for the server's half of a library. */
export type ToWebSocket = (connection: Connection, protocol?: string) => InstanceType<WebSocketClass>;

// One factory each, so that a bundler can drop those that a page does not use.

export function connectFor(platform: Platform): Connect {
  return (target, options) => connectOn(platform, target, options);
}

export function createClientFor(platform: Platform): CreateClient {
  return (target, options) => new Client(platform, target, options);
}

export function createGatewayFor(platform: Platform): CreateGateway {
  return (options, handler) => new Gateway(platform, options, handler);
}

export function createWebSocketClassFor(platform: Platform): CreateWebSocketClass {
  return (options) => webSocketClassOn(platform, options);
}

export function toWebSocketFor(platform: Platform): ToWebSocket {
  return (connection, protocol) => toWebSocketOn(platform, connection, protocol);
}
