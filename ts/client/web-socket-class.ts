import type { Platform } from "../connection/carrier.js";
import { Connection } from "../connection/connection.js";
import { ItlsWebSocket } from "../connection/web-socket.js";
import { invalidArgument } from "../errors.js";
import { unlessAborted } from "../util/async.js";
import { type ConnectOptions, connectOn, connectSettings } from "./connect.js";

/** The platform's own type, wherever the application's settings declare one. */
export type WebSocketClass = typeof globalThis extends { WebSocket: infer Class }
  ? Class
  : new (
      url: string | URL,
      protocols?: string | string[],
    ) => EventTarget;

export type WebSocketOptions = Omit<ConnectOptions, "signal" | "datagrams">;

function checkOrdered({ reliable }: Connection): void {
  if (!reliable) {
    throw invalidArgument("A WebSocket's messages are reliable and ordered, which datagrams are not.");
  }
}

/** A WebSocket opens only once its server has accepted it. */
async function connectConfirmed(
  platform: Platform,
  url: string,
  options: ConnectOptions & { signal: AbortSignal },
): Promise<Connection> {
  const connection = await connectOn(platform, url, options);
  try {
    checkOrdered(connection);
    await unlessAborted(connection.confirmed, options.signal);
    return connection;
  } catch (error) {
    connection.abort();
    throw error;
  }
}

export function webSocketClassOn(platform: Platform, options: WebSocketOptions): WebSocketClass {
  const own = { ...options };
  connectSettings(platform, own);
  class WebSocket extends ItlsWebSocket {
    constructor(url: string | URL, protocols: string | string[] = []) {
      // Subprotocols are not sent. With one on offer, a gateway that serves this URL is taken to speak it.
      const offered = [protocols ?? []].flat();
      super({
        url: String(url),
        protocol: offered.length === 1 ? String(offered[0]) : "",
        connection: (signal) => connectConfirmed(platform, String(url), { ...own, signal }),
        nextTurn: platform.nextTurn,
      });
    }
  }
  return WebSocket as unknown as WebSocketClass;
}

export function toWebSocketOn(
  { nextTurn }: Platform,
  connection: Connection,
  protocol = "",
): InstanceType<WebSocketClass> {
  if (!(connection instanceof Connection)) {
    throw invalidArgument("toWebSocket takes a connection: a handler's, or that of connect(), awaited.");
  }
  checkOrdered(connection);
  return new ItlsWebSocket({
    url: "",
    protocol,
    connection,
    nextTurn,
  }) as unknown as InstanceType<WebSocketClass>;
}
