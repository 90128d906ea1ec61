// The entry point for Node: what `itls` is there, and `itls/node`.

import tls from "node:tls";
import * as api from "./api.js";
import type { Platform } from "./connection/carrier.js";
import { dialEitherFamily, hasHostName } from "./dual-stack.js";
import { ThreadPool } from "./engine/node/pool.js";
import { ItlsError } from "./errors.js";
import type { Handler } from "./gateway/options.js";
import { ListeningGateway, type ListenOptions } from "./listen.js";
import { fastestAead } from "./node-aead.js";
import { MemoryStore } from "./stores/memory.js";
import { addressMatcher } from "./transports/addresses.js";
import { adopt } from "./transports/adopt.js";
import { countStream, descriptors } from "./transports/descriptors.js";
import { dialTcp } from "./transports/tcp/sockets.js";
import { dialUdp } from "./transports/udp/client.js";
import { dialNodeWebSocket } from "./transports/websocket/node.js";
import { dialNodeWebTransport } from "./transports/webtransport/node.js";
import { webGlobal } from "./util/globals.js";

export * from "./common.js";
export type { ListeningGateway, ListenOptions } from "./listen.js";
export { nodeAead } from "./node-aead.js";
export { FileStore } from "./stores/file.js";
export { type ItlsSocket, toDuplex } from "./transports/tcp/to-duplex.js";
export type { UdpPortOptions } from "./transports/udp/server.js";
export type { WebTransportCertificate } from "./transports/webtransport/certificate.js";
export type { WebTransportPortOptions } from "./transports/webtransport/server.js";

// With any of these, the program has chosen how its WebSocket finds the host.
const OWN_ROUTE_OPTIONS = ["agent", "createConnection", "lookup", "family", "autoSelectFamily"];

const node: Platform = {
  adopt,
  aead: fastestAead,
  newThreads: (most, onFailure) => new ThreadPool(most, onFailure),
  newStore: () => new MemoryStore(),
  nextTurn: () => new Promise((resolve) => webGlobal("setImmediate")(resolve)),
  // Where Node has it, getCACertificates also knows of NODE_EXTRA_CA_CERTS.
  defaultRoots: () =>
    (tls as { getCACertificates?(): string[] }).getCACertificates?.() ?? tls.rootCertificates,
  addressMatcher,
  descriptors,
  countStream,
  dial(url, options) {
    if (url.protocol === "ws:" || url.protocol === "wss:") {
      const { webSocket = {}, signal } = options;
      return hasHostName(url) && !OWN_ROUTE_OPTIONS.some((name) => name in webSocket)
        ? dialEitherFamily(url, signal, (lookup) =>
            dialNodeWebSocket(url, { ...options, webSocket: { ...webSocket, lookup } }),
          )
        : dialNodeWebSocket(url, options);
    }
    if (url.protocol === "https:") {
      return dialNodeWebTransport(url, options);
    }
    if (url.protocol === "udp:") {
      return dialUdp(url, options);
    }
    if (url.protocol === "tcp:") {
      return hasHostName(url) && url.port !== ""
        ? dialEitherFamily(url, options.signal, (lookup) => dialTcp(url, options, lookup))
        : dialTcp(url, options);
    }
    throw new ItlsError(
      "unsupported",
      `A gateway's URL starts with ws://, wss://, https://, tcp:// or udp://, not ${url.protocol}`,
    );
  },
};

const background: Platform = {
  ...node,
  dial: (url, options) => node.dial(url, { ...options, background: true }),
};

export const connect: api.Connect = /* @__PURE__ */ api.connectFor(node);
export const createClient: api.CreateClient = /* @__PURE__ */ api.createClientFor(node);
export const createGateway: api.CreateGateway = /* @__PURE__ */ api.createGatewayFor(node);
export const createWebSocketClass: api.CreateWebSocketClass = /* @__PURE__ */ api.createWebSocketClassFor(
  node,
);
export const toWebSocket: api.ToWebSocket = /* @__PURE__ */ api.toWebSocketFor(node);
export const enrol: api.Enrol = /* @__PURE__ */ api.enrolFor(connect);
export const renew: api.Renew = /* @__PURE__ */ api.renewFor(connect);
export const createRenewer: api.CreateRenewer = /* @__PURE__ */ api.createRenewerFor(
  connect,
  /* @__PURE__ */ api.connectFor(background),
);

/** Starts a gateway on any of WebSocket, WebTransport, TCP and UDP (docs/gateway.md). */
export function listen<Context = unknown>(
  options: ListenOptions<Context>,
  handler: Handler<Context>,
): Promise<ListeningGateway<Context>> {
  return ListeningGateway.open(node, options, handler);
}
