import { EARLY_DATA, type Role } from "../engine/abi.js";
import { CoreConnection, type Outcome } from "../engine/connection.js";
import { alertError, faultError } from "../engine/faults.js";
import { loadCertificates, loadEngine, loadedEngine } from "../engine/load.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import { openKeyring } from "../keys/keyring.js";
import { type Bytes, fromUtf8, NO_BYTES, toUtf8, viewOf } from "../util/bytes.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import { ByteQueue } from "../util/queue.js";
import { type CloseOptions, decodeControl, encodeClose, encodePing } from "./control.js";
import { CoreListener, type CoreNews } from "./core-listener.js";
import type { ClientEndpointOptions, ServerEndpointOptions } from "./endpoint-options.js";
import type { EndpointEvent, Pause, Refusal } from "./events.js";
import { type Facts, type HandshakeInfo, modeOf, type Peer, readFacts } from "./facts.js";
import { type Data, Message, type Payload, payloadOf } from "./message.js";
import { encodePsk, type Psk } from "./psk.js";
import { clientSettings, MAX_PUZZLE_DIFFICULTY, type Settings, serverSettings } from "./settings.js";

const MAX_INPUT_DURING_PAUSE = 2 ** 20;
const MAX_EXPORTER_LABEL = 249;
const MAX_EXPORTER_SIZE = 255 * 32;
const REFUSALS = { "access-denied": "ACCESS_DENIED", revoked: "REVOKED", overloaded: "OVERLOADED" } as const;

/**
 * One end of a connection, with no socket or timer. Give it the peer's bytes with `receive`; after any call,
 * collect `takeEvents()` and `takeOutput()`. A peer's fault becomes an `error` event; only misuse throws.
 */
export class Endpoint {
  readonly role: Role;
  /** @internal */
  sentEarlyData = false;
  readonly #core: CoreConnection;
  readonly #listener: CoreListener;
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
    return new Endpoint(clientSettings(options));
  }

  static server(options: ServerEndpointOptions): Endpoint {
    return new Endpoint(serverSettings(options));
  }

  /** @internal */
  constructor(settings: Settings) {
    this.role = settings.role;
    this.#maxMessageSize = settings.maxMessageSize;
    this.#now = settings.now;
    this.#early = settings.early;
    this.#listener = new CoreListener(settings);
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
    if (early !== undefined && !isStream) {
      this.#checkSize(early);
    }
    this.#core.configure(settings.core);
    this.#core.configure(settings.plainTls?.coreOptions() ?? {});
    let fault = this.#core.start(early?.wasDeclined ? undefined : early?.bytes.length);
    this.sentEarlyData = fault === undefined && EARLY_DATA[this.#core.number("early-data")] === "offered";
    if (early !== undefined && this.sentEarlyData) {
      fault = this.#core.write(isStream ? undefined : early.kind, early.bytes);
    }
    this.#settle(fault);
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

  /** Bytes waiting for `takeOutput`. */
  get outputSize(): number {
    return this.#listener.output.size;
  }

  /** The next bytes for the peer, if there are any. */
  takeOutput(most = Infinity): Bytes | undefined {
    return this.#listener.output.take(most) as Bytes | undefined;
  }

  takeEvents(): EndpointEvent[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  /** Bytes from the peer, split anywhere. After the end they are ignored. */
  receive(data: ArrayBuffer | ArrayBufferView): void {
    let rest = viewOf(data);
    if (rest === undefined) {
      throw invalidArgument("receive takes bytes.");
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
    this.#checkState(!this.paused, "receiveEnd must wait until the pause has been answered.");
    if (!this.#closedThere) {
      const when = this.#open ? "without a close, so messages may be missing" : "during the handshake";
      this.#fail(cause ?? retryable("connection-lost", `The connection was cut ${when}. Connect again.`));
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

  /** Answers `admit` by demanding a puzzle of this many bits, unless the hello holds a valid ticket or PSK. */
  challenge(difficulty: number): void {
    const bits = integerOption(difficulty ?? null, "difficulty", 1, MAX_PUZZLE_DIFFICULTY) as number;
    this.#checkState(
      this.#pause === "admit" || this.#core.released,
      "Only admit can be answered with a puzzle.",
    );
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
    if (!this.isStream) {
      this.#checkSize(payload);
    }
    this.#write(payload);
    if (this.#error !== undefined) {
      throw this.#error;
    }
  }

  /** The peer's Endpoint answers by itself. A byte stream has no pings. */
  ping(): void {
    this.#checkCanSend();
    this.#checkState(!this.isStream, "A byte stream has no pings.");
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
    const labelBytes = typeof label === "string" ? toUtf8(label, "label") : NO_BYTES;
    const contextBytes = viewOf(context);
    if (labelBytes.length === 0 || labelBytes.length > MAX_EXPORTER_LABEL || contextBytes === undefined) {
      throw invalidArgument(
        `An exporter takes a length, a label of 1 to ${MAX_EXPORTER_LABEL} bytes, and bytes.`,
      );
    }
    const size = integerOption(length ?? null, "length", 1, MAX_EXPORTER_SIZE) as number;
    this.#checkState(
      this.#open && !this.#core.released,
      "Keys can be exported only while the connection is open.",
    );
    return this.#core.export(labelBytes, contextBytes, size);
  }

  /** Sends close_notify. Receiving goes on until the peer's. On a byte stream, code and reason are not sent. */
  close(options: CloseOptions = {}): void {
    const control = encodeClose(options);
    if (this.#closedHere || this.#core.released) {
      return;
    }
    this.#checkCanSend();
    if (control !== undefined && !this.isStream) {
      this.#sendControl(control);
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
    this.#unread = undefined;
    this.#early = undefined;
    this.#pause = undefined;
  }

  #checkState(condition: boolean, message: string): void {
    if (!condition) {
      throw new ItlsError("invalid-state", message);
    }
  }

  #checkCanSend(): void {
    if (this.#error !== undefined) {
      throw this.#error;
    }
    if (this.#closedHere || this.#core.released) {
      throw new ItlsError("closed", "The connection is closed, so nothing more can be sent.");
    }
    this.#checkState(
      this.#open,
      "Nothing can be sent before the open event. Use earlyData for the first flight.",
    );
  }

  #checkSize({ bytes }: Payload): void {
    if (bytes.length > this.#maxMessageSize) {
      throw new ItlsError(
        "message-too-large",
        `A message of ${bytes.length} bytes is over maxMessageSize, ${this.#maxMessageSize}. Split it, or raise ` +
          "the limit on both sides.",
      );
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
    this.#checkState(this.paused, "There is no pause to answer.");
    const unread = this.#unread?.take(Infinity) ?? NO_BYTES;
    this.#unread = undefined;
    this.#pause = undefined;
    this.#step(() => this.#core.answer(refusal, state));
    this.receive(unread);
  }

  #abort(fault: string, error?: ItlsError): void {
    this.#listener.news.drain();
    this.#step(() => this.#core.abort(fault), error);
  }

  /** Makes one call into the core, unless it has ended, and acts on what comes of it. */
  #step(call: () => Outcome, error?: ItlsError): void {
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
    if (this.#closedHere && this.#closedThere) {
      this.destroy();
    }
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
    const { peerAlert, sentAlert, certificates } = this.#listener;
    if (peerAlert !== undefined) {
      // With certificates, the handshake's keys are nobody's in particular until it has finished.
      const isPlainTls = !this.#core.released && modeOf(this.#core) === "certificate";
      return alertError(peerAlert.alert, peerAlert.authenticated && (this.#open || !isPlainTls), isPlainTls);
    }
    const now = new Date(this.#now());
    const aboutClock = /^(KEYS_|EPOCH_)/.test(fault) && !Number.isNaN(now.getTime());
    return faultError(
      fault,
      sentAlert,
      aboutClock ? `The clock says ${now.toISOString()}.` : certificates?.detail,
    );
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
      this.#closedThere = true;
      this.#events.push({ type: "close", code: this.#peerClose?.code, reason: this.#peerClose?.reason });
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
      this.#open = true;
      this.#sendWhatWasNotEarly(alive);
    }
  }

  // Early data is written for the first protocol offered, and would mean something else in another.
  #readFacts(): Facts {
    const { certificates, pskIdentity } = this.#listener;
    const facts = readFacts(this.#core, { certificate: certificates?.peer, pskIdentity });
    const isMisplaced = this.#early !== undefined && facts.alpn !== this.#early.protocol;
    if (!isMisplaced && !this.#early?.wasDeclined) {
      return facts;
    }
    this.#early = isMisplaced ? undefined : this.#early;
    const earlyDataReason = isMisplaced ? "mismatch" : "peer-declined";
    return {
      ...facts,
      handshake: Object.freeze({ ...facts.handshake, earlyData: "declined", earlyDataReason }),
    };
  }

  #sendWhatWasNotEarly(alive: boolean): void {
    const early = this.#early;
    const outcome = this.handshake?.earlyData;
    this.#early = undefined;
    if (
      alive &&
      early !== undefined &&
      (outcome === "none" || (outcome === "declined" && early.idempotent))
    ) {
      this.#write(early);
    }
  }

  #onPayload({ kind, bytes, early }: CoreNews & { type: "payload" }, alive: boolean): void {
    if (kind === "control") {
      const control = decodeControl(bytes);
      if (control?.type === "close") {
        this.#peerClose = control;
      } else if (control?.type === "ping" && alive && this.canSend) {
        this.#sendControl(control.pong);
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
