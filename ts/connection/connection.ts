import type { Channel } from "../delivery/channel.js";
import type { ReceiveOptions } from "../delivery/inbox.js";
import type { Message } from "../delivery/message.js";
import { unsupported, withUndelivered } from "../delivery/session.js";
import { type CloseOptions, encodeClose } from "../endpoint/control.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import { ItlsError } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import type { Data } from "../options/payload.js";
import { handled } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import { webGlobal } from "../util/globals.js";
import type { CarrierName } from "./carrier.js";
import type { CloseInfo, ConnectionDriver } from "./driver.js";
import { promised, type RequestOptions, request, type SendOptions, send } from "./sending.js";

function checkReliable({ reliable }: Connection): void {
  if (!reliable) {
    throw new ItlsError(
      "unsupported",
      "A datagram connection is no byte stream: its messages may be lost or overtaken. Use send and receive, or " +
        "connect without datagrams.",
    );
  }
}

/** The message in hand stays unacknowledged, unless it is a reconnecting client's, which outlasts the connection. */
function abort(driver: ConnectionDriver, error?: ItlsError): void {
  const { session, inbox } = driver.channel as Channel;
  if (session.kind !== "client") {
    inbox.markFailed();
  }
  driver.abort(error);
  session.inboxChanged();
}

async function whenClosed(driver: ConnectionDriver): Promise<void> {
  const { session } = driver.channel as Channel;
  const info = await driver.closed.promise;
  // A gateway keeps what it sent for the client's return, but cannot promise that.
  const { error, undelivered = session.kind === "gateway" ? session.undelivered() : [] } = info;
  if (error?.undelivered !== undefined || (error !== undefined && undelivered.length === 0)) {
    throw error;
  }
  if (undelivered.length > 0) {
    throw withUndelivered(error ?? new ItlsError("closed", "The connection has closed."), undelivered);
  }
}

function readableOf(connection: Connection, driver: ConnectionDriver): ReadableStream<Bytes> {
  checkReliable(connection);
  const messages = connection[Symbol.asyncIterator]();
  return new (webGlobal("ReadableStream"))(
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
        connection.close();
        // A read may be pending, and nobody would see the message that it got.
        const { session, inbox } = driver.channel as Channel;
        if (session.kind !== "client") {
          inbox.end(driver.endError());
        }
      },
    },
    { highWaterMark: 0 },
  );
}

function writableOf(connection: Connection, driver: ConnectionDriver): WritableStream<Data> {
  checkReliable(connection);
  driver.hasWriter = true;
  return new (webGlobal("WritableStream"))({
    write: (chunk) => connection.send(chunk),
    close: () => driver.halfClose(),
    abort: (cause) => abort(driver, new ItlsError("aborted", "The writable stream was aborted.", { cause })),
  });
}

/**
 * An authenticated channel to one peer. None of its promises ends the process when it is rejected with nobody
 * waiting, so await the ones whose outcome matters.
 */
export class Connection<Context = unknown> {
  /** Who the other side has proved to be. */
  readonly peer: Peer;
  /** What the handshake agreed, and what became of early data. */
  readonly handshake: HandshakeInfo;
  /**
   * The agreed protocol. With one, or with a peer that has no name, the connection is a byte stream and keeps no
   * message boundaries.
   */
  readonly alpn: string | undefined;
  /** On a gateway, what `authorize` returned. */
  readonly context: Context;
  /** On a gateway, the client's network address, if known. */
  readonly remoteAddress: string | undefined;
  /** What it runs on. */
  readonly carrier: CarrierName;
  /** False on datagrams, where a message may be lost or overtaken, but never comes twice. */
  readonly reliable: boolean;
  /** Whether the peer acknowledges messages, which `flush` and `request` need. */
  readonly acknowledged: boolean;
  readonly #driver: ConnectionDriver;
  readonly #channel: Channel;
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
    this.#channel = driver.channel as Channel;
    this.acknowledged = this.#channel.isAcknowledged;
  }

  /** @internal */
  static driverOf(connection: Connection): ConnectionDriver {
    return connection.#driver;
  }

  /** Resolves on a client when the gateway has accepted it, and on a gateway when the handshake is complete. */
  get confirmed(): Promise<void> {
    return this.#driver.confirmed.promise;
  }

  /** Resolves at the end, however it comes. Never rejects. */
  get closed(): Promise<CloseInfo> {
    this.#channel.inbox.noteAwaitsClose();
    return this.#driver.closed.promise;
  }

  /** On a client whose `earlyData` was a request, the answer. */
  get earlyAnswer(): Promise<Message> | undefined {
    return this.#channel.firstAnswer;
  }

  /** False once this side has closed, or the connection has failed. */
  get canSend(): boolean {
    return this.#driver.canSend;
  }

  /** The most bytes that `send` takes. On datagrams, what fits in one. */
  get maxMessageSize(): number {
    return this.#driver.endpoint.maxMessageSize;
  }

  /** The incoming bytes. Ends at the peer's close; cancelling it closes the connection. */
  get readable(): ReadableStream<Bytes> {
    this.#readable ??= readableOf(this, this.#driver);
    return this.#readable;
  }

  /** Closing it ends this direction only. */
  get writable(): WritableStream<Data> {
    this.#writable ??= writableOf(this, this.#driver);
    return this.#writable;
  }

  /**
   * Resolves when the carrier has taken the message, which is kept until the peer acknowledges it. The buffer may be
   * reused at once.
   */
  send(data: Data, options?: SendOptions): Promise<void> {
    return send(this.#driver.sender, data, options);
  }

  /** Resolves to the answer that the peer gives with `message.reply`. */
  request(data: Data, options?: RequestOptions): Promise<Message> {
    return request(this.#driver.sender, data, options);
  }

  /** Resolves when the peer's application is done with all that was sent, and rejects if that cannot be. */
  flush(): Promise<void> {
    return this.acknowledged ? this.#channel.session.flush() : handled(Promise.reject(unsupported("flush")));
  }

  /** Rejects with `closed` after a close. Messages that came before the peer's close or an error come first. */
  receive(options?: ReceiveOptions): Promise<Message> {
    return this.#channel.inbox.receive(options);
  }

  /** Ends at a close and throws at an error. Leaving the loop early does not close the connection. */
  [Symbol.asyncIterator](): AsyncGenerator<Message, void> {
    return this.#channel.inbox.iterate();
  }

  /**
   * Resolves when the peer has acknowledged all that was sent and has closed too, with tickets saved. Otherwise it
   * rejects, and `error.undelivered` has the messages. Those of the peer's that nobody is reading stay unacknowledged.
   */
  close(options: CloseOptions = {}): Promise<void> {
    return promised(() => {
      const { session, inbox } = this.#channel;
      encodeClose(options);
      if (session.kind !== "client") {
        inbox.abandon();
      }
      this.#driver.close(options);
      session.inboxChanged();
      return handled(whenClosed(this.#driver));
    });
  }

  /** Ends the connection at once. The peer sees an error, and the message in hand stays unacknowledged. */
  abort(): void {
    abort(this.#driver);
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
