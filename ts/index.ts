// The entry point for browsers and workers.

import * as api from "./api.js";
import type { Platform } from "./connection/carrier.js";
import { ItlsError } from "./errors.js";
import { MemoryStore } from "./stores/memory.js";
import { adopt } from "./transports/adopt.js";
import { dialPlatformWebSocket } from "./transports/websocket/carrier.js";
import { dialPlatformWebTransport } from "./transports/webtransport/carrier.js";
import { webGlobal } from "./util/globals.js";

export * from "./common.js";

const web: Platform = {
  adopt,
  newStore: () => new MemoryStore(),
  nextTurn: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new (webGlobal("MessageChannel"))();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(undefined);
    }),
  onWake(listener) {
    const stop = new AbortController();
    const { signal } = stop;
    // A worker has no document, and a runtime that is no browser may have neither.
    globalThis.addEventListener?.("online", () => listener("online"), { signal });
    globalThis.document?.addEventListener("visibilitychange", () => document.hidden || listener("visible"), {
      signal,
    });
    return () => stop.abort();
  },
  dial(url, options) {
    if (url.protocol === "https:") {
      return dialPlatformWebTransport(url, options);
    }
    if (url.protocol !== "ws:" && url.protocol !== "wss:") {
      throw new ItlsError(
        "unsupported",
        `A browser reaches a gateway at a ws:, wss: or https: URL, not ${url.protocol}`,
      );
    }
    return dialPlatformWebSocket(url);
  },
};

export const connect: api.Connect = /* @__PURE__ */ api.connectFor(web);
export const createClient: api.CreateClient = /* @__PURE__ */ api.createClientFor(web);
export const createGateway: api.CreateGateway = /* @__PURE__ */ api.createGatewayFor(web);
export const createWebSocketClass: api.CreateWebSocketClass = /* @__PURE__ */ api.createWebSocketClassFor(
  web,
);
export const toWebSocket: api.ToWebSocket = /* @__PURE__ */ api.toWebSocketFor(web);
export const enrol: api.Enrol = /* @__PURE__ */ api.enrolFor(connect);
export const renew: api.Renew = /* @__PURE__ */ api.renewFor(connect);
export const createRenewer: api.CreateRenewer = /* @__PURE__ */ api.createRenewerFor(connect);
