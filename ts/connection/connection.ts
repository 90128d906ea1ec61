import type { CloseOptions } from "../endpoint/control.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import type { Message } from "../endpoint/message.js";
import { ItlsError } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import type { Data } from "../options/payload.js";
import { handled } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import type { CarrierName } from "./carrier.js";
import type { ReceiveOptions } from "./inbox.js";
import type { CloseInfo, Link } from "./link.js";

function checkReliable(link: Link): void {
  if (!link.isReliable) {
    throw new ItlsError(
      "unsupported",
      "A datagram connection is no byte stream: its messages may be lost or overtaken. Use send and receive, or " +
        "connect without datagrams.",
    );
  }
}

function readableOf(link: Link): ReadableStream<Bytes> {
  checkReliable(link);
  const messages = link.inbox.iterate();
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
        link.closeAndStopReading();
      },
    },
    { highWaterMark: 0 },
  );
}

function writableOf(link: Link): WritableStream<Data> {
  checkReliable(link);
  link.hasWriter = true;
  return new WritableStream({
    write: (chunk) => link.send(chunk),
    close: () => link.halfClose(),
    abort: (cause) => link.abort(new ItlsError("aborted", "The writable stream was aborted.", { cause })),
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
  readonly #link: Link;
  #readable: ReadableStream<Bytes> | undefined;
  #writable: WritableStream<Data> | undefined;

  /** @internal */
  constructor(link: Link, context: Context, remoteAddress?: string) {
    this.#link = link;
    this.peer = link.endpoint.peer as Peer;
    this.handshake = link.endpoint.handshake as HandshakeInfo;
    this.alpn = link.endpoint.alpn;
    this.context = context;
    this.remoteAddress = remoteAddress;
    this.carrier = link.carrierName;
    this.reliable = link.isReliable;
  }

  /** @internal */
  static endpointOf(connection: Connection): Link["endpoint"] {
    return connection.#link.endpoint;
  }

  /** Resolves on a client when the gateway has accepted it, and on a gateway when the handshake is complete. */
  get confirmed(): Promise<void> {
    return this.#link.confirmed.promise;
  }

  /** Resolves at the end, however it comes. Never rejects. */
  get closed(): Promise<CloseInfo> {
    return this.#link.closed.promise;
  }

  /** False once this side has closed, or the connection has failed. */
  get canSend(): boolean {
    return this.#link.endpoint.canSend;
  }

  /** The most bytes that `send` takes. On datagrams, what fits in one. */
  get maxMessageSize(): number {
    return this.#link.endpoint.maxMessageSize;
  }

  /** The incoming bytes. Ends at the peer's close; cancelling it closes the connection. */
  get readable(): ReadableStream<Bytes> {
    this.#readable ??= readableOf(this.#link);
    return this.#readable;
  }

  /** Closing it ends this direction only. */
  get writable(): WritableStream<Data> {
    this.#writable ??= writableOf(this.#link);
    return this.#writable;
  }

  /** Resolves when the carrier has taken the message, which is no receipt. The buffer may be reused at once. */
  send(data: Data): Promise<void> {
    return this.#link.send(data);
  }

  /** Rejects with `closed` after a close. Messages that came before the peer's close or an error come first. */
  receive(options?: ReceiveOptions): Promise<Message> {
    return this.#link.inbox.receive(options);
  }

  /** Ends at a close and throws at an error. Leaving the loop early does not close the connection. */
  [Symbol.asyncIterator](): AsyncGenerator<Message, void> {
    return this.#link.inbox.iterate();
  }

  /**
   * Resolves after the peer's close_notify, with tickets saved, and rejects if the connection fails first.
   * Messages that nobody is reading are dropped.
   */
  close(options?: CloseOptions): Promise<void> {
    try {
      return this.#link.closeAndStopReading(options);
    } catch (error) {
      return handled(Promise.reject(error));
    }
  }

  /** Ends the connection at once. The peer sees an error. */
  abort(): void {
    this.#link.abort();
  }

  /** Replaces the keys of both directions now. They are also replaced by themselves, well before they wear. */
  updateKeys(): void {
    this.#link.endpoint.updateKeys();
    this.#link.run();
  }

  /** Secret bytes that both ends get alike (RFC 8446, section 7.5). */
  exportKeyingMaterial(length: number, label: string, context?: ArrayBuffer | ArrayBufferView): Bytes {
    return this.#link.endpoint.exportKeyingMaterial(length, label, context);
  }
}
