// From an HTTP request that asks for an upgrade to a gateway's `accept`.
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import type { WebSocketLike } from "../../connection/carrier.js";
import { ItlsError } from "../../errors.js";
import { ignore } from "../../util/async.js";
import { Counter } from "../../util/counter.js";
import { addressResolver, type TrustProxy } from "../addresses.js";
import { countStream } from "../descriptors.js";
import type { Accept } from "../port.js";
import { type RequestOptions, requestRules } from "../request-rules.js";
import { SUBPROTOCOL, WebSocketCarrier } from "./carrier.js";
import { answerPing, UnprovedBudget } from "./guards.js";
import { loadWs, socketOptions } from "./node.js";

export interface UpgradeOptions extends RequestOptions {
  /** The proxies whose X-Forwarded-For header is believed. Default: none. */
  trustProxy?: TrustProxy | undefined;
}

/** One gateway's share of an HTTP server. */
export interface UpgradeRoute {
  readonly path: string | undefined;
  isOnPath(request: IncomingMessage): boolean;
  /** For a request on its path that offers iTLS. */
  take(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** Resolves when all its sockets have closed. */
  close(): Promise<void>;
}

export function offersItls({ headers }: IncomingMessage): boolean {
  return (headers["sec-websocket-protocol"] ?? "").split(",").some((name) => name.trim() === SUBPROTOCOL);
}

const STATUS_CODES = { 400: "Bad Request", 403: "Forbidden", 404: "Not Found" };

export function refuse(socket: Duplex, status: keyof typeof STATUS_CODES): void {
  // Node has taken its own error listener off, and a reset would end the process.
  socket.on("error", ignore);
  socket.end(
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`,
    () => socket.destroy(),
  );
}

export async function upgradeRoute(
  options: UpgradeOptions,
  maxMessageSize: number,
  accept: Accept,
  onUpgraded: (socket: Duplex) => void = ignore,
): Promise<UpgradeRoute> {
  const { WebSocketServer } = await loadWs();
  const rules = requestRules(options);
  const addressOf = addressResolver(options.trustProxy);
  const unproved = new UnprovedBudget();
  const sockets = new WebSocketServer({
    ...socketOptions(maxMessageSize),
    noServer: true,
    clientTracking: false,
    handleProtocols: () => SUBPROTOCOL,
  });

  // One listener serves all sockets, where the tracking of `ws` makes one for each.
  const open = new Counter();
  const onClose = (): void => open.decrement();

  function take(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const { origin, "x-forwarded-for": forwardedFor } = request.headers;
    if (!rules.allowsOrigin(origin)) {
      refuse(socket, 403);
      return;
    }
    sockets.handleUpgrade(request, socket.off("error", ignore).on("error", ignore), head, (webSocket) => {
      const address = addressOf(request.socket.remoteAddress, forwardedFor);
      request.socket.setKeepAlive(true, 60_000);
      onUpgraded(socket);
      open.increment();
      webSocket.on("close", onClose).on("ping", answerPing);
      const accepted = accept(webSocket as WebSocketLike, address);
      unproved.watch(request.socket, accepted, (size) => WebSocketCarrier.noteExcess(webSocket, size));
      // A borrowed server's sockets are counted from here on. Those of its other requests are its owner's.
      countStream(socket, accepted);
      // `ws` keeps a socket's error to itself, and the gateway should hear why a handshake was cut.
      const passOn = (error: Error): unknown => error instanceof ItlsError && webSocket.emit("error", error);
      // A third listener for one event would leave each socket with an array that has room for twenty.
      socket.off("error", ignore).on("error", passOn);
      accepted.then(() => WebSocketCarrier.countPartialMessages(webSocket, socket.off("error", passOn)));
    });
  }

  return {
    path: rules.path,
    isOnPath: (request) => rules.isOnPath(request.url),
    take,
    close() {
      sockets.close();
      return open.whenZero();
    },
  };
}
