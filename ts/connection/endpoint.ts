import { EARLY_DATA, type Role } from "../engine/abi.js";
import { CoreConnection, type Outcome } from "../engine/connection.js";
import { loadCertificates, loadEngine, loadedEngine } from "../engine/load.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import { openKeyring } from "../keys/keyring.js";
import { type Bytes, fromUtf8, NO_BYTES, viewOf } from "../util/bytes.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import { ByteQueue } from "../util/queue.js";
import { type CloseOptions, decodeControl, encodeClose, encodePing, shortenClose } from "./control.js";
import { CoreListener, type CoreNews } from "./core-listener.js";
import {
  type DatagramRoute,
  type DatagramState,
  Datagrams,
  MAX_DATAGRAM_SIZE,
  routeOf,
  type SentDatagram,
} from "./endpoint-datagram.js";
import { settleEarlyData } from "./endpoint-early.js";
import { checkState, errorForFault, tooLargeError } from "./endpoint-errors.js";
import { exporterArguments } from "./endpoint-exporter.js";
import type { ClientEndpointOptions, ServerEndpointOptions } from "./endpoint-options.js";
import type { EndpointEvent, Pause, Refusal } from "./events.js";
import { type Facts, type HandshakeInfo, modeOf, type Peer, readFacts } from "./facts.js";
import { type Data, Message, type Payload, payloadOf } from "./message.js";
import { encodePsk, type Psk } from "./psk.js";
import {
  clientSettings,
  MAX_PUZZLE_DIFFICULTY,
  type Settings,
  serverSettings,
  withDatagram,
} from "./settings.js";

const MAX_INPUT_DURING_PAUSE = 2 ** 20;
const REFUSALS = { "access-denied": "ACCESS_DENIED", revoked: "REVOKED", overloaded: "OVERLOADED" } as const;

/**
 * One end of a connection, with no socket or timer. Give it the peer's bytes with `receive`; after any call,
 * collect `takeEvents()` and `takeOutput()`. A peer's fault becomes an `error` event; only misuse throws.
 * On datagrams, each `receive` and `takeOutput` is one datagram, and `datagram` has a timer to keep.
 */
export class Endpoint {
  readonly role: Role;
  /** @internal */
  sentEarlyData = false;
  readonly #core: CoreConnection;
  readonly #listener: CoreListener;
  readonly #datagrams: Datagrams | undefined;
  readonly #maxMessageSize: number;
  readonly #now: () => number;
  #events: EndpointEvent[] = [];
  #unread: ByteQueue | undefined;
  #early: Settings["early"];
  #facts: Facts | undefined;
  #error: ItlsError | undefined;
  #peerClose: { code: number; reason: string } | undefined;
  #pause: Pause["question"] | undefined;
  #open = false;
  #closedHere = false;
  #closedThere = false;

  /** Needed once before an Endpoint that has no credential, or that uses certificates. */
  static async load(options: { certificates?: boolean } = {}): Promise<void> {
    checkOptions(options, ["certificates"], "Endpoint.load");
    await Promise.all([loadEngine(), options.certificates && loadCertificates()]);
  }

  /** Its hello is in the output at once. */
  static client(options: ClientEndpointOptions): Endpoint {
    return new Endpoint(withDatagram(clientSettings(options), options.datagram));
  }

  static server(options: ServerEndpointOptions): Endpoint {
    return new Endpoint(withDatagram(serverSettings(options), options.datagram));
  }

  /** Where a datagram belongs, for a port that many connections share, with IDs of one size. */
  static inspectDatagram(datagram: ArrayBuffer | ArrayBufferView, connectionIdSize = 0): DatagramRoute {
    return routeOf(datagram, connectionIdSize);
  }

  /** @internal */
  constructor(settings: Settings) {
    this.role = settings.role;
    this.#maxMessageSize = settings.maxMessageSize;
    this.#now = settings.now;
    this.#early = settings.early;
    this.#datagrams = settings.datagram && new Datagrams(settings.datagram, () => this.#advance());
    this.#listener = new CoreListener(settings, this.#datagrams);
    const keyring = settings.keys && openKeyring(settings.keys, settings.trust, settings.peer?.authority);
    try {
      this.#core = new CoreConnection(loadedEngine(), settings.role, keyring, this.#listener, settings.now);
    } finally {
      keyring?.release();
    }
    try {
      this.#start(settings);
    } catch (error) {
      this.#core.release();
      throw error;
    }
  }

  #start(settings: Settings): void {
    const early = this.#early;
    const isStream = settings.keys === undefined || early?.protocol !== undefined;
    this.#core.configure(settings.core);
    this.#core.configure(settings.plainTls?.coreOptions() ?? {});
    this.#core.configure({ numbers: { slow: this.#datagrams?.slow } });
    let fault = this.#core.start(early?.wasDeclined ? undefined : early?.bytes.length);
    if (early !== undefined && fault === undefined) {
      this.#checkSize(early, isStream);
    }
    this.sentEarlyData = fault === undefined && EARLY_DATA[this.#core.number("early-data")] === "offered";
    if (early !== undefined && this.sentEarlyData) {
      fault = this.#core.write(isStream ? undefined : early.kind, early.bytes);
    }
    this.#settle(fault);
    this.#advance();
    if (this.#error !== undefined) {
      throw this.#error;
    }
  }

  /** Undefined until the peer has proved who it is. */
  get peer(): Peer | undefined {
    return this.#facts?.peer;
  }

  get handshake(): HandshakeInfo | undefined {
    return this.#facts?.handshake;
  }

  /** @internal */
  get keys(): Facts["keys"] {
    return this.#facts?.keys;
  }

  get alpn(): string | undefined {
    return this.#facts?.alpn;
  }

  /** With ALPN, certificates or an external PSK, a connection is a byte stream: it has no messages or pings. */
  get isStream(): boolean {
    return this.alpn !== undefined || this.peer?.kind !== "identity";
  }

  get paused(): boolean {
    return this.#pause !== undefined;
  }

  get canSend(): boolean {
    return this.#open && !this.#closedHere && !this.#core.released;
  }

  /** Undefined on a byte stream. */
  get datagram(): DatagramState | undefined {
    return this.#datagrams;
  }

  /** The option of that name or, if it is less, what one datagram holds now. */
  get maxMessageSize(): number {
    if (this.#datagrams !== undefined && !this.#core.released) {
      this.#datagrams.messageLimit = this.#core.number("message-limit");
    }
    return Math.min(this.#maxMessageSize, this.#datagrams?.messageLimit ?? Infinity);
  }

  /** Bytes waiting for `takeOutput`. */
  get outputSize(): number {
    return this.#datagrams?.outputSize ?? this.#listener.output.size;
  }

  /** The next bytes for the peer, if there are any. A datagram comes whole, whatever `most` says. */
  takeOutput(most = Infinity): Bytes | undefined {
    return this.#datagrams?.take()?.bytes ?? (this.#listener.output.take(most) as Bytes | undefined);
  }

  /** @internal */
  takeDatagram(): SentDatagram | undefined {
    return this.#datagrams?.take();
  }

  takeEvents(): EndpointEvent[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  /** Bytes from the peer, split anywhere, or one datagram. After the end they are ignored. */
  receive(data: ArrayBuffer | ArrayBufferView): void {
    let rest = viewOf(data);
    if (rest === undefined) {
      throw invalidArgument("receive takes bytes.");
    }
    if (this.#datagrams !== undefined) {
      const datagram = rest.subarray(0, MAX_DATAGRAM_SIZE);
      this.#step(() => this.#core.receive(datagram).fault);
      return;
    }
    while (rest.length > 0 && !this.#core.released) {
      if (this.paused) {
        this.#hold(rest);
        return;
      }
      const input: Uint8Array = rest;
      this.#step(() => {
        const { fault, taken } = this.#core.receive(input);
        rest = input.subarray(taken);
        return fault;
      });
    }
  }

  /** The carrier has no more bytes. Without the peer's close_notify, that is an error: `cause`, if given. */
  receiveEnd(cause?: ItlsError): void {
    checkState(!this.paused, "receiveEnd must wait until the pause has been answered.");
    if (!this.#closedThere) {
      const when = this.#open ? "without a close, so messages may be missing" : "during the handshake";
      this.#fail(
        this.#datagrams?.unverifiedError ??
          cause ??
          retryable("connection-lost", `The connection was cut ${when}. Connect again.`),
      );
    }
  }

  /** Answers a pause with yes. `found` is the state for `take-ticket`, or the key for `find-psk`. */
  proceed(found?: Uint8Array | Psk): void {
    if (this.#pause === "find-psk" && found !== undefined && this.#listener.pskIdentity !== undefined) {
      const psk = encodePsk(found as Psk);
      this.#answer(undefined, psk);
      psk.fill(0);
    } else {
      this.#answer(undefined, this.#pause === "take-ticket" ? viewOf(found) : undefined);
    }
  }

  /**
   * Answers `admit` by demanding a puzzle of this many bits, unless the hello holds a valid ticket or PSK. On
   * datagrams, 0 demands only that an unproved address be proved first.
   */
  challenge(difficulty: number): void {
    const bits = integerOption(
      difficulty ?? null,
      "difficulty",
      this.#datagrams ? 0 : 1,
      MAX_PUZZLE_DIFFICULTY,
    ) as number;
    checkState(this.#pause === "admit" || this.#core.released, "Only admit can be answered with a puzzle.");
    this.#answer(undefined, Uint8Array.of(bits));
  }

  /** Answers a pause with no. That declines the early data at `take-ticket` and `check-replay`. */
  refuse(why: Refusal = "access-denied"): void {
    choiceOption(why, "The refusal", Object.keys(REFUSALS));
    this.#answer(REFUSALS[why]);
  }

  send(data: Data): void {
    const payload = payloadOf(data);
    this.#checkCanSend();
    this.#checkSize(payload, this.isStream);
    this.#write(payload);
    if (this.#error !== undefined) {
      throw this.#error;
    }
  }

  /** The peer's Endpoint answers by itself. A byte stream has no pings, except on datagrams. */
  ping(): void {
    this.#checkCanSend();
    if (this.isStream && this.#datagrams !== undefined) {
      this.updateKeys({ askPeer: false }); // which the peer must acknowledge
      return;
    }
    checkState(!this.isStream, "A byte stream has no pings.");
    this.#sendControl(encodePing());
  }

  /** Replaces the sending key, and asks the peer to replace its own unless `askPeer` is false. */
  updateKeys({ askPeer = true }: { askPeer?: boolean } = {}): void {
    this.#checkCanSend();
    this.#step(() => this.#core.updateKeys(askPeer));
  }

  /** RFC 8446, section 7.5. */
  exportKeyingMaterial(
    length: number,
    label: string,
    context: ArrayBuffer | ArrayBufferView = NO_BYTES,
  ): Bytes {
    const checked = exporterArguments(length, label, context);
    checkState(this.#open && !this.#core.released, "Keys can be exported only while the connection is open.");
    return this.#core.export(...checked);
  }

  /** Sends close_notify. Receiving goes on until the peer's. On a byte stream, code and reason are not sent. */
  close(options: CloseOptions = {}): void {
    const control = encodeClose(options);
    if (this.#closedHere || this.#core.released) {
      return;
    }
    this.#checkCanSend();
    if (control !== undefined && !this.isStream) {
      this.#step(() =>
        this.#datagrams === undefined
          ? this.#core.write("control", control)
          : this.#core.setFarewell(shortenClose(control, this.#core.number("message-limit") - 2)),
      );
    }
    this.#closedHere = true;
    this.#step(() => this.#core.close());
  }

  /** Ends the connection with an `error` event and an alert: `internal_error`, unless the error is `revoked`. */
  abort(error = new ItlsError("aborted", "The connection was aborted on this side.")): void {
    this.#abort(error.code === "revoked" ? "REVOKED" : "INTERNAL", error);
  }

  /** Wipes the keys and frees the memory, telling the peer nothing. The end of a connection does the same. */
  destroy(): void {
    this.#core.release();
    this.#datagrams?.stop();
    this.#unread = undefined;
    this.#early = undefined;
    this.#pause = undefined;
  }

  #checkCanSend(): void {
    if (this.#error !== undefined) {
      throw this.#error;
    }
    if (this.#closedHere || this.#core.released) {
      throw new ItlsError("closed", "The connection is closed, so nothing more can be sent.");
    }
    checkState(this.#open, "Nothing can be sent before the open event. Use earlyData for the first flight.");
  }

  #sizeError({ bytes }: Payload): ItlsError | undefined {
    const limit = this.maxMessageSize;
    return bytes.length > limit
      ? tooLargeError(bytes.length, limit, limit === this.#maxMessageSize)
      : undefined;
  }

  /** A byte stream has no limit, unless it is on datagrams. */
  #checkSize(payload: Payload, isStream: boolean): void {
    const error = isStream && this.#datagrams === undefined ? undefined : this.#sizeError(payload);
    if (error !== undefined) {
      throw error;
    }
  }

  #write({ kind, bytes }: Payload): void {
    this.#step(() => this.#core.write(this.isStream ? undefined : kind, bytes));
  }

  #sendControl(bytes: Uint8Array): void {
    this.#step(() => this.#core.write("control", bytes));
  }

  #hold(bytes: Uint8Array): void {
    this.#unread ??= new ByteQueue();
    if (this.#unread.size + bytes.length > MAX_INPUT_DURING_PAUSE) {
      this.#abort("OVERLOADED");
    } else {
      this.#unread.push(bytes.slice());
    }
  }

  #answer(refusal: Outcome, state?: Uint8Array): void {
    if (this.#core.released) {
      return;
    }
    checkState(this.paused, "There is no pause to answer.");
    const unread = this.#unread?.take(Infinity) ?? NO_BYTES;
    this.#unread = undefined;
    this.#pause = undefined;
    this.#step(() => this.#core.answer(refusal, state));
    if (unread.length > 0) {
      this.receive(unread);
    }
  }

  #abort(fault: string, error?: ItlsError): void {
    this.#listener.news.drain();
    this.#step(() => this.#core.abort(fault), error);
  }

  #step(call: () => Outcome, error?: ItlsError): void {
    const datagrams = this.#open ? undefined : this.#datagrams;
    this.#call(datagrams === undefined ? call : () => datagrams.timed(call), error);
    this.#advance();
    if (this.#closedHere && this.#closedThere && this.#datagrams === undefined) {
      this.destroy();
    }
  }

  #advance(): void {
    const datagrams = this.#datagrams;
    if (datagrams === undefined) {
      return;
    }
    this.#call(() => this.#core.advance(datagrams.tick()));
    if (datagrams.ended && !this.#core.released) {
      // The peer's close_notify was lost, or the peer is gone.
      if (!this.#closedThere) {
        this.#onPeerClosed();
      }
      this.destroy();
    }
  }

  /** Makes one call into the core, unless it has ended, and acts on what comes of it. */
  #call(call: () => Outcome, error?: ItlsError): void {
    if (this.#core.released) {
      return;
    }
    let fault: Outcome;
    try {
      fault = call();
    } catch (cause) {
      this.#listener.news.drain();
      this.#fail(error ?? asItlsError(cause, "internal", "The connection failed"));
      return;
    }
    this.#settle(fault, error);
  }

  #settle(fault: Outcome, error?: ItlsError): void {
    // Taken all at once, since acting on one piece of news may call the core again.
    for (const news of this.#listener.news.drain()) {
      if (!this.#core.released) {
        this.#actOn(news, fault === undefined);
      }
    }
    if (fault !== undefined) {
      this.#fail(error ?? this.#errorFor(fault));
    }
  }

  #errorFor(fault: string): ItlsError {
    const isPlainTls = !this.#core.released && modeOf(this.#core) === "certificate";
    return errorForFault(fault, this.#listener, { isOpen: this.#open, isPlainTls, nowMs: this.#now() });
  }

  #fail(error: ItlsError): void {
    if (!this.#core.released) {
      this.destroy();
      this.#error = error;
      this.#events.push({ type: "error", error });
    }
  }

  /** `alive` is false when the core failed later in the same call, and can send nothing more. */
  #actOn(news: CoreNews, alive: boolean): void {
    if (news.type === "payload") {
      this.#onPayload(news, alive);
      return;
    }
    if (news.type === "peer-closed") {
      this.#onPeerClosed();
      return;
    }
    if (news.type === "doubt") {
      (this.#datagrams as Datagrams).unverifiedError = this.#errorFor(
        this.#core.engine.faultName(news.fault),
      );
      return;
    }
    if (news.type === "open" || (news.type === "pause" && news.question === "authorize")) {
      this.#facts ??= this.#readFacts();
    }
    this.#events.push(news);
    if (news.type === "pause") {
      this.#pause = news.question;
    }
    if (news.type === "open") {
      this.#onOpen(alive);
    }
  }

  #onPeerClosed(): void {
    this.#closedThere = true;
    this.#events.push({ type: "close", code: this.#peerClose?.code, reason: this.#peerClose?.reason });
  }

  #readFacts(): Facts {
    const { certificates, pskIdentity } = this.#listener;
    const read = readFacts(this.#core, { certificate: certificates?.peer, pskIdentity });
    const { facts, unsent } = settleEarlyData(read, this.#early);
    this.#early = unsent;
    return facts;
  }

  #onOpen(alive: boolean): void {
    const early = this.#early;
    this.#early = undefined;
    this.#open = true;
    this.#datagrams?.onOpen();
    if (alive && early !== undefined) {
      // The peer's connection ID may have taken the room that it had.
      const error = this.#datagrams && this.#sizeError(early);
      error === undefined ? this.#write(early) : this.abort(error);
    }
  }

  #onPayload({ kind, bytes, early }: CoreNews & { type: "payload" }, alive: boolean): void {
    if (kind === "control") {
      const control = decodeControl(bytes);
      if (control?.type === "close") {
        this.#peerClose = control;
      } else if (control?.type === "ping" && alive && this.canSend) {
        this.#sendControl(control.pong.subarray(0, this.#datagrams && this.#core.number("message-limit")));
      }
      return;
    }
    const text = kind === "text" ? fromUtf8(bytes) : undefined;
    if (kind === "text" && text === undefined) {
      this.#abort("BAD_TEXT");
      return;
    }
    const mode = this.handshake?.mode as Message["early"];
    this.#events.push({ type: "message", message: new Message(bytes, text, early && mode) });
  }
}
