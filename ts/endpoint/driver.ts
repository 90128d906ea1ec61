import { EARLY_DATA } from "../engine/abi.js";
import { CoreConnection, type Outcome } from "../engine/connection.js";
import { loadedEngine } from "../engine/load.js";
import { asItlsError, ItlsError, retryable } from "../errors.js";
import { openKeyring } from "../keys/keyring.js";
import { revokedGatewayError } from "../keys/revoked-gateway.js";
import type { Payload } from "../options/payload.js";
import type { Settings } from "../options/settings.js";
import { fromUtf8, NO_BYTES } from "../util/bytes.js";
import { ByteQueue } from "../util/queue.js";
import { type Claim, readClaim } from "./claim.js";
import { decodeControl, shortenClose } from "./control.js";
import { CoreListener, type CoreNews } from "./core-listener.js";
import { Datagrams, MAX_DATAGRAM_SIZE } from "./datagrams.js";
import { settleEarlyData } from "./early.js";
import { checkState, errorForFault, tooLargeError } from "./errors.js";
import type { EndpointEvent, Pause } from "./events.js";
import { type Facts, modeOf, readFacts } from "./facts.js";
import { Message } from "./message.js";

const MAX_INPUT_DURING_PAUSE = 2 ** 20;

/** An Endpoint's state: it calls the core, and turns what comes of that into events. */
export class Driver {
  sentEarlyData = false;
  readonly core: CoreConnection;
  readonly listener: CoreListener;
  readonly datagrams: Datagrams | undefined;
  readonly #maxMessageSize: number;
  readonly #now: () => number;
  #events: EndpointEvent[] = [];
  #unread: ByteQueue | undefined;
  #early: Settings["early"];
  facts: Facts | undefined;
  error: ItlsError | undefined;
  #lastClaim: Claim | undefined;
  readonly #isClient: boolean;
  readonly #clientKeys: Settings["keys"];
  #peerClose: { code: number; reason: string } | undefined;
  pause: Pause["question"] | undefined;
  open = false;
  #closedHere = false;
  #closedThere = false;

  constructor(settings: Settings) {
    this.#isClient = settings.role === "client";
    this.#clientKeys = this.#isClient ? settings.keys : undefined;
    this.#maxMessageSize = settings.maxMessageSize;
    this.#now = settings.now;
    this.#early = settings.early;
    this.datagrams =
      settings.datagram &&
      new Datagrams(settings.datagram, {
        advance: () => this.#advance(),
        setSource: (address) => this.#call(() => this.core.setSource(address)),
      });
    this.listener = new CoreListener(settings, this.datagrams);
    const keyring = settings.keys && openKeyring(settings.keys, settings.trust, settings.peer?.authority);
    try {
      this.core = new CoreConnection(loadedEngine(), settings.role, keyring, this.listener, settings.now);
    } finally {
      keyring?.release();
    }
    try {
      this.#start(settings);
    } catch (error) {
      this.core.release();
      throw error;
    }
  }

  #start(settings: Settings): void {
    const early = this.#early;
    const isStream = settings.keys === undefined || early?.protocol !== undefined;
    this.core.configure(settings.core);
    this.core.configure(settings.plainTls?.coreOptions() ?? {});
    this.core.configure({ numbers: { slow: this.datagrams?.slow } });
    let fault = this.core.start(early?.wasDeclined ? undefined : early?.bytes.length);
    if (early !== undefined && fault === undefined) {
      this.checkSize(early, isStream);
    }
    this.sentEarlyData = fault === undefined && EARLY_DATA[this.core.number("early-data")] === "offered";
    if (early !== undefined && this.sentEarlyData) {
      fault = this.core.write(isStream ? undefined : early.kind, early.bytes);
    }
    this.#settle(fault);
    this.#advance();
    if (this.error !== undefined) {
      throw this.error;
    }
  }

  /** On a server, until the client has proved who it is. */
  get claim(): Claim | undefined {
    if (this.#isClient || this.facts !== undefined) {
      return undefined;
    }
    return this.core.released ? this.#lastClaim : readClaim(this.core, this.listener.pskIdentity);
  }

  get isStream(): boolean {
    return this.facts?.alpn !== undefined || this.facts?.peer.kind !== "identity";
  }

  get canSend(): boolean {
    return this.open && !this.#closedHere && !this.core.released;
  }

  get maxMessageSize(): number {
    if (this.datagrams !== undefined && !this.core.released) {
      this.datagrams.messageLimit = this.core.number("message-limit");
    }
    return Math.min(this.#maxMessageSize, this.datagrams?.messageLimit ?? Infinity);
  }

  takeEvents(): EndpointEvent[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  receive(bytes: Uint8Array): void {
    let rest = bytes;
    if (this.datagrams !== undefined) {
      const datagram = rest.subarray(0, MAX_DATAGRAM_SIZE);
      this.step(() => this.core.receive(datagram).fault);
      return;
    }
    while (rest.length > 0 && !this.core.released) {
      if (this.pause !== undefined) {
        this.#hold(rest);
        return;
      }
      const input: Uint8Array = rest;
      this.step(() => {
        const { fault, taken } = this.core.receive(input);
        rest = input.subarray(taken);
        return fault;
      });
    }
  }

  receiveEnd(cause: ItlsError | undefined): void {
    if (!this.#closedThere) {
      const when = this.open ? "without a close, so messages may be missing" : "during the handshake";
      this.#fail(
        this.datagrams?.unverifiedError ??
          cause ??
          retryable("connection-lost", `The connection was cut ${when}. Connect again.`),
      );
    }
  }

  /** `control` has the code and the reason. */
  close(control: Uint8Array | undefined): void {
    if (this.#closedHere || this.core.released) {
      return;
    }
    this.checkCanSend();
    if (control !== undefined && !this.isStream) {
      this.step(() =>
        this.datagrams === undefined
          ? this.core.write("control", control)
          : this.core.setFarewell(shortenClose(control, this.core.number("message-limit") - 2)),
      );
    }
    this.#closedHere = true;
    this.step(() => this.core.close());
  }

  destroy(): void {
    this.core.release();
    this.datagrams?.stop();
    this.#unread = undefined;
    this.#early = undefined;
    this.pause = undefined;
  }

  checkCanSend(): void {
    if (this.error !== undefined) {
      throw this.error;
    }
    if (this.#closedHere || this.core.released) {
      throw new ItlsError("closed", "The connection is closed, so nothing more can be sent.");
    }
    checkState(this.open, "Nothing can be sent before the open event. Use earlyData for the first flight.");
  }

  #sizeError({ bytes }: Payload): ItlsError | undefined {
    const limit = this.maxMessageSize;
    return bytes.length > limit
      ? tooLargeError(bytes.length, limit, limit === this.#maxMessageSize)
      : undefined;
  }

  /** A byte stream has no limit, unless it is on datagrams. */
  checkSize(payload: Payload, isStream: boolean): void {
    const error = isStream && this.datagrams === undefined ? undefined : this.#sizeError(payload);
    if (error !== undefined) {
      throw error;
    }
  }

  write({ kind, bytes }: Payload): void {
    this.listener.gatherOutput(bytes.length, () =>
      this.step(() => this.core.write(this.isStream ? undefined : kind, bytes)),
    );
  }

  sendControl(bytes: Uint8Array): void {
    this.step(() => this.core.write("control", bytes));
  }

  #hold(bytes: Uint8Array): void {
    this.#unread ??= new ByteQueue();
    if (this.#unread.size + bytes.length > MAX_INPUT_DURING_PAUSE) {
      this.abort("OVERLOADED");
    } else {
      this.#unread.push(bytes.slice());
    }
  }

  answer(refusal: Outcome, state?: Uint8Array): void {
    if (this.core.released) {
      return;
    }
    checkState(this.pause !== undefined, "There is no pause to answer.");
    const unread = this.#unread?.take(Infinity) ?? NO_BYTES;
    this.#unread = undefined;
    this.pause = undefined;
    this.step(() => this.core.answer(refusal, state));
    if (unread.length > 0) {
      this.receive(unread);
    }
  }

  abort(fault: string, error?: ItlsError): void {
    this.listener.news.drain();
    this.step(() => this.core.abort(fault), error);
  }

  /** Aborts a client whose credential knows the gateway's key to be revoked, and says whether it did. */
  #refuseRevokedGateway(): boolean {
    const { peer, keys } = this.facts ?? {};
    const error =
      keys && this.#clientKeys && revokedGatewayError(this.#clientKeys, `${peer?.name}`, keys.peer);
    if (error !== undefined) {
      this.abort("REVOKED", error);
    }
    return error !== undefined;
  }

  step(call: () => Outcome, error?: ItlsError): void {
    const datagrams = this.open ? undefined : this.datagrams;
    this.#call(datagrams === undefined ? call : () => datagrams.timed(call), error);
    this.#advance();
    if (this.#closedHere && this.#closedThere && this.datagrams === undefined) {
      this.destroy();
    }
  }

  #advance(): void {
    const datagrams = this.datagrams;
    if (datagrams === undefined) {
      return;
    }
    this.#call(() => this.core.advance(datagrams.tick()));
    if (datagrams.ended && !this.core.released) {
      // The peer's close_notify was lost, or the peer is gone.
      if (!this.#closedThere) {
        this.#onPeerClosed();
      }
      this.destroy();
    }
  }

  /** Makes one call into the core, unless it has ended, and acts on what comes of it. */
  #call(call: () => Outcome, error?: ItlsError): void {
    if (this.core.released) {
      return;
    }
    let fault: Outcome;
    try {
      fault = call();
    } catch (cause) {
      this.listener.news.drain();
      this.#fail(error ?? asItlsError(cause, "internal", "The connection failed"));
      return;
    }
    this.#settle(fault, error);
  }

  #settle(fault: Outcome, error?: ItlsError): void {
    // Taken all at once, since acting on one piece of news may call the core again.
    for (const news of this.listener.news.drain()) {
      if (!this.core.released) {
        this.#actOn(news, fault === undefined);
      }
    }
    if (fault !== undefined) {
      this.#fail(error ?? this.#errorFor(fault));
    }
  }

  #errorFor(fault: string): ItlsError {
    const isPlainTls = !this.core.released && modeOf(this.core) === "certificate";
    return errorForFault(fault, this.listener, { isOpen: this.open, isPlainTls, nowMs: this.#now() });
  }

  #fail(error: ItlsError): void {
    if (!this.core.released) {
      this.#lastClaim = error.code === "internal" ? undefined : this.claim;
      this.destroy();
      this.error = error;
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
      (this.datagrams as Datagrams).unverifiedError = this.#errorFor(this.core.engine.faultName(news.fault));
      return;
    }
    if (news.type === "open" || (news.type === "pause" && news.question === "authorize")) {
      this.facts ??= this.#readFacts();
    }
    if (news.type === "open" && this.#refuseRevokedGateway()) {
      return;
    }
    this.#events.push(news);
    if (news.type === "pause") {
      this.pause = news.question;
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
    const { certificates, pskIdentity } = this.listener;
    const read = readFacts(this.core, { certificate: certificates?.peer, pskIdentity });
    const { facts, unsent } = settleEarlyData(read, this.#early);
    this.#early = unsent;
    return facts;
  }

  #onOpen(alive: boolean): void {
    const early = this.#early;
    this.#early = undefined;
    this.open = true;
    this.datagrams?.onOpen();
    if (alive && early !== undefined) {
      // The peer's connection ID may have taken the room that it had.
      const error = this.datagrams && this.#sizeError(early);
      error === undefined ? this.write(early) : this.abort("INTERNAL", error);
    }
  }

  #onPayload({ kind, bytes, early }: CoreNews & { type: "payload" }, alive: boolean): void {
    if (kind === "control") {
      const control = decodeControl(bytes);
      if (control?.type === "close") {
        this.#peerClose = control;
      } else if (control?.type === "leave" && this.#isClient) {
        this.#events.push(control);
      } else if (control?.type === "ping" && alive && this.canSend) {
        this.sendControl(control.pong.subarray(0, this.datagrams && this.core.number("message-limit")));
      }
      return;
    }
    const text = kind === "text" ? fromUtf8(bytes) : undefined;
    if (kind === "text" && text === undefined) {
      this.abort("BAD_TEXT");
      return;
    }
    const mode = this.facts?.handshake.mode as Message["early"];
    this.#events.push({ type: "message", message: new Message(bytes, text, early && mode) });
  }
}
