import type { ReceiveOptions } from "../delivery/inbox.js";
import type { CloseOptions } from "../endpoint/control.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import type { Message } from "../endpoint/message.js";
import { ItlsError } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import type { Data } from "../options/payload.js";
import { handled } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import type { CarrierName } from "./carrier.js";
import type { CloseInfo, ConnectionDriver } from "./driver.js";

function checkReliable(driver: ConnectionDriver): void {
  if (!driver.isReliable) {
    throw new ItlsError(
      "unsupported",
      "A datagram connection is no byte stream: its messages may be lost or overtaken. Use send and receive, or " +
        "connect without datagrams.",
    );
  }
}

function readableOf(driver: ConnectionDriver): ReadableStream<Bytes> {
  checkReliable(driver);
  const messages = driver.inbox.iterate();
  return new ReadableStream(
    {
      async pull(controller) {
        const { value } = await messages.next();
        if (value === undefined) {
          controller.close();
        } else {
          controller.enqueue(value.bytes);
        }
      },
      cancel() {
        handled(messages.return());
        driver.closeAndStopReading();
      },
    },
    { highWaterMark: 0 },
  );
}

function writableOf(driver: ConnectionDriver): WritableStream<Data> {
  checkReliable(driver);
  driver.hasWriter = true;
  return new WritableStream({
    write: (chunk) => driver.send(chunk),
    close: () => driver.halfClose(),
    abort: (cause) => driver.abort(new ItlsError("aborted", "The writable stream was aborted.", { cause })),
  });
}

/**
 * An authenticated channel to one peer. None of its promises ends the process when it is rejected with nobody
 * waiting, so await the ones whose outcome matters.
 */
export class Connection<Context = unknown> {
  readonly peer: Peer;
  readonly handshake: HandshakeInfo;
  /** With a protocol, or a peer that has no name, the connection is a byte stream and keeps no boundaries. */
  readonly alpn: string | undefined;
  /** On a gateway, what `authorize` returned. */
  readonly context: Context;
  /** On a gateway, the client's network address, if known. */
  readonly remoteAddress: string | undefined;
  /** What it runs on. */
  readonly carrier: CarrierName;
  /** False on datagrams, where a message may be lost or overtaken, but never comes twice. */
  readonly reliable: boolean;
  readonly #driver: ConnectionDriver;
  #readable: ReadableStream<Bytes> | undefined;
  #writable: WritableStream<Data> | undefined;

  /** @internal */
  constructor(driver: ConnectionDriver, context: Context, remoteAddress?: string) {
    this.#driver = driver;
    this.peer = driver.endpoint.peer as Peer;
    this.handshake = driver.endpoint.handshake as HandshakeInfo;
    this.alpn = driver.endpoint.alpn;
    this.context = context;
    this.remoteAddress = remoteAddress;
    this.carrier = driver.carrierName;
    this.reliable = driver.isReliable;
  }

  /** @internal */
  static endpointOf(connection: Connection): ConnectionDriver["endpoint"] {
    return connection.#driver.endpoint;
  }

  /** Resolves on a client when the gateway has accepted it, and on a gateway when the handshake is complete. */
  get confirmed(): Promise<void> {
    return this.#driver.confirmed.promise;
  }

  /** Resolves at the end, however it comes. Never rejects. */
  get closed(): Promise<CloseInfo> {
    return this.#driver.closed.promise;
  }

  /** False once this side has closed, or the connection has failed. */
  get canSend(): boolean {
    return this.#driver.endpoint.canSend;
  }

  /** The most bytes that `send` takes. On datagrams, what fits in one. */
  get maxMessageSize(): number {
    return this.#driver.endpoint.maxMessageSize;
  }

  /** The incoming bytes. Ends at the peer's close; cancelling it closes the connection. */
  get readable(): ReadableStream<Bytes> {
    this.#readable ??= readableOf(this.#driver);
    return this.#readable;
  }

  /** Closing it ends this direction only. */
  get writable(): WritableStream<Data> {
    this.#writable ??= writableOf(this.#driver);
    return this.#writable;
  }

  /** Resolves when the carrier has taken the message, which is no receipt. The buffer may be reused at once. */
  send(data: Data): Promise<void> {
    return this.#driver.send(data);
  }

  /** Rejects with `closed` after a close. Messages that came before the peer's close or an error come first. */
  receive(options?: ReceiveOptions): Promise<Message> {
    return this.#driver.inbox.receive(options);
  }

  /** Ends at a close and throws at an error. Leaving the loop early does not close the connection. */
  [Symbol.asyncIterator](): AsyncGenerator<Message, void> {
    return this.#driver.inbox.iterate();
  }

  /**
   * Resolves after the peer's close_notify, with tickets saved, and rejects if the connection fails first.
   * Messages that nobody is reading are dropped.
   */
  close(options?: CloseOptions): Promise<void> {
    try {
      return this.#driver.closeAndStopReading(options);
    } catch (error) {
      return handled(Promise.reject(error));
    }
  }

  /** Ends the connection at once. The peer sees an error. */
  abort(): void {
    this.#driver.abort();
  }

  /** Replaces the keys of both directions now. They are also replaced by themselves, well before they wear. */
  updateKeys(): void {
    this.#driver.endpoint.updateKeys();
    this.#driver.run();
  }

  /** Secret bytes that both ends get alike (RFC 8446, section 7.5). */
  exportKeyingMaterial(length: number, label: string, context?: ArrayBuffer | ArrayBufferView): Bytes {
    return this.#driver.endpoint.exportKeyingMaterial(length, label, context);
  }
}
