// iTLS records as binary messages on a WebSocket (protocol section 8): the platform's, or one from `ws`.

import {
  type Carrier,
  type CarrierSink,
  CLOSED,
  CONNECTING,
  OPEN,
  type WebSocketLike,
} from "../../connection/carrier.js";
import { asItlsError, describe, ItlsError, retryable } from "../../errors.js";
import { type Bytes, viewOf } from "../../util/bytes.js";
import { Timer } from "../../util/timer.js";
import { shownUrl } from "../url.js";

export const SUBPROTOCOL = "itls.v1";

/** What `ws` has beyond the standard. */
interface NodeWebSocket extends WebSocketLike {
  readonly isPaused: boolean;
  send(data: Bytes, written?: () => void): void;
  on(event: "message" | "error" | "close", listener: (value: unknown, isBinary?: boolean) => void): void;
  pause(): void;
  resume(): void;
  terminate(): void;
}

const HIGH_WATER = 256 * 1024;
const SMALL_WRITE = 4096;
// The platform's WebSocket has no event for a buffer that has drained.
const POLL_MS = 4;
const MAX_POLL_MS = 100;

function didNotOpen(cause: unknown): ItlsError {
  return retryable("connect-failed", "The WebSocket did not open.", cause);
}

const carriers = /* @__PURE__ */ new WeakMap<object, WebSocketCarrier>();
const carrierOf = (socket: object): WebSocketCarrier => carriers.get(socket) as WebSocketCarrier;

export class WebSocketCarrier implements Carrier {
  // One set for all of a gateway's sockets.
  static readonly #nodeListeners = {
    message(this: object, data: unknown, isBinary?: boolean): void {
      carrierOf(this).#onMessage(isBinary === false ? undefined : data);
    },
    data(this: object, { length }: Uint8Array): void {
      const carrier = carrierOf(this);
      carrier.#partialSize += length;
      if (carrier.#partialSize > HIGH_WATER) {
        carrier.#sink.buffering?.(carrier.#partialSize);
      }
    },
    error(this: object, cause: unknown): void {
      carrierOf(this).#onError(cause);
    },
    close(this: object): void {
      carrierOf(this).#onClose();
    },
  };

  readonly name = "websocket";
  declare socket: Carrier["socket"];
  readonly #socket: WebSocketLike;
  readonly #node: NodeWebSocket | undefined;
  readonly #explainFailureToOpen: (cause: unknown) => ItlsError;
  #poll: Timer | undefined;
  #sink!: CarrierSink;
  #blocked = false;
  #partialSize = 0;
  #hasOpened = false;
  #cause: unknown;

  constructor(socket: WebSocketLike, explainFailureToOpen = didNotOpen) {
    this.#socket = socket;
    // Bun's sockets have `terminate` too, but not the rest.
    this.#node = "isPaused" in socket ? (socket as NodeWebSocket) : undefined;
    this.#explainFailureToOpen = explainFailureToOpen;
  }

  get writable(): boolean {
    return this.#socket.readyState === OPEN && !this.#blocked;
  }

  get allocate(): Carrier["allocate"] {
    // Named through globalThis, or a page's bundler would add a likeness of it.
    return this.#node && globalThis.Buffer.allocUnsafe;
  }

  start(sink: CarrierSink): void {
    const socket = this.#socket;
    this.#sink = sink;
    this.#hasOpened = socket.readyState !== CONNECTING;
    if (!this.#hasOpened) {
      socket.addEventListener("open", () => this.#onOpen());
    }
    if (this.#node === undefined) {
      socket.binaryType = "arraybuffer";
      socket.addEventListener("message", (event) => this.#onMessage((event as MessageEvent).data));
      socket.addEventListener("error", (event) => this.#onError((event as ErrorEvent).error));
      socket.addEventListener("close", () => this.#onClose());
    } else {
      // Its addEventListener would wrap each listener, and make an event for each message.
      socket.binaryType = "nodebuffer";
      carriers.set(this.#node, this);
      this.#node.on("message", WebSocketCarrier.#nodeListeners.message);
      this.#node.on("error", WebSocketCarrier.#nodeListeners.error);
      this.#node.on("close", WebSocketCarrier.#nodeListeners.close);
    }
    if (socket.readyState === CLOSED) {
      queueMicrotask(() => this.#sink.gone());
    }
  }

  #onOpen(): void {
    this.#hasOpened = true;
    this.#sink.drain();
  }

  #onError(cause: unknown): void {
    this.#cause ??= cause;
  }

  #onClose(): void {
    const cause = this.#cause;
    this.#poll?.clear();
    const loss =
      cause === undefined ? undefined : asItlsError(cause, "connection-lost", "The WebSocket failed");
    this.#sink.gone(this.#hasOpened ? loss : this.#explainFailureToOpen(cause));
  }

  /** `ws` passes a message on only when it is whole, so until then its bytes are counted at the TCP socket. */
  static countPartialMessages(
    webSocket: object,
    socket: { on(event: "data", listener: (data: Uint8Array) => void): unknown },
  ): void {
    const carrier = carriers.get(webSocket);
    if (carrier !== undefined) {
      carriers.set(socket, carrier);
      socket.on("data", WebSocketCarrier.#nodeListeners.data);
    }
  }

  /** Says why a socket is about to be cut. Its client may have sent no whole message, and must not pass for a probe. */
  static noteExcess(webSocket: object, size: number): void {
    const carrier = carriers.get(webSocket);
    if (carrier !== undefined) {
      carrier.#onError(
        retryable("connection-lost", `The client sent ${size} bytes before it had proved who it is.`),
      );
      carrier.#sink.buffering?.(size);
    }
  }

  #onMessage(data: unknown): void {
    const bytes = data instanceof Uint8Array ? data : viewOf(data);
    this.#partialSize = 0;
    if (bytes !== undefined) {
      this.#sink.data(bytes);
      return;
    }
    this.#sink.gone(
      retryable("not-itls", "The peer sent WebSocket text, which iTLS never does. Check the URL."),
    );
    this.abort();
  }

  write(bytes: Bytes): void {
    if (this.#node === undefined) {
      this.#socket.send(bytes);
    } else {
      // A callback costs a tick, and a small write into an empty buffer cannot block.
      const mayBlock = this.#socket.bufferedAmount > 0 || bytes.length > SMALL_WRITE;
      this.#node.send(bytes, mayBlock ? () => this.#checkDrained(0) : undefined);
    }
    this.#blocked = this.#socket.bufferedAmount >= HIGH_WATER;
    if (this.#blocked && this.#node === undefined) {
      this.#poll ??= new Timer("foreground");
      this.#poll.set(POLL_MS, () => this.#checkDrained(POLL_MS));
    }
  }

  #checkDrained(waitedMs: number): void {
    if (!this.#blocked || this.#socket.readyState !== OPEN) {
      return;
    }
    if (this.#socket.bufferedAmount < HIGH_WATER) {
      this.#blocked = false;
      this.#sink.drain();
    } else if (this.#node === undefined) {
      const nextMs = Math.min(2 * waitedMs, MAX_POLL_MS);
      this.#poll?.set(nextMs, () => this.#checkDrained(nextMs));
    }
  }

  pause(): void {
    this.#node?.pause();
  }

  resume(): void {
    this.#node?.resume();
  }

  close(): void {
    this.#socket.close(1000);
  }

  abort(): void {
    this.#poll?.clear();
    if (this.#node === undefined) {
      this.#socket.close();
    } else {
      this.#node.terminate();
    }
  }
}

/** With the platform's WebSocket, which never says why it failed. */
export function dialPlatformWebSocket(url: URL): Carrier {
  let socket: WebSocket;
  try {
    socket = new WebSocket(url, SUBPROTOCOL);
  } catch (cause) {
    const hint = "A page served over HTTPS needs a wss: URL.";
    throw new ItlsError("unsupported", `No WebSocket to ${shownUrl(url)}: ${describe(cause)} ${hint}`, {
      cause,
    });
  }
  // Chromium closes the socket at once, before any packet is sent, if the page may not open it.
  if (socket.readyState === CLOSED) {
    throw new ItlsError(
      "connect-failed",
      `The browser did not let this page open a WebSocket to ${shownUrl(url)}. Check connect-src in the page's ` +
        "Content-Security-Policy, and that a page served over HTTPS uses wss:.",
    );
  }
  return new WebSocketCarrier(socket, () =>
    retryable(
      "connect-failed",
      `No WebSocket opened to ${shownUrl(url)}: it is unreachable, is no iTLS gateway, or does not allow this ` +
        "page's origin. The browser's console says which.",
    ),
  );
}
