import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Server as HttpsServer } from "node:https";
import type { Duplex } from "node:stream";
import { Server as TlsServer } from "node:tls";
import { invalidArgument } from "../../errors.js";
import { countSocket } from "../descriptors.js";
import { type PendingLimits, PendingSockets } from "../pending-sockets.js";
import { type Accept, type Port, startListening, urlOfServer } from "../port.js";
import { SUBPROTOCOL } from "./carrier.js";
import { addRoute } from "./lent-server.js";
import { offersItls, refuse, type UpgradeOptions, upgradeRoute } from "./upgrade.js";

export interface WebSocketPortOptions extends UpgradeOptions {
  /**
   * Serves WebSocket on this server, in place of `port`. It goes on serving all that it served before. Pass an
   * HTTPS server for `wss:`.
   */
  httpServer?: Server | HttpsServer | undefined;
}

export interface WebSocketLimits extends PendingLimits {
  readonly maxMessageSize: number;
}

export async function borrowHttpServer(
  server: Server | HttpsServer,
  options: WebSocketPortOptions,
  limits: WebSocketLimits,
  accept: Accept,
): Promise<Port> {
  if (typeof server.address !== "function" || typeof server.listenerCount !== "function") {
    throw invalidArgument(
      "httpServer takes a server from node:http or node:https, such as app.listen() returns.",
    );
  }
  const route = await upgradeRoute(options, limits.maxMessageSize, accept);
  const removeRoute = addRoute(server, route);
  return {
    get url() {
      return urlOfServer(server instanceof TlsServer ? "wss" : "ws", server, route.path);
    },
    close() {
      removeRoute();
      return route.close();
    },
  };
}

/** For a request that asks for no upgrade, on a gateway's own port. */
function answerRequest(
  { url = "" }: IncomingMessage,
  response: ServerResponse,
  whyNotReady: () => string | undefined,
): void {
  const [path] = url.split("?");
  const headers = { Connection: "close", "Content-Type": "text/plain", "Cache-Control": "no-store" };
  if (path === "/healthz" || path === "/readyz") {
    const problem = path === "/readyz" ? whyNotReady() : undefined;
    response.writeHead(problem === undefined ? 200 : 503, headers).end(`${problem ?? "ok"}\n`);
  } else {
    response.writeHead(426, { ...headers, Upgrade: "websocket" });
    response.end(`This is an iTLS gateway. Connect with a WebSocket and the subprotocol ${SUBPROTOCOL}.\n`);
  }
}

export async function listenWebSocket(
  host: string,
  port: number,
  options: WebSocketPortOptions,
  limits: WebSocketLimits,
  accept: Accept,
  whyNotReady: () => string | undefined,
): Promise<Port> {
  // Imported late, because on Node 26 it takes longer than all the rest of the package.
  const { createServer } = await import("node:http");
  const server = createServer((request, response) => answerRequest(request, response, whyNotReady));
  const pending = new PendingSockets<Duplex>(limits, (socket) => socket.destroy());
  function stopPending(this: Duplex): void {
    pending.delete(this.off("close", stopPending));
  }
  server.on("connection", (socket) => {
    countSocket(socket);
    pending.add(socket.on("close", stopPending));
  });
  const route = await upgradeRoute(options, limits.maxMessageSize, accept, (socket) =>
    stopPending.call(socket),
  );
  server.on("upgrade", (request, socket, head) => {
    if (!route.isOnPath(request)) {
      refuse(socket, 404);
    } else if (offersItls(request)) {
      route.take(request, socket, head);
    } else {
      refuse(socket, 400);
    }
  });
  await startListening(server, host, port);
  return {
    url: urlOfServer("ws", server, route.path),
    close() {
      // Only upgraded sockets outlast these two. Bun 1.3 may never report the server's own close.
      server.close();
      server.closeAllConnections();
      return route.close();
    },
  };
}
