// The platform's WebSocket interface on an iTLS connection, for libraries that take a WebSocket or its class.
import type { Message } from "../delivery/message.js";
import { type CloseOptions, encodeClose } from "../endpoint/control.js";
import { asItlsError, ItlsError } from "../errors.js";
import type { Data } from "../options/payload.js";
import { ignore, throwIfAborted } from "../util/async.js";
import { toUtf8, viewOf } from "../util/bytes.js";
import { CLOSED, CLOSING, CONNECTING, OPEN } from "./carrier.js";
import { Connection } from "./connection.js";
import type { CloseInfo } from "./driver.js";

// RFC 6455, section 7.4.1.
const NO_STATUS = 1005;
const ABNORMAL_CLOSURE = 1006;

const LONE_SURROGATES = /\p{Surrogate}/gu;

type EventType = "open" | "message" | "error" | "close";
type Handler = ((event: Event) => unknown) | null;

/** Node 20 has neither a CloseEvent nor an ErrorEvent. Libraries copy an event with `new event.constructor(type, event)`. */
class DetailedEvent extends Event {
  constructor(type: string, details: Record<string, unknown>) {
    super(type);
    for (const name of type === "close" ? ["code", "reason", "wasClean"] : ["error", "message"]) {
      Object.assign(this, { [name]: details[name] });
    }
  }
}

export interface WebSocketSource {
  readonly url: string;
  readonly protocol: string;
  /** One that is open already, or a function that opens one. */
  readonly connection: Connection | ((signal: AbortSignal) => Promise<Connection>);
  nextTurn(): Promise<void>;
}

export class ItlsWebSocket extends EventTarget {
  static readonly CONNECTING = CONNECTING;
  static readonly OPEN = OPEN;
  static readonly CLOSING = CLOSING;
  static readonly CLOSED = CLOSED;
  readonly CONNECTING = CONNECTING;
  readonly OPEN = OPEN;
  readonly CLOSING = CLOSING;
  readonly CLOSED = CLOSED;
  readonly url: string;
  readonly extensions = "";
  binaryType = "blob";
  readonly #source: WebSocketSource;
  readonly #handlers = new Map<EventType, Handler>();
  /** Stops the attempt to connect, and later the reading. */
  readonly #stop = new AbortController();
  #readyState = CONNECTING;
  #connection: Connection | undefined;
  #bufferedAmount = 0;
  /** While a Blob is being read, the end of the calls that wait behind it. */
  #queue: Promise<void> | undefined;
  #closeOptions: CloseOptions | undefined;
  #failure: ItlsError | undefined;

  constructor(source: WebSocketSource) {
    super();
    this.#source = source;
    this.url = source.url;
    this.#run().then((info) => this.#finish(info));
  }

  get readyState(): number {
    return this.#readyState;
  }

  get bufferedAmount(): number {
    return this.#bufferedAmount;
  }

  get protocol(): string {
    return this.#connection === undefined ? "" : (this.#connection.alpn ?? this.#source.protocol);
  }

  get onopen(): Handler {
    return this.#handlers.get("open") ?? null;
  }

  set onopen(handler: Handler) {
    this.#setHandler("open", handler);
  }

  get onmessage(): Handler {
    return this.#handlers.get("message") ?? null;
  }

  set onmessage(handler: Handler) {
    this.#setHandler("message", handler);
  }

  get onerror(): Handler {
    return this.#handlers.get("error") ?? null;
  }

  set onerror(handler: Handler) {
    this.#setHandler("error", handler);
  }

  get onclose(): Handler {
    return this.#handlers.get("close") ?? null;
  }

  set onclose(handler: Handler) {
    this.#setHandler("close", handler);
  }

  send(data: unknown): void {
    if (this.#readyState === CONNECTING) {
      throw new DOMException("The WebSocket is still connecting.", "InvalidStateError");
    }
    const payload =
      data instanceof Blob ? data : (viewOf(data) ?? String(data).replace(LONE_SURROGATES, "\uFFFD"));
    const size =
      payload instanceof Blob
        ? payload.size
        : (typeof payload === "string" ? toUtf8(payload, "") : payload).length;
    this.#bufferedAmount += size;
    if (this.#readyState !== OPEN) {
      return;
    }
    if (payload instanceof Blob) {
      this.#enqueue(async () => this.#transmit(await payload.arrayBuffer(), size));
    } else if (this.#queue === undefined) {
      this.#transmit(payload, size);
    } else {
      const copy = payload.slice();
      this.#enqueue(() => this.#transmit(copy, size));
    }
  }

  close(code?: number, reason?: string): void {
    const options = { code, reason: reason || undefined };
    encodeClose(options);
    if (this.#readyState >= CLOSING) {
      return;
    }
    this.#readyState = CLOSING;
    this.#closeOptions = options;
    this.#stop.abort(new ItlsError("aborted", "The WebSocket was closed before it had opened."));
    this.#enqueue(() => void this.#connection?.close(options));
  }

  #setHandler(type: EventType, handler: Handler): void {
    if (!this.#handlers.has(type)) {
      this.addEventListener(type, (event) => this.#handlers.get(type)?.call(this, event));
    }
    this.#handlers.set(type, typeof handler === "function" ? handler : null);
  }

  #enqueue(action: () => unknown): void {
    const queue = Promise.resolve(this.#queue)
      .then(action)
      .catch((cause) => this.#fail(cause))
      .then(() => {
        this.#queue = this.#queue === queue ? undefined : this.#queue;
      });
    this.#queue = queue;
  }

  #transmit(data: Data, size: number): void {
    const connection = this.#connection as Connection;
    try {
      // Checked here, because a rejection would come too late to stop the next message from passing this one.
      Connection.driverOf(connection).endpoint.checkSize(size);
    } catch (cause) {
      this.#fail(cause);
    }
    connection.send(data).then(() => {
      this.#bufferedAmount -= size;
    }, ignore);
  }

  #fail(cause: unknown): void {
    this.#failure ??= asItlsError(cause, "aborted", "A message could not be sent");
    this.#connection?.abort();
  }

  async #run(): Promise<CloseInfo> {
    const { connection: source, nextTurn } = this.#source;
    const { signal } = this.#stop;
    let connection: Connection | undefined;
    try {
      connection = typeof source === "function" ? await source(signal) : source;
      throwIfAborted(signal);
    } catch (cause) {
      connection?.abort();
      await nextTurn();
      return { error: asItlsError(cause, "connect-failed", "The attempt to connect failed") };
    }
    this.#connection = connection;
    this.#readyState = OPEN;
    if (typeof source === "function") {
      this.dispatchEvent(new Event("open"));
    }
    for (;;) {
      // Each event has a task of its own, so code that awaited the last can listen for the next.
      await nextTurn();
      const message = await connection.receive({ signal }).catch(ignore);
      if (!message) {
        return connection.closed;
      }
      this.dispatchEvent(new MessageEvent("message", { data: this.#dataOf(message) }));
    }
  }

  #dataOf({ data, bytes }: Message): string | Blob | ArrayBuffer {
    if (typeof data === "string") {
      return data;
    }
    return this.binaryType === "arraybuffer" ? bytes.slice().buffer : new Blob([bytes]);
  }

  #finish(info: CloseInfo): void {
    const error = this.#failure ?? info.error;
    this.#readyState = CLOSED;
    if (error !== undefined) {
      this.dispatchEvent(new DetailedEvent("error", { error, message: error.message }));
    }
    // A WebSocket's peer echoes the code that it was sent.
    const { code = NO_STATUS, reason = "" } = info.code === undefined ? (this.#closeOptions ?? {}) : info;
    const details = error ? { code: ABNORMAL_CLOSURE, reason: "" } : { code, reason };
    this.dispatchEvent(new DetailedEvent("close", { ...details, wasClean: error === undefined }));
  }
}
