import { Inbox } from "../delivery/inbox.js";
import { type CloseOptions, GOING_AWAY } from "../endpoint/control.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent, Pause } from "../endpoint/events.js";
import { asItlsError, ItlsError, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import type { Data } from "../options/payload.js";
import { handled, ignore, notify } from "../util/async.js";
import { Milestone } from "../util/milestone.js";
import { Timer, Watchdog, within } from "../util/timer.js";
import type { Carrier, CarrierName } from "./carrier.js";
import { Closing } from "./closing.js";
import { DatagramPump } from "./datagram-pump.js";
import { Liveness, type LivenessSubject } from "./liveness.js";
import type { Pump, PumpListener } from "./pump.js";
import { StreamPump } from "./stream-pump.js";

/** How a connection ended: with the peer's code and reason, if it gave any, or with an error. */
export interface CloseInfo {
  readonly code?: number | undefined;
  readonly reason?: string | undefined;
  readonly error?: ItlsError | undefined;
}

/** What a role decides. */
export interface Policy {
  /** Must not reject. */
  keep(event: EndpointEvent & { type: "ticket" | "watermark" }): Promise<void>;
  /** Calls `proceed` or `refuse` on the endpoint before it resolves. */
  answer(pause: Pause, endpoint: Endpoint): Promise<void>;
  /** Runs before the first message is queued. Must not reject. */
  serve?(driver: ConnectionDriver): Promise<void>;
}

const ALERT_GRACE_MS = 2000;
const MAX_BACKLOG_BEFORE_OPEN = 2 ** 20;

export function handshakeTimeout(ms: number): ItlsError {
  return retryable(
    "timeout",
    `The handshake did not finish within ${ms} ms. Check that the peer speaks iTLS, or raise handshakeTimeoutMs.`,
  );
}

/** Runs an Endpoint over a carrier, in real time, from the first byte to the close. */
export class ConnectionDriver implements PumpListener, LivenessSubject {
  readonly endpoint: Endpoint;
  readonly carrierName: CarrierName;
  readonly opened = new Milestone();
  readonly confirmed = new Milestone();
  readonly closed = new Milestone<CloseInfo>();
  readonly inbox = new Inbox(this);
  /** A stream's writer has not ended yet. */
  hasWriter = false;
  /** Called just before those who wait for `closed`. One function can serve every link. */
  onClosed: ((driver: ConnectionDriver, info: CloseInfo) => void) | undefined;

  readonly #settings: ConnectionSettings;
  readonly #policy: Policy;
  readonly #pump: Pump;
  readonly #closing: Closing;
  #handshakeTimer: Timer | undefined;
  #idleness: Watchdog | undefined;
  #liveness: Liveness | undefined;
  #saved: Promise<unknown> | undefined;
  #running = false;
  #isOpen = false;
  #ended = false;

  constructor(endpoint: Endpoint, carrier: Carrier, settings: ConnectionSettings, policy: Policy) {
    this.endpoint = endpoint;
    this.carrierName = carrier.name;
    this.#settings = settings;
    this.#policy = policy;
    this.#closing = new Closing(this, settings.closeTimeoutMs);
    this.#pump = new (this.isReliable ? StreamPump : DatagramPump)(endpoint, carrier, settings, this);
    if (endpoint.role === "server") {
      this.#limitHandshake();
    }
    this.run();
  }

  get isReliable(): boolean {
    return this.endpoint.datagram === undefined;
  }

  get hasWritten(): boolean {
    return this.#pump.outbox.written > 0;
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  get peerHasEnded(): boolean {
    return this.#closing.there !== undefined || this.#pump.isGone;
  }

  /** Does all that can be done now. Everything that touches the endpoint ends with this. */
  run(): void {
    if (this.#running || this.#ended) {
      return;
    }
    this.#running = true;
    try {
      while (this.#dispatch() || (!this.#ended && this.#canTakeInput() && this.#pump.feed())) {}
      this.#settle();
    } catch (cause) {
      this.#end(asItlsError(cause, "internal", "The connection failed"));
    } finally {
      this.#running = false;
    }
  }

  send(data: Data): Promise<void> {
    try {
      if (this.endpoint.canSend && this.#pump.outbox.size > this.#settings.maxQueuedBytes) {
        // Refusing just this message would leave a gap that a sender who does not wait would never see.
        const advice = "Await each send, or raise maxQueuedBytes.";
        this.abort(retryable("queue-full", `Too much is waiting to be sent. ${advice}`));
      }
      this.endpoint.send(data);
    } catch (error) {
      this.run();
      return handled(Promise.reject(error));
    }
    const flushed = this.#pump.outbox.flushed();
    this.#closing.hasReplied = true;
    this.#idleness?.touch();
    this.#reconsider();
    return flushed;
  }

  /** Sends close_notify, and reads on for as long as the peer writes. */
  halfClose(options: CloseOptions = {}): Promise<void> {
    this.endpoint.close(options);
    this.#closing.noteClosedHere();
    this.#liveness?.stop();
    const flushed = this.#pump.outbox.flushed();
    this.run();
    return this.#ended ? handled(this.#whenClosed()) : flushed;
  }

  /** Resolves when the peer has closed too. */
  close(options: CloseOptions = {}): Promise<void> {
    this.halfClose(options);
    if (!this.#ended) {
      this.#closing.checkDeadline();
    }
    return handled(this.#whenClosed());
  }

  closeAndStopReading(options?: CloseOptions): Promise<void> {
    const closed = this.close(options);
    this.inbox.abandon(this.#settings.maxQueuedBytes);
    this.run();
    return closed;
  }

  closeSoon(options: CloseOptions): void {
    this.#closing.soon(options);
  }

  endEpoch(): void {
    this.#closing.endEpoch();
  }

  abort(error?: ItlsError): void {
    this.endpoint.abort(error);
    this.run();
  }

  async #whenClosed(): Promise<void> {
    const { error } = await this.closed.promise;
    if (error !== undefined) {
      throw error;
    }
  }

  #canTakeInput(): boolean {
    return !this.endpoint.paused && !this.inbox.isFull;
  }

  #dispatch(): boolean {
    const events = this.endpoint.takeEvents();
    for (const event of events) {
      this.#onEvent(event);
    }
    return events.length > 0;
  }

  #onEvent(event: EndpointEvent): void {
    switch (event.type) {
      case "open":
        this.#onOpen();
        break;
      case "confirmed":
        this.#handshakeTimer?.clear();
        this.#handshakeTimer = undefined;
        this.confirmed.resolve();
        break;
      case "message":
        this.#idleness?.touch();
        // Datagrams cannot be held back, so those that find no room are lost.
        if (this.isReliable || !this.inbox.isFull) {
          this.inbox.push(event.message);
        }
        break;
      case "close":
        this.#onPeerClose({ code: event.code, reason: event.reason });
        break;
      case "leave":
        this.endEpoch();
        break;
      case "error":
        this.#end(event.error);
        break;
      case "pause":
        this.#policy.answer(event, this.endpoint).then(
          () => this.run(),
          (cause) => this.abort(asItlsError(cause, "internal", "The handshake failed")),
        );
        break;
      case "keylog":
        notify(this.#settings.keyLog, event.line);
        break;
      case "trace":
        notify(this.#settings.trace, event.trace);
        break;
      default:
        this.#save(event);
    }
  }

  // In order, since a later one may undo an earlier.
  #save(event: Parameters<Policy["keep"]>[0]): void {
    const saved = this.#saved?.then(() => this.#policy.keep(event)) ?? this.#policy.keep(event);
    this.#saved = saved;
    saved.then(() => {
      this.#saved = this.#saved === saved ? undefined : this.#saved;
    });
  }

  #limitHandshake(): void {
    const ms = this.#settings.handshakeTimeoutMs;
    this.#handshakeTimer = new Timer("foreground");
    this.#handshakeTimer.set(ms, () => this.abort(handshakeTimeout(ms)));
  }

  #onOpen(): void {
    const { liveness } = this.#settings;
    this.#isOpen = true;
    // `connect` has limited it so far. From here, a gateway that drops a datagram client gives no sign.
    if (this.endpoint.role === "client" && !this.isReliable) {
      this.#limitHandshake();
    }
    if (this.#settings.idleTimeoutMs !== undefined) {
      this.#watchIdleness(this.#settings.idleTimeoutMs);
    }
    if (liveness !== undefined && !(this.endpoint.isStream && this.isReliable)) {
      this.#liveness = new Liveness(liveness, this);
    }
    this.opened.resolve();
    this.#closing.isServed = this.#policy.serve !== undefined;
    this.#policy.serve?.(this).then(() => {
      this.#closing.isServed = false;
      this.#reconsider();
    });
  }

  // What its Pump, its Closing and its Liveness call. They are methods, since closures would be a tenth of an idle connection.

  maxBacklog(): number {
    return this.#isOpen ? this.#settings.maxQueuedBytes : MAX_BACKLOG_BEFORE_OPEN;
  }

  changed(): void {
    this.run();
  }

  heard(): void {
    this.#liveness?.heard();
  }

  // A long message on a slow link is progress, by every measure.
  drained(): void {
    this.#liveness?.heard();
    this.#idleness?.touch();
    this.#closing.noteProgress();
  }

  failed(error: ItlsError): void {
    this.abort(error);
  }

  leaving(reason: string): void {
    if (this.#isOpen) {
      this.closeSoon({ code: GOING_AWAY, reason });
    } else {
      this.abort(retryable("closed", reason));
    }
  }

  get losesPings(): boolean {
    return !this.isReliable;
  }

  isDeaf(): boolean {
    return this.#pump.isPaused;
  }

  ping(): void {
    if (this.endpoint.canSend) {
      this.endpoint.ping();
      this.run();
    }
  }

  giveUp(): void {
    const ms = this.#settings.liveness?.timeoutMs;
    this.abort(retryable("timeout", `The peer did not answer a ping in ${ms} ms.`));
  }

  #watchIdleness(limitMs: number): void {
    this.#idleness = new Watchdog(
      "background",
      () => limitMs,
      () => this.close({ code: GOING_AWAY, reason: "idle timeout" }),
    );
    this.#idleness.check();
  }

  /** The application has asked for a message, or stopped reading. */
  asked(): void {
    this.#closing.noteAsked(this.#pump.isGone);
    this.#reconsider();
  }

  #reconsider(): void {
    this.run();
    this.#closing.reconsider();
  }

  #onPeerClose(info: CloseInfo): void {
    this.#closing.there = info;
    this.#liveness?.stop();
    const why = info.reason ? `: ${JSON.stringify(info.reason)}` : "";
    this.inbox.end(new ItlsError("closed", `The connection is closed${why}.`));
    this.closeSoon({});
  }

  lost(error: ItlsError): void {
    if (this.#closing.there === undefined && this.#closing.hasDeadline) {
      this.#onPeerClose({}); // its answer may be the datagram that went down with the carrier
    } else if (this.#closing.there === undefined) {
      this.endpoint.abort(error);
    }
    this.run();
  }

  closeIsOverdue(): void {
    if (!this.isReliable && this.#closing.there !== undefined) {
      this.#end(undefined); // the peer has closed, and left
      return;
    }
    const ms = this.#settings.closeTimeoutMs;
    const late = `The close made no progress for ${ms} ms, so the peer may not have had everything.`;
    this.#end(this.#pump.isGone ? this.#pump.lossError : retryable("timeout", late));
  }

  #settle(): void {
    if (this.#ended) {
      return;
    }
    this.#pump.flush();
    if (!this.#isOpen && this.endpoint.role === "client" && this.hasWritten) {
      this.endpoint.workAhead();
    }
    this.#pump.setPaused(!this.#canTakeInput());
    // On datagrams this side's close_notify may wait for its ticket to be acknowledged.
    const hasAnswered = this.#closing.here && this.endpoint.datagram?.timeoutMs === undefined;
    if (
      this.#closing.there !== undefined &&
      this.endpoint.outputSize === 0 &&
      (hasAnswered || this.#pump.isGone)
    ) {
      this.#end(undefined);
    } else if (this.#pump.isGone && !this.#closing.hasDeadline) {
      // What came before the cut is still delivered, if the application goes on reading.
      this.#closing.checkDeadline();
    }
  }

  #end(error: ItlsError | undefined): void {
    if (this.#ended) {
      return;
    }
    this.#ended = true;
    this.#handshakeTimer?.clear();
    for (const watch of [this.#idleness, this.#closing, this.#liveness]) {
      watch?.stop();
    }
    if (error === undefined) {
      this.endpoint.destroy();
      this.#pump.finish(undefined, this.#settings.closeTimeoutMs);
      within(this.#settings.closeTimeoutMs, Promise.resolve(this.#saved))
        .catch(ignore)
        .then(() => this.#announceClose(this.#closing.outcome));
      return;
    }
    this.endpoint.abort(error);
    this.#pump.finish(error, ALERT_GRACE_MS);
    this.opened.reject(error);
    this.confirmed.reject(error);
    this.inbox.end(error);
    this.#announceClose({ error });
  }

  #announceClose(info: CloseInfo): void {
    queueMicrotask(() => this.onClosed?.(this, info));
    this.closed.resolve(info);
  }
}
