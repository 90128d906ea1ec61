import type * as Ws from "ws";
import type { Carrier, DialOptions, WebSocketLike } from "../../connection/carrier.js";
import { describe, type ItlsError, invalidArgument, retryable } from "../../errors.js";
import { shownUrl, unreachable } from "../url.js";
import { SUBPROTOCOL, WebSocketCarrier } from "./carrier.js";
import { answerPing } from "./guards.js";

let ws: Promise<typeof Ws> | undefined;

/** Before 1.4, Bun's node:http cannot carry `ws`. Bun has a likeness of it built in, with fewer events. */
const isOldBun = (): boolean => /^1\.[0-3]\./.test(process.versions.bun ?? "");

/** Loaded at first use, so that a program without WebSocket starts sooner. */
export function loadWs(): Promise<typeof Ws> {
  ws ??= isOldBun() ? Promise.resolve(process.getBuiltinModule("ws") as typeof Ws) : import("ws");
  return ws;
}

/** Another implementation may put a whole message's records into one WebSocket message. */
export function socketOptions(maxMessageSize: number): {
  maxPayload: number;
  perMessageDeflate: false;
  autoPong: false;
} {
  return {
    maxPayload: Math.ceil(maxMessageSize * 1.05) + 2 ** 20,
    perMessageDeflate: false,
    autoPong: false,
  };
}

function explainFailure(url: URL, status: number | undefined, cause: unknown): ItlsError {
  const where = shownUrl(url);
  if (status === 401 || status === 403 || status === 407) {
    return retryable(
      "connect-failed",
      `${where} answered HTTP ${status}. Check its origins, and any proxy's rules.`,
    );
  }
  if (status !== undefined && (status >= 500 || status === 408 || status === 429)) {
    return retryable("connect-failed", `${where} answered HTTP ${status}. The gateway may be down or busy.`);
  }
  if (status !== undefined) {
    const how = status === 101 ? `did not take the subprotocol ${SUBPROTOCOL}` : `answered HTTP ${status}`;
    return retryable(
      "not-itls",
      `${where} is no iTLS gateway: it ${how}. Check the URL and its path.`,
      cause,
    );
  }
  return String((cause as NodeJS.ErrnoException | undefined)?.code).startsWith("HPE_")
    ? retryable("not-itls", `${where} does not speak WebSocket. Check the URL's scheme and port.`, cause)
    : unreachable(url, cause);
}

export async function dialNodeWebSocket(
  url: URL,
  { maxMessageSize, webSocket, background }: DialOptions,
): Promise<Carrier> {
  const { WebSocket } = await loadWs();
  let socket: Ws.WebSocket;
  try {
    socket = new WebSocket(url, SUBPROTOCOL, { ...webSocket, ...socketOptions(maxMessageSize) });
  } catch (cause) {
    throw invalidArgument(`No WebSocket can be made to ${shownUrl(url)}: ${describe(cause)}`);
  }
  let status: number | undefined;
  const carrier = new WebSocketCarrier(socket as WebSocketLike, (cause) =>
    explainFailure(url, status, cause),
  );
  if (isOldBun()) {
    return carrier;
  }
  socket.on("ping", answerPing);
  socket.on("upgrade", (response) => {
    status = response.statusCode;
    carrier.socket = response.socket.setKeepAlive(true, 60_000);
    if (background) {
      response.socket.unref();
    }
  });
  socket.on("unexpected-response", (_request, response) => {
    status = response.statusCode;
    socket.terminate();
  });
  return carrier;
}
