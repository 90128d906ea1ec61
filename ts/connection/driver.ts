import { Channel, type Output } from "../delivery/channel.js";
import type { Session, SessionListener } from "../delivery/session.js";
import { type CloseOptions, encodeClose, encodeLeave, GOING_AWAY } from "../endpoint/control.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent } from "../endpoint/events.js";
import { asItlsError, closedWithoutStack, ItlsError, retryable, type UndeliveredMessage } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { ignore, notify } from "../util/async.js";
import { Milestone } from "../util/milestone.js";
import { within } from "../util/timer.js";
import type { Carrier, CarrierName } from "./carrier.js";
import { type Closing, EPOCH_ENDED, sendingPatienceMs, writeLastFrames } from "./closing.js";
import { DatagramPump } from "./datagram-pump.js";
import { Deadlines } from "./deadlines.js";
import { stopWatchingEpoch } from "./epoch-end.js";
import { type Input, Intake, type IntakeOwner } from "./intake.js";
import type { KeptEvent, Policy } from "./policy.js";
import type { Pump, PumpListener } from "./pump.js";
import { ConnectionSender, type SenderOwner } from "./sender.js";
import { isStalled, stallError, stallPatienceMs } from "./stall.js";
import { StreamPump } from "./stream-pump.js";
import { Timeouts, type TimeoutsOwner } from "./timeouts.js";
import { Writer } from "./writer.js";

/** How a connection ended: with the peer's code and reason, if it gave any, or with an error. */
export interface CloseInfo {
  readonly code?: number | undefined;
  readonly reason?: string | undefined;
  readonly error?: ItlsError | undefined;
  /** Only if there are any: the messages that the peer did not acknowledge, and that will not be sent again. */
  readonly undelivered?: readonly UndeliveredMessage[];
}

type CloseListener = (driver: ConnectionDriver, info: CloseInfo) => void;

type State =
  | "handshake"
  | "open"
  /** A close is due, and the application may still answer what it was sent. */
  | "draining"
  /** A writer has ended its stream. The peer may go on for as long as it likes. */
  | "half-closed"
  /** The application sends no more, and the peer must make progress towards its own close. */
  | "closing"
  | "closed";

const ALERT_GRACE_MS = 2000;
const MAX_BACKLOG_BEFORE_OPEN = 2 ** 20;
const READ_AHEAD_IN_HANDSHAKE = 32 * 1024;

/**
 * Runs an Endpoint over a carrier, in real time, from the first byte to the close. Whatever happens ends with `run`,
 * which feeds the Endpoint, acts on its events, moves the close along, and writes, in that order.
 */
export class ConnectionDriver
  implements PumpListener, TimeoutsOwner, Closing, SessionListener, IntakeOwner, SenderOwner
{
  readonly endpoint: Endpoint;
  readonly carrierName: CarrierName;
  readonly settings: ConnectionSettings;
  readonly sender = new ConnectionSender(this);
  readonly timeouts = new Timeouts(this);
  /** The policy resolves it, once the application may have the connection. */
  readonly opened = new Milestone();
  readonly confirmed = new Milestone();
  readonly closed = new Milestone<CloseInfo>();
  channel: Channel | undefined;
  /** The application writes a stream, whose end only it knows. */
  hasWriter = false;
  /** Why nothing more can be sent or received, once that is known. */
  error: ItlsError | undefined;
  /** The time from which a close's deadlines count. */
  progressAt = 0;

  readonly #writer: Writer;
  readonly #policy: Policy<ConnectionDriver>;
  readonly #pump: Pump;
  readonly #intake: Intake<ConnectionDriver>;
  #state: State = "handshake";
  /** What this side's close says, and what `closed` reports in place of the peer's. */
  #ownClose: CloseOptions | undefined;
  #outcome: CloseOptions | undefined;
  /** The promise of a writer's close, until that is written. */
  #halfClosed: Milestone | undefined;
  #saved: Promise<unknown> | undefined;
  #closeListeners: readonly CloseListener[] = [];
  #isRunning = false;
  #isConfirmed = false;

  #deadlines: Deadlines | undefined;
  #stalledSince: number | undefined;

  constructor(
    endpoint: Endpoint,
    carrier: Carrier,
    settings: ConnectionSettings,
    policy: Policy<ConnectionDriver>,
  ) {
    this.endpoint = endpoint;
    this.carrierName = carrier.name;
    this.settings = settings;
    this.#policy = policy;
    this.#intake = new Intake<ConnectionDriver>(this, policy);
    this.#pump = new (this.isReliable ? StreamPump : DatagramPump)(endpoint, carrier, settings, this);
    this.#writer = new Writer(endpoint, this.#pump, this);
    if (endpoint.role === "server") {
      this.timeouts.limitHandshake();
    }
    this.run();
  }

  get carrier(): Carrier {
    return this.#pump.carrier;
  }

  get isReliable(): boolean {
    return this.endpoint.datagram === undefined;
  }

  get isInputPaused(): boolean {
    return this.#pump.isPaused;
  }

  get hasWritten(): boolean {
    return this.#pump.hasWritten;
  }

  get hasRead(): boolean {
    return this.#pump.hasRead;
  }

  get canSend(): boolean {
    return (this.#state === "open" || this.#state === "draining") && this.endpoint.canSend;
  }

  get hasEnded(): boolean {
    return this.#state === "closed";
  }

  /** Nothing more will come from the peer but acknowledgements. */
  get peerHasEnded(): boolean {
    return this.channel?.peerEnd !== undefined || this.endpoint.peerHasClosed || this.#pump.isGone;
  }

  /** The carrier has given its last bytes, though they may not all have been read. */
  get hasInputEnded(): boolean {
    return this.#pump.hasInputEnded;
  }

  get expectsNoReply(): boolean {
    const { session, peerEnd } = this.channel as Channel;
    return (
      this.peerHasEnded &&
      (session.kind === "connection" || (session.kind === "gateway" && peerEnd?.returns === false))
    );
  }

  /** What it holds of both directions, apart from its session's messages. */
  get bufferedBytes(): number {
    return this.hasEnded
      ? 0
      : this.#pump.bufferedBytes + this.endpoint.bufferedBytes + this.#intake.bufferedBytes;
  }

  /** Does all that can be done now. */
  run(): void {
    if (this.#isRunning || this.hasEnded) {
      return;
    }
    this.#isRunning = true;
    try {
      this.#intake.poll();
      do {
        while (this.#dispatch() || (this.#canTakeInput() && this.#pump.feed())) {}
        this.#settle();
      } while (this.#dispatch());
    } catch (cause) {
      this.#end(asItlsError(cause, "internal", "The connection failed"));
    } finally {
      this.#isRunning = false;
    }
    this.#policy.afterRun?.(this);
  }

  /** Called by the policy, once. The channel's messages wait for its `start`. */
  attach(session: Session): Channel {
    this.channel = new Channel(session, this.endpoint.delivery?.helloId, this.sender);
    session.listener = this;
    this.#stopLimitingHandshake();
    return this.channel;
  }

  /** It is called just before those who wait for `closed`, and takes far less memory than they do. */
  onClosed(listener: CloseListener): void {
    if (this.closed.isSettled) {
      this.closed.promise.then((info) => listener(this, info));
    } else {
      this.#closeListeners = this.#closeListeners.concat([listener]);
    }
  }

  /** Writes a frame that goes before the channel's messages. */
  write(output: Output): void {
    this.#writer.write(output);
  }

  /** Ends this direction after what was sent, and reads on for as long as the peer writes. */
  halfClose(): Promise<void> {
    if (!this.canSend) {
      return this.error === undefined || this.error.code === "closed"
        ? Promise.resolve()
        : Promise.reject(this.error);
    }
    const done = new Milestone();
    this.#halfClosed = done;
    this.#enter("half-closed");
    return done.promise;
  }

  /** Closes now, after what was sent. */
  close(options: CloseOptions = {}): void {
    encodeClose(options);
    if (this.#state !== "closing" && !this.hasEnded) {
      this.#ownClose = options;
      this.#enter("closing");
    }
  }

  /** Closes once the application has answered what it was sent. A gateway has a client that can go first do so. */
  shutDown(options: CloseOptions): void {
    if (this.channel?.isAcknowledged && this.endpoint.role === "server" && !this.hasWriter) {
      this.#askToLeave(options, encodeLeave(options));
    } else {
      this.#drain(options);
    }
  }

  /** Closes in good order, but within a time that the peer cannot prolong. */
  endEpoch(): void {
    const { endpoint } = this;
    if (this.#outcome === EPOCH_ENDED || this.hasEnded) {
      return;
    }
    this.#outcome = EPOCH_ENDED;
    within(this.settings.closeTimeoutMs, this.closed.promise, "background").catch(() =>
      this.abort(retryable("timeout", "The epoch has ended, and the peer did not close in time.")),
    );
    // A gateway could not answer what crossed its own close.
    if (endpoint.role === "server" && !endpoint.isStream) {
      this.#askToLeave(EPOCH_ENDED, encodeLeave());
    } else {
      this.#drain(EPOCH_ENDED);
    }
  }

  abort(error?: ItlsError): void {
    const { channel } = this;
    // The peer then knows exactly which of its messages were handled.
    if (channel?.isAcknowledged && channel.hasArrivals && !channel.hasFinished && this.endpoint.canSend) {
      this.write(channel.finalAck());
    }
    this.endpoint.abort(error);
    if (this.#intake.isWaiting || this.endpoint.error === undefined) {
      this.#end(
        this.endpoint.error ?? error ?? new ItlsError("aborted", "The connection was aborted on this side."),
      );
    }
    this.run();
  }

  /** Why nothing more can be sent. */
  endError(): ItlsError {
    const reason = this.#outcome?.reason ?? this.endpoint.peerClose?.reason;
    this.error ??= closedWithoutStack(
      `The connection is closed${reason ? `: ${JSON.stringify(reason)}` : ""}.`,
    );
    return this.error;
  }

  /** Whether it is this connection's own end that failed a call with this error, and not that of another. */
  isOwnEnd(error: ItlsError): boolean {
    const pump = this.#pump;
    return (
      error === this.error || error === this.channel?.session.end || (pump.isGone && error === pump.lossError)
    );
  }

  // What its pump, intake and session call. They are methods, since closures would be a tenth of an idle
  // connection.

  maxBacklog(): number {
    return this.#state === "handshake" ? MAX_BACKLOG_BEFORE_OPEN : this.settings.maxQueuedBytes;
  }

  heard(): void {
    this.timeouts.heard();
  }

  // A long message on a slow link is progress, by every measure.
  drained(): void {
    this.timeouts.heard();
    this.timeouts.noteUse();
    this.progressed();
  }

  noteUse(): void {
    this.timeouts.noteUse();
  }

  progressed(): void {
    this.progressAt = performance.now();
  }

  leaving(reason: string): void {
    this.channel === undefined
      ? this.abort(retryable("closed", reason))
      : this.shutDown({ code: GOING_AWAY, reason });
  }

  lost(error: ItlsError): void {
    // The answer to this side's close may be the datagram that went down with the carrier.
    this.#state === "closing" || this.endpoint.peerHasClosed ? this.#end(undefined) : this.abort(error);
  }

  hasPassed(limitMs: number, since = this.progressAt): boolean {
    this.#deadlines ??= new Deadlines(() => this.run());
    return this.#deadlines.hasPassed(limitMs, since);
  }

  inboxChanged(): void {
    if (this.peerHasEnded) {
      this.progressed();
    }
    this.run();
  }

  outboxChanged(): void {
    this.run();
  }

  onSignal(signal: Parameters<IntakeOwner["onSignal"]>[0]): void {
    if (signal.type === "error") {
      this.#end(signal.error);
    } else if (signal.type !== "leave") {
      this.#onPeerEnd();
    } else if (signal.code === undefined) {
      this.endEpoch();
    } else if (!this.hasWriter) {
      this.#outcome ??= { code: signal.code, reason: signal.reason };
      this.#drain({});
    }
  }

  #dispatch(): boolean {
    if (this.hasEnded || !this.endpoint.hasEvents) {
      return false;
    }
    for (const event of this.endpoint.takeEvents()) {
      if (!this.hasEnded) {
        this.#onEvent(event);
      }
    }
    return true;
  }

  #onEvent(event: EndpointEvent): void {
    switch (event.type) {
      case "open":
        this.#state = "open";
        this.timeouts.start();
        this.#policy.onOpen(this);
        break;
      case "confirmed":
        this.#isConfirmed = true;
        this.#stopLimitingHandshake();
        this.confirmed.resolve();
        break;
      case "pause":
        this.#policy.answer(event, this.endpoint).then(
          () => this.run(),
          (cause) => this.abort(asItlsError(cause, "internal", "The handshake failed")),
        );
        break;
      case "keylog":
        notify(this.settings.keyLog, event.line);
        break;
      case "trace":
        notify(this.settings.trace, event.trace);
        break;
      case "ticket":
      case "watermark":
        this.#save(event);
        break;
      default:
        this.#onInput(event);
    }
  }

  #onInput(input: Input): void {
    if (input.type === "error" && this.channel === undefined) {
      this.#end(input.error);
      return;
    }
    this.#intake.push(input);
    if (this.channel === undefined) {
      this.#stopLimitingHandshake();
    }
  }

  // They are saved in order, since a later one may undo an earlier.
  #save(event: KeptEvent): void {
    const saved = this.#saved?.then(() => this.#policy.keep(event)) ?? this.#policy.keep(event);
    this.#saved = saved;
    this.#writer.isHeld = this.endpoint.role === "server";
    saved.then(() => {
      this.#saved = this.#saved === saved ? undefined : this.#saved;
      this.#writer.isHeld &&= this.#saved !== undefined;
      this.run();
    });
  }

  /** A client that has said that it will open a session must also do that in time. */
  #stopLimitingHandshake(): void {
    if (this.#isConfirmed && (this.channel !== undefined || this.#intake.isWaiting)) {
      this.timeouts.stopLimitingHandshake();
    }
  }

  #canTakeInput(): boolean {
    const isBehind = this.#isConfirmed && this.#intake.hasDeferred;
    return !this.hasEnded && !this.endpoint.paused && !isBehind && !this.#intake.isFull;
  }

  #enter(state: State): void {
    this.#state = state;
    this.progressed();
    this.run();
  }

  #drain(options: CloseOptions): void {
    const { channel } = this;
    if (this.#state !== "open" || channel === undefined) {
      return;
    }
    if (options === EPOCH_ENDED && this.hasWriter) {
      // A close would tell the peer that the stream was whole.
      this.abort(retryable("connection-lost", "The epoch ended before the stream did. Connect again."));
      return;
    }
    this.#ownClose = options;
    channel.keepForNextConnection();
    this.#enter("draining");
  }

  #askToLeave(options: CloseOptions, leave: Uint8Array): void {
    if (this.#state === "open" && this.endpoint.canSend) {
      this.endpoint.write({ kind: "control", bytes: leave });
      within(this.settings.closeTimeoutMs / 2, this.closed.promise, "background").catch(() =>
        this.#drain(options),
      );
      this.run();
    }
  }

  #onPeerEnd(): void {
    const { channel } = this;
    const closed = this.endError();
    if (channel === undefined) {
      this.abort(closed);
      return;
    }
    if (channel.session.kind !== "client") {
      channel.inbox.end(closed);
    }
    if (this.expectsNoReply) {
      channel.session.rejectRequests(closed);
    }
    this.progressed();
    this.#drain({});
  }

  #settle(): void {
    const { channel, endpoint } = this;
    if (channel !== undefined && !this.hasEnded) {
      this.#writer.acknowledge(channel);
      this.#writer.transmit(channel);
      if (this.#pump.isGone && channel.session.kind === "connection" && !channel.isDrained) {
        channel.session.finish(this.#pump.lossError);
      }
      this.#checkReading(channel);
      this.#advanceClose(channel);
    }
    if (this.hasEnded) {
      return;
    }
    this.#writer.flush();
    if (this.#state === "handshake" && endpoint.role === "client" && this.hasWritten) {
      endpoint.workAhead();
    }
    // A handshake that waits reads on a little, or it could not tell that its peer has gone.
    const readsOn = this.#state === "handshake" && this.#pump.bufferedBytes < READ_AHEAD_IN_HANDSHAKE;
    this.#pump.setPaused(!readsOn && !this.#canTakeInput());
    if (endpoint.peerHasClosed || this.#state === "closing" || this.#pump.isGone) {
      this.#endIfDue();
    }
    this.#deadlines?.schedule();
  }

  #checkReading(channel: Channel): void {
    const since = isStalled(channel) ? (this.#stalledSince ?? performance.now()) : undefined;
    const { endpoint, hasWriter, settings } = this;
    this.#stalledSince = since;
    if (
      since !== undefined &&
      this.hasPassed(stallPatienceMs(channel, endpoint.role, hasWriter, settings.closeTimeoutMs), since)
    ) {
      this.abort(stallError());
    }
  }

  /** The rule is at the top of closing.ts. */
  #advanceClose(channel: Channel): void {
    const { endpoint } = this;
    const { closeTimeoutMs } = this.settings;
    if (this.#state === "draining") {
      // Only a writer knows where its stream ends.
      if (
        (this.hasWriter && this.peerHasEnded) ||
        !this.hasPassed(sendingPatienceMs(channel, closeTimeoutMs))
      ) {
        return;
      }
      this.#state = "closing";
      if (!channel.isAcknowledged && endpoint.peerHasClosed && channel.isBehind) {
        // This peer would take a close_notify to mean that all it sent was read.
        const late = "The peer closed, and its last messages were not read in time. See closeTimeoutMs.";
        this.abort(retryable("timeout", late));
      }
    }
    if ((this.#state !== "closing" && this.#state !== "half-closed") || !endpoint.canSend) {
      return;
    }
    if (channel.isAcknowledged) {
      if (writeLastFrames(this, channel, this.#writer, this.#ownClose)) {
        this.#sendCloseNotify({});
      }
    } else if (channel.isDrained) {
      channel.sending = "ended";
      this.#sendCloseNotify(this.#ownClose);
    }
    if (channel.sending === "ended" && this.#halfClosed !== undefined) {
      this.#writer.resolveWhenWritten(this.#halfClosed);
      this.#halfClosed = undefined;
    }
  }

  #sendCloseNotify(options: CloseOptions | undefined): void {
    this.timeouts.stopPinging();
    this.endpoint.close(options);
  }

  #endIfDue(): void {
    const { endpoint } = this;
    const pump = this.#pump;
    const hasPeerClosed = endpoint.peerHasClosed && !this.#intake.isWaiting;
    // On datagrams this side's close_notify may wait for its ticket to be acknowledged.
    const hasAnswered = !endpoint.canSend && endpoint.datagram?.timeoutMs === undefined;
    const ms = this.settings.closeTimeoutMs;
    if (hasPeerClosed) {
      this.timeouts.stopPinging();
    }
    if (hasPeerClosed && endpoint.outputSize === 0 && (hasAnswered || pump.isGone)) {
      this.#end(undefined);
    } else if ((this.#state === "closing" || pump.isGone) && this.hasPassed(ms)) {
      const late = `The close made no progress for ${ms} ms, so the peer may not have had everything.`;
      // On datagrams, a peer that has closed may have left before its last acknowledgement.
      this.#end(
        hasPeerClosed && !this.isReliable
          ? undefined
          : pump.isGone
            ? pump.lossError
            : retryable("timeout", late),
      );
    }
  }

  #end(error: ItlsError | undefined): void {
    if (this.hasEnded) {
      return;
    }
    const { code, reason } = this.#outcome ?? this.endpoint.peerClose ?? {};
    this.#state = "closed";
    this.error = error ?? this.error;
    this.progressed();
    this.#intake.clear();
    stopWatchingEpoch(this);
    this.timeouts.stop();
    this.#writer.stop();
    this.#deadlines?.stop();
    error === undefined ? this.endpoint.destroy() : this.endpoint.abort(error);
    this.#pump.finish(error === undefined ? this.settings.closeTimeoutMs : ALERT_GRACE_MS);
    const failure = this.#releaseSession(error);
    const undelivered = failure?.undelivered && { undelivered: failure.undelivered };
    if (error !== undefined) {
      this.opened.reject(error);
      this.confirmed.reject(error);
      this.#announce({ error: failure ?? error, ...undelivered });
    } else {
      within(this.settings.closeTimeoutMs, Promise.resolve(this.#saved))
        .catch(ignore)
        .then(() => this.#announce({ code, reason, ...undelivered }));
    }
  }

  /** Returns the error of a session that ends with this connection. */
  #releaseSession(error: ItlsError | undefined): ItlsError | undefined {
    const { channel } = this;
    const cause = error ?? this.endError();
    if (channel?.session.listener === this) {
      channel.session.listener = undefined;
    }
    if (channel !== undefined && channel.session.kind !== "client") {
      channel.inbox.end(cause);
    }
    if (
      error?.code === "message-too-large" &&
      this.endpoint.hasPeerAlerted &&
      channel?.session.kind !== "connection"
    ) {
      channel?.giveUpLargest(error.message);
    }
    const goesOn = this.#policy.onEnd(this, error);
    // A session that goes on sends these again, if its peer acknowledges.
    this.#writer.settle(goesOn && channel?.isAcknowledged ? undefined : cause);
    this.#halfClosed?.reject(cause);
    return goesOn ? undefined : channel?.session.finish(cause);
  }

  #announce(info: CloseInfo): void {
    for (const listener of this.#closeListeners) {
      queueMicrotask(() => listener(this, info));
    }
    this.closed.resolve(info);
  }
}
