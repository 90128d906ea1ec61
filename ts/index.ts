// The entry point for browsers and workers.
import {
  type Connect,
  type CreateClient,
  type CreateGateway,
  connectFor,
  createClientFor,
  createGatewayFor,
} from "./api.js";
import type { Platform } from "./connection/carrier.js";
import { ItlsError } from "./errors.js";
import { type Enrol, enrolFor } from "./lifecycle/enrol.js";
import { type Renew, renewFor } from "./lifecycle/renew.js";
import { type CreateRenewer, createRenewerFor } from "./lifecycle/renewer.js";
import { MemoryStore } from "./stores/memory.js";
import { adopt } from "./transports/adopt.js";
import { dialPlatformWebSocket } from "./transports/websocket.js";
import { dialPlatformWebTransport } from "./transports/webtransport.js";

export * from "./common.js";

const web: Platform = {
  adopt,
  newStore: () => new MemoryStore(),
  nextTurn: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(undefined);
    }),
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

export const connect: Connect = /* @__PURE__ */ connectFor(web);
export const createClient: CreateClient = /* @__PURE__ */ createClientFor(web);
export const createGateway: CreateGateway = /* @__PURE__ */ createGatewayFor(web);
export const enrol: Enrol = /* @__PURE__ */ enrolFor(connect);
export const renew: Renew = /* @__PURE__ */ renewFor(connect);
export const createRenewer: CreateRenewer = /* @__PURE__ */ createRenewerFor(connect);
