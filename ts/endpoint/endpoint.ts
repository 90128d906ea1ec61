import { EARLY_DATA, type MessageKind, MODES, RETRY_AFTER, type Role } from "../engine/abi.js";
import type { JobResult } from "../engine/agreement.js";
import { CoreConnection, type Outcome } from "../engine/connection.js";
import { isLoaded, loadCertificates, loadEngine, loadedEngine, loadMlKem } from "../engine/load.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import { openKeyring } from "../keys/keyring.js";
import type { Peer } from "../keys/peer.js";
import { revokedGatewayError } from "../keys/revoked-gateway.js";
import { withDatagram } from "../options/datagram.js";
import { checkGroupsLoaded, serverGroups } from "../options/groups.js";
import { type Data, payloadOf } from "../options/payload.js";
import type { ClientEndpointOptions, ServerEndpointOptions } from "../options/protocol.js";
import { encodePsk, type Psk } from "../options/psk.js";
import {
  clientSettings,
  MAX_PUZZLE_DIFFICULTY,
  type Settings,
  serverSettings,
  withCore,
} from "../options/settings.js";
import { type Bytes, fromUtf8, NO_BYTES, pieceOf, viewOf } from "../util/bytes.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import { ByteQueue } from "../util/queue.js";
import { type Claim, readClaim } from "./claim.js";
import { type CloseOptions, decodeControl, encodeClose, encodePing, shortenClose } from "./control.js";
import { CoreListener, type CoreReport } from "./core-listener.js";
import {
  type DatagramRoute,
  type DatagramState,
  Datagrams,
  MAX_DATAGRAM_SIZE,
  routeOf,
  type SentDatagram,
} from "./datagrams.js";
import { settleEarlyData, sizeInFlight, writeEarlyData } from "./early.js";
import { busyError, checkState, closedError, errorForFault, tooLargeError } from "./errors.js";
import type { EndpointEvent, Pause, Refusal } from "./events.js";
import { exporterArguments } from "./exporter.js";
import { type Facts, type HandshakeInfo, readFacts, readName } from "./facts.js";
import { EndpointMessage } from "./message.js";

// The close code must share a datagram with close_notify, or it could be lost alone. That takes a length on the
// code's record, and the alert's record with a gateway's connection ID.
const ROOM_TO_CLOSE = 2 + 24 + 8;
const REFUSALS = { "access-denied": "ACCESS_DENIED", revoked: "REVOKED", overloaded: "OVERLOADED" } as const;
const MAX_INPUT_DURING_PAUSE = 2 ** 20;

/**
 * One end of a connection, with no socket or timer. Give it the peer's bytes with `receive`, and after any call
 * collect `takeEvents()` and `takeOutput()`. A peer's fault becomes an `error` event, and only misuse throws. It
 * does not offer acknowledged delivery. With the `datagram` option it speaks DTLS: each `receive` and `takeOutput`
 * is then one datagram, and the caller keeps the timer that `datagram` asks for.
 */
export class Endpoint {
  readonly role: Role;
  /** @internal */
  sentEarlyData = false;
  /** @internal */
  peerHasClosed = false;
  /** @internal The code and reason that the peer has given for its close. */
  peerClose: CloseOptions | undefined;
  /** @internal */
  error: ItlsError | undefined;
  readonly #core: CoreConnection;
  readonly #listener: CoreListener;
  readonly #datagrams: Datagrams | undefined;
  readonly #maxMessageSize: number;
  readonly #now: () => number;
  /** A client's, which know of revoked gateways. */
  readonly #clientKeys: Settings["keys"];
  readonly #hidesName: boolean;
  /** The state of the sending direction. The core is released once the connection has ended. */
  #sending: "not-yet" | "open" | "closed" = "not-yet";
  #pause: Pause["question"] | "agreement" | undefined;
  #job: Bytes | undefined;
  #inputDuringPause: ByteQueue | undefined;
  #events: EndpointEvent[] = [];
  #early: Settings["early"];
  #facts: Facts | undefined;
  #lastClaim: Claim | undefined;
  #redial: Bytes | undefined;

  /**
   * Needed once before an Endpoint that has no credential, or that uses certificates or `postQuantum`. A server
   * takes X25519MLKEM768, and P-256 with a PSK, only once their modules are loaded.
   */
  static async load(options: { certificates?: boolean; postQuantum?: boolean } = {}): Promise<void> {
    checkOptions(options, ["certificates", "postQuantum"], "Endpoint.load");
    await Promise.all([
      loadEngine(),
      options.certificates && loadCertificates(),
      options.postQuantum && loadMlKem(),
    ]);
  }

  /** Its hello is in the output at once. */
  static client(options: ClientEndpointOptions): Endpoint {
    const settings = clientSettings(options);
    checkGroupsLoaded(settings.core.numbers);
    return new Endpoint(withDatagram(settings, options.datagram));
  }

  static server(options: ServerEndpointOptions): Endpoint {
    const settings = serverSettings(options);
    const numbers = serverGroups(settings.core.numbers, isLoaded);
    checkGroupsLoaded(numbers);
    return new Endpoint(withDatagram(withCore(settings, { numbers }), options.datagram));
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
    this.#clientKeys = settings.role === "client" ? settings.keys : undefined;
    this.#hidesName = settings.core.numbers["show-name"] === false;
    this.#early = settings.early;
    this.#datagrams =
      settings.datagram &&
      new Datagrams(settings.datagram, {
        advance: () => this.#advance(),
        setSource: (address) => this.#call(() => this.#core.setSource(address)),
      });
    this.#listener = new CoreListener(settings, this.#datagrams);
    const keyring = settings.keys && openKeyring(settings.keys, settings.trust, settings.peer?.authority);
    try {
      const options = [
        settings.core,
        settings.plainTls?.coreOptions() ?? {},
        { numbers: { slow: this.#datagrams?.slow } },
      ];
      this.#core = new CoreConnection(
        loadedEngine(),
        settings.role,
        keyring,
        options,
        this.#listener,
        settings.now,
      );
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

  /** Undefined until the peer has proved who it is. */
  get peer(): Peer | undefined {
    return this.#facts?.peer;
  }

  /** On a server, who the client says it is, until it has proved that. It outlasts an `error` event. */
  get claimed(): Claim | undefined {
    if (this.role === "client" || this.#facts !== undefined) {
      return undefined;
    }
    return this.#core.released ? this.#lastClaim : readClaim(this.#core.info(), this.#listener.pskIdentity);
  }

  /** After an `error` event, if the gateway has asked for another of the client's keys: the option for one more try. */
  get redial(): Bytes | undefined {
    return this.#redial;
  }

  /** @internal Whose state or PSK a `spend` pause is about. */
  claimedPeer(kind: "identity" | "psk"): Peer {
    return kind === "psk"
      ? { kind, identity: this.#listener.pskIdentity as string }
      : readName(this.#core.info());
  }

  get handshake(): HandshakeInfo | undefined {
    return this.#facts?.handshake;
  }

  /** @internal */
  get keys(): Facts["keys"] {
    return this.#facts?.keys;
  }

  /** @internal Undefined unless both ends acknowledge messages. */
  get delivery(): Facts["delivery"] {
    return this.#facts?.delivery;
  }

  /** @internal Its output, and the room taken by a message that has not all come. */
  get bufferedBytes(): number {
    return this.outputSize + this.#listener.partialSize;
  }

  get alpn(): string | undefined {
    return this.#facts?.alpn;
  }

  /** With ALPN, certificates or an external PSK, a connection is a byte stream: it has no messages or pings. */
  get isStream(): boolean {
    return this.#facts?.alpn !== undefined || this.#facts?.peer.kind !== "identity";
  }

  get paused(): boolean {
    return this.#pause !== undefined;
  }

  get canSend(): boolean {
    return this.#sending === "open" && !this.#core.released;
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
  allocateOutputWith(allocate: CoreListener["allocate"] | undefined): void {
    this.#listener.allocate = allocate ?? this.#listener.allocate;
  }

  /** @internal */
  takeDatagram(): SentDatagram | undefined {
    return this.#datagrams?.take();
  }

  /** @internal */
  get hasEvents(): boolean {
    return this.#events.length > 0;
  }

  takeEvents(): EndpointEvent[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  /** Bytes from the peer, split anywhere, or one datagram. After the end they are ignored. */
  receive(data: ArrayBuffer | ArrayBufferView): void {
    // A Node Buffer is read as it is, since a view of each would add 2% to a small message. Its `slice` does not copy.
    const bytes = data instanceof Uint8Array ? data : viewOf(data);
    if (bytes === undefined) {
      throw invalidArgument("receive takes bytes.");
    }
    if (this.#datagrams !== undefined) {
      this.#step(() => this.#core.receive(pieceOf(bytes, 0, MAX_DATAGRAM_SIZE)).fault);
      return;
    }
    let at = 0;
    while (at < bytes.length && !this.#core.released && this.#pause === undefined) {
      this.#step(() => {
        const { fault, taken } = this.#core.receive(bytes, at);
        at += taken;
        return fault;
      });
    }
    if (at < bytes.length && this.#pause !== undefined) {
      this.#holdDuringPause(bytes.subarray(at));
    }
  }

  /** The carrier has no more bytes. Without the peer's close_notify, that is an error: `cause`, if given. */
  receiveEnd(cause?: ItlsError): void {
    checkState(!this.paused, "receiveEnd must wait until the pause has been answered.");
    if (!this.peerHasClosed) {
      const when =
        this.#sending === "not-yet" ? "during the handshake" : "without a close, so messages may be missing";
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
    const least = this.#datagrams === undefined ? 1 : 0;
    const bits = integerOption(difficulty ?? null, "difficulty", least, MAX_PUZZLE_DIFFICULTY) as number;
    checkState(this.#pause === "admit" || this.#core.released, "Only admit can be answered with a puzzle.");
    this.#answer(undefined, Uint8Array.of(bits));
  }

  /** @internal Answers `admit` by telling the client when to come back, unless the hello holds a valid ticket or PSK. */
  turnAway(seconds: number): void {
    this.#answer(undefined, Uint8Array.of(RETRY_AFTER + seconds));
  }

  /** @internal With "defer-agreement", a server pauses at each agreement job, with no event. The taker wipes it. */
  takeJob(): Bytes | undefined {
    const job = this.#job;
    this.#job = undefined;
    return job;
  }

  /** @internal */
  finishJob({ fault, bytes }: JobResult): void {
    this.#answer(fault, bytes);
    bytes?.fill(0);
  }

  /** Answers a pause with no. That declines the early data at `take-ticket` and `check-replay`. */
  refuse(why: Refusal = "access-denied"): void {
    choiceOption(why, "The refusal", Object.keys(REFUSALS));
    this.#answer(REFUSALS[why]);
  }

  send(data: Data): void {
    const payload = payloadOf(data);
    this.#checkCanSend();
    this.checkSize(payload.bytes.length);
    this.write(payload);
    if (this.error !== undefined) {
      throw this.error;
    }
  }

  /** @internal Whether `error` is the peer's refusal, and not this side's. */
  get hasPeerAlerted(): boolean {
    return this.#listener.peerAlert?.authenticated === true;
  }

  /** @internal A byte stream has no limit, unless it is on datagrams. */
  checkSize(size: number, isStream = this.isStream): void {
    const limit = isStream && this.#datagrams === undefined ? Infinity : this.maxMessageSize;
    if (size > limit) {
      throw tooLargeError(size, limit, limit === this.#maxMessageSize);
    }
  }

  /** @internal Sends a message or a control message, with no check. A failure comes as an event. */
  write({ kind, bytes }: { kind: MessageKind; bytes: Uint8Array }): void {
    this.#listener.gatherOutput(bytes.length, () =>
      this.#step(() => this.#core.write(this.isStream ? undefined : kind, bytes)),
    );
  }

  /** The peer's Endpoint answers by itself. A byte stream has no pings, except on datagrams. */
  ping(): void {
    this.#checkCanSend();
    if (this.isStream && this.#datagrams !== undefined) {
      this.updateKeys({ askPeer: false }); // which the peer must acknowledge
      return;
    }
    checkState(!this.isStream, "A byte stream has no pings.");
    this.write({ kind: "control", bytes: encodePing() });
  }

  /** @internal Once a client's hello has left, does what need not wait for the answer. */
  workAhead(): void {
    this.#step(() => this.#core.workAhead());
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
    const isOpen = this.#sending !== "not-yet" && !this.#core.released;
    checkState(isOpen, "Keys can be exported only while the connection is open.");
    return this.#core.export(...checked);
  }

  /** Sends close_notify. Receiving goes on until the peer's. On a byte stream, code and reason are not sent. */
  close(options: CloseOptions = {}): void {
    const control = encodeClose(options);
    if (this.#sending === "closed" || this.#core.released) {
      return;
    }
    this.#checkCanSend();
    if (control !== undefined && !this.isStream) {
      this.#step(() =>
        this.#datagrams === undefined
          ? this.#core.write("control", control)
          : this.#core.setCloseMessage(
              shortenClose(control, this.#core.number("message-limit") - ROOM_TO_CLOSE),
            ),
      );
    }
    this.#sending = "closed";
    this.#step(() => this.#core.close());
  }

  /** Ends the connection with an `error` event and an alert: `internal_error`, unless the error is `revoked`. */
  abort(error = new ItlsError("aborted", "The connection was aborted on this side.")): void {
    this.#abortWith(error.code === "revoked" ? "REVOKED" : "INTERNAL", error);
  }

  /** Wipes the keys and frees the memory, telling the peer nothing. The end of a connection does the same. */
  destroy(): void {
    this.#core.release();
    this.#datagrams?.stop();
    this.takeJob()?.fill(0);
    this.#inputDuringPause = undefined;
    this.#early = undefined;
    this.#pause = undefined;
  }

  #start(settings: Settings): void {
    const { early } = settings;
    const core = this.#core;
    const isStream = settings.keys === undefined || early?.protocol !== undefined;
    let fault = core.start(early === undefined || early.wasDeclined ? undefined : sizeInFlight(early));
    if (early !== undefined && fault === undefined) {
      this.checkSize(early.bytes.length, isStream);
      this.sentEarlyData = EARLY_DATA[core.number("early-data")] === "offered";
      fault = this.sentEarlyData ? writeEarlyData(core, early, isStream) : undefined;
    }
    this.#settle(fault);
    this.#advance();
    if (this.error !== undefined) {
      throw this.error;
    }
  }

  #checkCanSend(): void {
    if (this.error !== undefined) {
      throw this.error;
    }
    if (this.#sending === "closed" || this.#core.released) {
      throw closedError();
    }
    checkState(
      this.canSend,
      "Nothing can be sent before the open event. Use earlyData for the first flight.",
    );
  }

  #holdDuringPause(bytes: Uint8Array): void {
    this.#inputDuringPause ??= new ByteQueue();
    if (this.#inputDuringPause.size + bytes.length > MAX_INPUT_DURING_PAUSE) {
      this.#abortWith("OVERLOADED");
    } else {
      this.#inputDuringPause.push(new Uint8Array(bytes));
    }
  }

  #answer(refusal: Outcome, state?: Uint8Array): void {
    if (this.#core.released) {
      return;
    }
    checkState(this.paused, "There is no pause to answer.");
    const held = this.#inputDuringPause?.take(Infinity);
    this.#inputDuringPause = undefined;
    this.#pause = undefined;
    this.#step(() => this.#core.answer(refusal, state));
    if (held !== undefined) {
      this.receive(held);
    }
  }

  #abortWith(fault: string, error?: ItlsError): void {
    this.#listener.reports.drain();
    this.#step(() => this.#core.abort(fault), error);
  }

  /** Calls the core, and then lets a datagram connection send what has become due. */
  #step(call: () => Outcome, error?: ItlsError): void {
    const datagrams = this.#sending === "not-yet" ? this.#datagrams : undefined;
    this.#call(datagrams === undefined ? call : () => datagrams.timed(call), error);
    this.#advance();
    if (this.#sending === "closed" && this.peerHasClosed && this.#datagrams === undefined) {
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
      if (!this.peerHasClosed) {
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
      this.#listener.reports.drain();
      this.#fail(error ?? asItlsError(cause, "internal", "The connection failed"));
      return;
    }
    this.#settle(fault, error);
  }

  #settle(fault: Outcome, error?: ItlsError): void {
    // They are taken all at once, since acting on one report may call the core again.
    for (const report of this.#listener.reports.drain()) {
      if (!this.#core.released) {
        this.#actOn(report, fault === undefined);
      }
    }
    if (fault !== undefined) {
      this.#fail(error ?? this.#errorFor(fault));
    }
  }

  #errorFor(fault: string): ItlsError {
    const seconds =
      fault === "PUZZLE_TOO_HARD" && !this.#core.released && this.#core.number("retry-after-seconds");
    if (seconds) {
      return busyError(seconds);
    }
    const mode = this.#core.released ? undefined : MODES[this.#core.number("mode")];
    const isOpen = this.#sending !== "not-yet";
    return errorForFault(fault, this.#listener, {
      isOpen,
      isPlainTls: mode === "certificate",
      hidesName: this.#hidesName && mode !== "resumed",
      nowMs: this.#now(),
    });
  }

  #fail(error: ItlsError): void {
    if (!this.#core.released) {
      this.#lastClaim = error.code === "internal" ? undefined : this.claimed;
      const redial = error.code === "epoch-mismatch" ? this.#core.info().redial : NO_BYTES;
      this.#redial = redial.length > 0 ? redial : undefined;
      this.destroy();
      this.error = error;
      this.#events.push({ type: "error", error });
    }
  }

  /** `canWrite` is false when the core failed later in the same call. */
  #actOn(report: CoreReport, canWrite: boolean): void {
    if (report.type === "payload" && report.kind === "control") {
      this.#onControl(report, canWrite);
    } else if (report.type === "payload") {
      this.#onMessage(report);
    } else if (report.type === "peer-closed") {
      this.#onPeerClosed();
    } else if (report.type === "unverified-fault") {
      const fault = this.#core.engine.faultName(report.fault);
      (this.#datagrams as Datagrams).unverifiedError = this.#errorFor(fault);
    } else if (report.type === "open") {
      this.#onOpen(canWrite);
    } else if (report.type === "pause") {
      this.#onPause(report);
    } else if (report.type === "agreement") {
      this.#pause = report.type;
      this.#job = report.job;
    } else {
      this.#events.push(report);
    }
  }

  #onPause(pause: Pause): void {
    if (pause.question === "authorize") {
      this.#readFacts();
    }
    this.#pause = pause.question;
    this.#events.push(pause);
  }

  #readFacts(): void {
    const { certificates, pskIdentity } = this.#listener;
    const read = readFacts(this.#core, { certificate: certificates?.peer, pskIdentity });
    ({ facts: this.#facts, unsent: this.#early } = settleEarlyData(read, this.#early));
  }

  #onOpen(canWrite: boolean): void {
    if (this.#facts === undefined) {
      this.#readFacts();
    }
    const { peer, keys } = this;
    const revoked =
      keys && this.#clientKeys && revokedGatewayError(this.#clientKeys, `${peer?.name}`, keys.peer);
    if (revoked !== undefined) {
      this.abort(revoked);
      return;
    }
    const unsent = this.#early;
    this.#early = undefined;
    this.#sending = "open";
    this.#datagrams?.onOpen();
    this.#events.push({ type: "open" });
    try {
      if (canWrite && unsent !== undefined) {
        // On datagrams, the peer's connection ID may have taken the room that the message had.
        this.checkSize(unsent.bytes.length);
        this.write(unsent);
      }
    } catch (error) {
      this.abort(error as ItlsError);
    }
  }

  #onPeerClosed(): void {
    this.peerHasClosed = true;
    this.#events.push({ type: "close", code: this.peerClose?.code, reason: this.peerClose?.reason });
  }

  #onControl({ bytes, early }: CoreReport & { type: "payload" }, canWrite: boolean): void {
    const control = decodeControl(bytes);
    if (control?.type === "close") {
      this.peerClose = { code: control.code, reason: control.reason };
    } else if (control?.type === "leave" && this.role === "client") {
      this.#events.push(control);
    } else if (control?.type === "ping" && canWrite && this.canSend) {
      const room = this.#datagrams && this.#core.number("message-limit");
      this.write({ kind: "control", bytes: control.pong.subarray(0, room) });
    } else if (control === undefined && this.delivery !== undefined) {
      this.#events.push({ type: "control", bytes, early: this.#earlyMode(early) });
    }
  }

  #onMessage({ kind, bytes, early }: CoreReport & { type: "payload" }): void {
    const text = kind === "text" ? fromUtf8(bytes) : undefined;
    if (kind === "text" && text === undefined) {
      this.#abortWith("BAD_TEXT");
      return;
    }
    this.#events.push({ type: "message", message: new EndpointMessage(bytes, text, this.#earlyMode(early)) });
  }

  #earlyMode(isEarly: boolean): EndpointMessage["early"] {
    return isEarly && (this.#facts?.handshake.mode as EndpointMessage["early"]);
  }
}
