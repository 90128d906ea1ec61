import { Channel, type Output } from "../delivery/channel.js";
import { holdsMessage, WINDOW } from "../delivery/frames.js";
import type { Session, SessionListener } from "../delivery/session.js";
import { type CloseOptions, encodeClose, encodeLeave, GOING_AWAY } from "../endpoint/control.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent } from "../endpoint/events.js";
import { asItlsError, ItlsError, retryable, type UndeliveredMessage } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { ignore, notify } from "../util/async.js";
import { Milestone } from "../util/milestone.js";
import { Timer, Watchdog, within } from "../util/timer.js";
import type { Carrier, CarrierName } from "./carrier.js";
import { EPOCH_ENDED, readingPatienceMs, sendingPatienceMs, stallPatienceMs } from "./closing.js";
import { DatagramPump } from "./datagram-pump.js";
import { Deadlines } from "./deadlines.js";
import { stopWatchingEpoch } from "./epoch-end.js";
import { Intake, type IntakeOwner } from "./intake.js";
import { Liveness, type LivenessSubject } from "./liveness.js";
import type { KeptEvent, Policy } from "./policy.js";
import type { Pump, PumpListener } from "./pump.js";
import { ConnectionSender, type SenderOwner } from "./sender.js";
import { StreamPump } from "./stream-pump.js";
import { ACK_DELAY_MS, Writer } from "./writer.js";

/** How a connection ended: with the peer's code and reason, if it gave any, or with an error. */
export interface CloseInfo {
  readonly code?: number | undefined;
  readonly reason?: string | undefined;
  readonly error?: ItlsError | undefined;
  /** Only if there are any: the messages that the peer did not acknowledge, and that will not be sent again. */
  readonly undelivered?: readonly UndeliveredMessage[];
}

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
const MAX_UNREAD_WITHOUT_WINDOW = 2 ** 20;

export function handshakeTimeout(ms: number): ItlsError {
  return retryable(
    "timeout",
    `The handshake did not finish within ${ms} ms. Check that the peer speaks iTLS, or raise handshakeTimeoutMs.`,
  );
}

/**
 * Runs an Endpoint over a carrier, in real time, from the first byte to the close. Whatever happens ends with `run`,
 * which feeds the Endpoint, acts on its events, moves the close along, and writes, in that order.
 */
export class ConnectionDriver
  implements PumpListener, LivenessSubject, SessionListener, IntakeOwner, SenderOwner
{
  readonly endpoint: Endpoint;
  readonly carrierName: CarrierName;
  readonly settings: ConnectionSettings;
  readonly sender = new ConnectionSender(this);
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
  /** Called just before those who wait for `closed`. One function can serve every connection. */
  onClosed: ((driver: ConnectionDriver, info: CloseInfo) => void) | undefined;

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
  #isRunning = false;
  #isConfirmed = false;

  #deadlines: Deadlines | undefined;
  #stalledSince: number | undefined;
  /** Bounds the handshake, and later the wait for a peer that was asked to leave. */
  #limit: Timer | undefined;
  #idleness: Watchdog | undefined;
  #liveness: Liveness | undefined;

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
    this.#writer = new Writer(endpoint, this.#pump);
    if (endpoint.role === "server") {
      this.#limitHandshake();
    }
    this.run();
  }

  get carrier(): Carrier {
    return this.#pump.carrier;
  }

  get isReliable(): boolean {
    return this.endpoint.datagram === undefined;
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

  /** Why nothing more can be sent. It is made once, since a stack trace is dear. */
  endError(): ItlsError {
    const reason = this.#outcome?.reason ?? this.endpoint.peerClose?.reason;
    this.error ??= new ItlsError(
      "closed",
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

  /** Finds out soon whether the path still works. */
  probe(): void {
    this.#liveness?.probe();
  }

  // What its pump, liveness, intake and session call. They are methods, since closures would be a tenth of an idle
  // connection.

  maxBacklog(): number {
    return this.#state === "handshake" ? MAX_BACKLOG_BEFORE_OPEN : this.settings.maxQueuedBytes;
  }

  heard(): void {
    this.#liveness?.heard();
  }

  // A long message on a slow link is progress, by every measure.
  drained(): void {
    this.#liveness?.heard();
    this.#idleness?.touch();
    this.progressed();
  }

  noteUse(): void {
    this.#idleness?.touch();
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

  giveUp(waitedMs: number): void {
    this.abort(retryable("timeout", `The peer did not answer a ping in ${waitedMs} ms.`));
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
    const events = this.hasEnded ? [] : this.endpoint.takeEvents();
    for (const event of events) {
      if (!this.hasEnded) {
        this.#onEvent(event);
      }
    }
    return events.length > 0;
  }

  #onEvent(event: EndpointEvent): void {
    switch (event.type) {
      case "open":
        this.#onOpen();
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

  #onInput(input: Parameters<Intake<ConnectionDriver>["push"]>[0]): void {
    if (input.type === "error" && this.channel === undefined) {
      this.#end(input.error);
      return;
    }
    if (input.type === "message" || (input.type === "control" && holdsMessage(input.bytes))) {
      this.#idleness?.touch();
    }
    // Datagrams cannot be held back, so those that find no room are lost.
    if (this.isReliable || input.type !== "message" || !this.#isInboxFull) {
      this.#intake.push(input);
    }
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

  #limitHandshake(): void {
    const ms = this.settings.handshakeTimeoutMs;
    this.#limit = new Timer("foreground");
    this.#limit.set(ms, () => this.abort(handshakeTimeout(ms)));
  }

  /** A client that has said that it will open a session must also do that in time. */
  #stopLimitingHandshake(): void {
    if (this.#isConfirmed && (this.channel !== undefined || this.#intake.isWaiting)) {
      this.#limit?.clear();
      this.#limit = undefined;
    }
  }

  #onOpen(): void {
    const { liveness, idleTimeoutMs } = this.settings;
    this.#state = "open";
    // `connect` has limited it so far. From here, a gateway that drops a datagram client gives no sign.
    if (this.endpoint.role === "client" && !this.isReliable) {
      this.#limitHandshake();
    }
    if (idleTimeoutMs !== undefined) {
      const close = (): void => this.close({ code: GOING_AWAY, reason: "idle timeout" });
      this.#idleness = new Watchdog("background", () => idleTimeoutMs, close);
      this.#idleness.check();
    }
    if (liveness !== undefined && !(this.endpoint.isStream && this.isReliable)) {
      this.#liveness = new Liveness(liveness, this);
    }
    this.#policy.onOpen(this);
  }

  get #isInboxFull(): boolean {
    const { channel } = this;
    if (channel === undefined) {
      return false;
    }
    // A peer that keeps to the window never fills the larger limit, so its pings and acks always get through.
    const usual = channel.isAcknowledged
      ? 2 * WINDOW + this.endpoint.maxMessageSize
      : MAX_UNREAD_WITHOUT_WINDOW;
    return (
      channel.inbox.size >= Math.max(usual, channel.inbox.isAbandoned ? this.settings.maxQueuedBytes : 0)
    );
  }

  #canTakeInput(): boolean {
    const isBehind = this.#isConfirmed && this.#intake.hasDeferred;
    return !this.hasEnded && !this.endpoint.paused && !isBehind && !this.#isInboxFull;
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

  #hasPassed(limitMs: number, since = this.progressAt): boolean {
    return this.#ensureDeadlines().hasPassed(limitMs, since);
  }

  #ensureDeadlines(): Deadlines {
    this.#deadlines ??= new Deadlines(() => this.run());
    return this.#deadlines;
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
    const { ackDueSince } = this.#writer;
    if (ackDueSince !== undefined) {
      this.#ensureDeadlines().add(ACK_DELAY_MS, ackDueSince);
    }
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

  /** A peer that waits because the application does not read is an error, and not a silent stall. */
  #checkReading(channel: Channel): void {
    const isStalled =
      (channel.isPeerBlocked || channel.isFlushIgnored) &&
      !channel.inbox.isAbandoned &&
      channel.ackDue === "no";
    this.#stalledSince = isStalled ? (this.#stalledSince ?? performance.now()) : undefined;
    if (
      isStalled &&
      this.#hasPassed(
        stallPatienceMs(channel, this.endpoint.role, this.hasWriter, this.settings.closeTimeoutMs),
        this.#stalledSince,
      )
    ) {
      const advice = "Read messages as they come, even those that need no action.";
      this.abort(
        new ItlsError("queue-full", `The peer is kept waiting, because this side does not read. ${advice}`),
      );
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
        !this.#hasPassed(sendingPatienceMs(channel, closeTimeoutMs))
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
      this.#closeWithAcks(channel);
    } else if (channel.isDrained) {
      channel.sending = "ended";
      this.#sendCloseNotify(this.#ownClose);
    }
    if (channel.sending === "ended" && this.#halfClosed !== undefined) {
      this.#writer.resolveWhenWritten(this.#halfClosed);
      this.#halfClosed = undefined;
    }
  }

  #closeWithAcks(channel: Channel): void {
    const { inbox, session } = channel;
    const isLast = this.peerHasEnded || (inbox.isAbandoned && channel.isPeerBlocked);
    const hasRead =
      channel.hasFinished ||
      (isLast && this.#hasPassed(readingPatienceMs(inbox, this.settings.closeTimeoutMs / 2)));
    const mayNotify =
      hasRead && (channel.peerEnd?.closesFirst ? this.endpoint.peerHasClosed : this.peerHasEnded);
    if (channel.isDrained && channel.sending !== "ended") {
      const code = encodeClose(this.#ownClose ?? {});
      const end = channel.end();
      if (code !== undefined) {
        this.write({ kind: "control", bytes: code });
      }
      // A close_notify says as much, except that a client will return.
      if (!mayNotify || session.kind === "client") {
        this.write(end);
      }
    }
    if (hasRead && !channel.hasFinished) {
      if (inbox.activity === "holding") {
        inbox.markHandled();
      }
      this.write(channel.finalAck());
    }
    if (mayNotify && channel.sending === "ended") {
      this.#sendCloseNotify({});
    }
  }

  #sendCloseNotify(options: CloseOptions | undefined): void {
    this.#liveness?.stop();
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
      this.#liveness?.stop();
    }
    if (hasPeerClosed && endpoint.outputSize === 0 && (hasAnswered || pump.isGone)) {
      this.#end(undefined);
    } else if ((this.#state === "closing" || pump.isGone) && this.#hasPassed(ms)) {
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
    this.#limit?.clear();
    this.#intake.clear();
    stopWatchingEpoch(this);
    for (const watch of [this.#idleness, this.#deadlines, this.#liveness]) {
      watch?.stop();
    }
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
    queueMicrotask(() => this.onClosed?.(this, info));
    this.closed.resolve(info);
  }
}
