import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Server as HttpsServer } from "node:https";
import type { Duplex } from "node:stream";
import { Server as TlsServer } from "node:tls";
import type { WebSocketLike } from "../../connection/carrier.js";
import { ItlsError, invalidArgument } from "../../errors.js";
import { ignore } from "../../util/async.js";
import { addressResolver, type TrustProxy } from "../addresses.js";
import { countSocket, countStream } from "../descriptors.js";
import { type PendingLimits, PendingSockets } from "../pending-sockets.js";
import { type Accept, type Port, startListening, stopListening, urlOfServer } from "../port.js";
import { type RequestOptions, requestRules } from "../request-rules.js";
import { SUBPROTOCOL, WebSocketCarrier } from "./carrier.js";
import { answerPing, UnprovedBudget } from "./guards.js";
import { loadWs, socketOptions } from "./node.js";

export interface WebSocketPortOptions extends RequestOptions {
  /**
   * Serves WebSocket on this server, in place of `port`. Its other upgrades are left alone. Pass an HTTPS server
   * for `wss:`.
   */
  httpServer?: Server | HttpsServer | undefined;
  /** The proxies whose X-Forwarded-For header is believed. Default: none. */
  trustProxy?: TrustProxy | undefined;
}

export interface WebSocketLimits extends PendingLimits {
  readonly maxMessageSize: number;
}

/** Each gateway's upgrade listener, and which requests are on its path. */
const gateways = /* @__PURE__ */ new WeakMap<object, (request: IncomingMessage) => boolean>();

function offersItls({ headers }: IncomingMessage): boolean {
  return (headers["sec-websocket-protocol"] ?? "").split(",").some((name) => name.trim() === SUBPROTOCOL);
}

const STATUS_CODES = { 400: "Bad Request", 403: "Forbidden", 404: "Not Found" };

function refuse(socket: Duplex, status: keyof typeof STATUS_CODES): void {
  socket.end(
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`,
    () => socket.destroy(),
  );
}

/** Takes the iTLS upgrades of one HTTP server. Returns the path, and a function that stops it. */
async function attach(
  server: Server | HttpsServer,
  options: WebSocketPortOptions,
  limits: WebSocketLimits,
  accept: Accept,
  onUpgraded: (socket: Duplex) => void = ignore,
): Promise<{ path: string | undefined; detach(): Promise<void> }> {
  const { WebSocketServer } = await loadWs();
  const rules = requestRules(options);
  const addressOf = addressResolver(options.trustProxy);
  const unproved = new UnprovedBudget();
  const sockets = new WebSocketServer({
    ...socketOptions(limits.maxMessageSize),
    noServer: true,
    handleProtocols: () => SUBPROTOCOL,
  });

  const isOnPath = (request: IncomingMessage): boolean => rules.isOnPath(request.url);
  const onUpgrade = (request: IncomingMessage, socket: Duplex, head: Buffer): void => {
    const { origin, "x-forwarded-for": forwardedFor } = request.headers;
    // Node has taken its own error listener off, and a reset would end the process.
    socket.on("error", ignore);
    const listeners = server.listeners("upgrade");
    const taker = offersItls(request)
      ? listeners.find((listener) => gateways.get(listener)?.(request))
      : undefined;
    if (taker !== onUpgrade) {
      // Node leaves an upgrade to its listeners, so if all are gateways and none takes it, it would hang.
      if (
        taker === undefined &&
        listeners[0] === onUpgrade &&
        listeners.every((listener) => gateways.has(listener))
      ) {
        refuse(socket, isOnPath(request) ? 400 : 404);
      }
    } else if (!rules.allowsOrigin(origin)) {
      refuse(socket, 403);
    } else {
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        const address = addressOf(request.socket.remoteAddress, forwardedFor);
        request.socket.setKeepAlive(true, 60_000);
        onUpgraded(socket);
        webSocket.on("ping", answerPing);
        const accepted = accept(webSocket as WebSocketLike, address);
        unproved.watch(request.socket, accepted);
        WebSocketCarrier.countPartialMessages(webSocket, request.socket);
        // A borrowed server's sockets are counted from here on. Those of its other requests are its owner's.
        countStream(socket, accepted);
        // `ws` keeps a socket's error to itself, and the gateway should hear why a handshake was cut.
        const passOn = (error: Error): unknown =>
          error instanceof ItlsError && webSocket.emit("error", error);
        socket.on("error", passOn);
        accepted.then(() => socket.off("error", passOn));
      });
    }
  };
  gateways.set(onUpgrade, isOnPath);
  server.on("upgrade", onUpgrade);
  return {
    path: rules.path,
    detach() {
      server.off("upgrade", onUpgrade);
      return new Promise((resolve) => sockets.close(() => resolve()));
    },
  };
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
  const { path, detach } = await attach(server, options, limits, accept);
  return {
    get url() {
      return urlOfServer(server instanceof TlsServer ? "wss" : "ws", server, path);
    },
    close: detach,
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
  const { path, detach } = await attach(server, options, limits, accept, (socket) =>
    stopPending.call(socket),
  );
  await startListening(server, host, port);
  return {
    url: urlOfServer("ws", server, path),
    async close() {
      const stopped = Promise.all([stopListening(server), detach()]);
      server.closeAllConnections();
      await stopped;
    },
  };
}
