import type { EndpointMessage } from "../endpoint/message.js";
import type { MessageKind } from "../engine/abi.js";
import { type ItlsError, retryable } from "../errors.js";
import { type Bytes, fromUtf8 } from "../util/bytes.js";
import {
  type Ack,
  type DataFrame,
  deliveryFault,
  type EndFrame,
  encodeFrame,
  type Frame,
  WINDOW,
} from "./frames.js";
import type { Inbox } from "./inbox.js";
import { type Envelope, Message, type ReplySink } from "./message.js";
import type { Outgoing } from "./outgoing.js";
import { type Session, unsupported } from "./session.js";

/** What to give the Endpoint next, and the entry that it holds, if any. */
export interface Output {
  readonly kind: MessageKind;
  readonly bytes: Uint8Array;
  readonly entry?: Outgoing;
}

/** Where the peer's messages on this connection stand in its numbering, and in the inbox's. */
export interface Numbering {
  /** The first has the number after this one. */
  readonly base: number;
  /** What to add to a number for the inbox. */
  readonly offset: number;
  /** Those up to this number are marked as redelivered. */
  readonly inDoubt: number;
}

/** An incoming message, with what its frame said. */
export interface Arrival
  extends Omit<EndpointMessage, "text">,
    Pick<DataFrame, "isRequest" | "replyTo" | "first"> {}

/** Whether a first message is known to be new, may have been delivered, or has been handled. */
export interface FirstVerdict {
  readonly status: "new" | "doubtful" | "handled";
  readonly onHandled?: () => void;
}

interface SizeLimit {
  /** Throws for a message that the connection cannot carry. */
  checkSize(size: number): void;
}

// A larger message is not copied just to put an ack in its record.
const MAX_SIZE_WITH_ACK = 16_000;

export function arrivalOf(frame: DataFrame, early: EndpointMessage["early"]): Arrival {
  const bytes = frame.bytes as Bytes;
  const data = frame.kind === "text" ? fromUtf8(bytes) : bytes;
  if (data === undefined) {
    throw deliveryFault("a text message is not UTF-8");
  }
  return { bytes, data, early, isRequest: frame.isRequest, replyTo: frame.replyTo, first: frame.first };
}

const control = (frame: Frame): Output => ({ kind: "control", bytes: encodeFrame(frame) });

/**
 * One connection's use of a session: it counts what arrives, and says what to write next. With a peer that does
 * not acknowledge, messages pass straight through it.
 */
export class Channel {
  readonly session: Session;
  readonly inbox: Inbox;
  readonly isAcknowledged: boolean;
  /**
   * "held" until the gateway has accepted the client or answered its `open`. "replies" once a client that will
   * return has been asked to leave, and keeps its other messages for the next connection, or "none" if it was held.
   */
  sending: "held" | "all" | "replies" | "none" | "ended" = "held";
  /** The close was not the client's own idea, so what is left deserves another connection. */
  wasDismissed = false;
  closesFirst = false;
  /** On a client whose first message is a request. */
  firstAnswer: Promise<Message> | undefined;
  /** Set when it is detached. */
  unacknowledgedFirst: Outgoing | undefined;
  /** What the peer's `end` said. */
  peerEnd: EndFrame | undefined;
  /** The peer has said that the window stops it, and nothing has been acknowledged since. */
  isPeerBlocked = false;
  /** The peer's final ack has come, or this side's has gone. */
  hasPeerFinished = false;
  hasFinished = false;
  /** How many of the requests that it has brought have no reply yet. */
  unanswered = 0;
  /** False in a session until both sides know where its numbering stands. */
  isNumbered: boolean;
  readonly #helloId: string;
  #peerStream = "";
  readonly #replySink: ReplySink;
  #numbering: Numbering;
  #isDetached = false;
  /** How many numbered messages and skips have arrived, and how many replies. */
  #arrived = 0;
  #replies = 0;
  /** 1 if a first message has arrived, which is counted and not numbered. */
  #first = 0;
  #sentHandled = 0;
  #sentReplies = 0;
  #sentCost: number;
  /** The peer waits for an ack of this many. */
  #urgentCount = Infinity;
  /** What this side has told the peer since it last wrote a message. */
  #lastHint: "ack-request" | "blocked" | undefined;

  /** Without `helloId`, the peer does not acknowledge. */
  constructor(session: Session, helloId: string | undefined, replySink: ReplySink) {
    this.session = session;
    this.inbox = session.inbox;
    this.isAcknowledged = helloId !== undefined;
    this.isNumbered = helloId === undefined;
    this.#helloId = helloId ?? "";
    this.#replySink = replySink;
    this.#numbering = { base: 0, offset: this.inbox.received, inDoubt: 0 };
    this.#sentCost = this.inbox.handledCost;
  }

  /** Lets the session's messages go, and says how the peer's are numbered if that is not from 1. */
  start(numbering = this.#numbering): void {
    this.#numbering = numbering;
    this.#peerStream = this.session.peerStream;
    this.isNumbered = true;
    this.sending = this.sending === "held" ? "all" : this.sending;
    if (!this.isAcknowledged) {
      this.session.rejectFlushes(unsupported("flush"));
    }
  }

  /** "soon" allows an ack to wait for more to acknowledge, or for a message to ride with. */
  get ackDue(): "no" | "soon" | "now" {
    const handled = this.#count(this.inbox.handled);
    if (
      !this.isAcknowledged ||
      this.hasFinished ||
      (handled === this.#sentHandled && this.#replies === this.#sentReplies)
    ) {
      return "no";
    }
    const hasFreedMuch = this.inbox.handledCost - this.#sentCost >= WINDOW / 4;
    return hasFreedMuch || handled >= this.#urgentCount ? "now" : "soon";
  }

  /** Whether it has nothing more to write before its end. */
  get isDrained(): boolean {
    return (this.sending !== "all" && this.sending !== "held") || this.session.waitingCost === 0;
  }

  get hasWork(): boolean {
    return this.session.outbox.waitingCost > 0 || this.session.isFlushing;
  }

  get hasArrivals(): boolean {
    return this.#first + this.#arrived + this.#replies > 0;
  }

  /** Whether the application is a reader, and has not come to the end of what the peer sent. */
  get isBehind(): boolean {
    const { inbox } = this;
    return this.session.kind !== "client" && inbox.activity === "working" && !inbox.isEmpty && inbox.wasAsked;
  }

  /** The peer waits in `flush` for messages that nobody is known to be reading. */
  get isFlushIgnored(): boolean {
    return this.#urgentCount < Infinity && this.inbox.activity === "unread";
  }

  get isBlocked(): boolean {
    return this.#lastHint === "blocked";
  }

  receive(arrival: Arrival): void {
    const { session, inbox } = this;
    if (this.peerEnd !== undefined) {
      throw deliveryFault("a message came after its end");
    }
    if (arrival.replyTo !== undefined) {
      this.#replies++;
      const stream = arrival.replyTo === 0 ? this.#helloId : session.ownStream;
      const reply = this.#message(arrival, `${stream}.${arrival.replyTo}.reply`, 0, false);
      session.receiveReply(arrival.replyTo, reply);
      return;
    }
    const { base, offset, inDoubt } = this.#numbering;
    const number = base + ++this.#arrived;
    // A client's inbox outlasts its connections, so it may hold this one already.
    if (offset + number > inbox.received && !this.#isRefusing) {
      inbox.push(
        this.#message(arrival, `${session.peerStream}.${number}`, number, number <= inDoubt),
        offset + number,
      );
    }
  }

  /** On a gateway, for the message that was meant for the first flight. */
  receiveFirst(arrival: Arrival, { status, onHandled }: FirstVerdict): void {
    if (this.#first + this.#arrived > 0 || this.peerEnd !== undefined) {
      throw deliveryFault("a first message came after another");
    }
    this.#first = 1;
    if (status !== "handled") {
      const message = this.#message(arrival, `${this.#helloId}.0`, 0, status === "doubtful");
      this.inbox.push(message, this.inbox.received, onHandled);
    }
  }

  /** Says whether it acknowledges anything new. */
  receiveAck(ack: Ack): boolean {
    const { session } = this;
    const before = session.outbox.inFlightCost;
    if (this.hasPeerFinished || (ack.taken !== undefined && ack.taken < ack.handled)) {
      throw deliveryFault("an ack contradicts its final one");
    }
    this.hasPeerFinished = ack.taken !== undefined;
    this.#lastHint = this.isBlocked ? undefined : this.#lastHint;
    session.outbox.acknowledge(ack);
    session.settleFlushes();
    return session.outbox.inFlightCost < before;
  }

  receiveHint(hint: "skip" | "ack-request" | "blocked"): void {
    if (hint === "skip") {
      const { base, offset } = this.#numbering;
      const number = offset + base + ++this.#arrived;
      this.inbox.received = Math.max(this.inbox.received, this.#isRefusing ? 0 : number);
    } else if (hint === "blocked") {
      this.isPeerBlocked = true;
    } else {
      this.#urgentCount = this.#first + this.#arrived;
    }
  }

  /** A first message is answered on its own connection, and any other only to the numbering that it came in. */
  canReplyTo({ number }: Envelope): boolean {
    const isCurrent = number === 0 ? !this.#isDetached : this.#peerStream === this.session.peerStream;
    return isCurrent || this.session.kind === "connection";
  }

  noteAnswered(envelope: Envelope): void {
    envelope.isAnswered = envelope.isRequest;
    this.unanswered -= Number(envelope.isRequest);
  }

  /** The connection is going to close, so a client that will return sends no more messages on it. */
  keepForNextConnection(): void {
    if (this.session.kind === "client" && this.sending !== "ended") {
      this.sending = this.sending === "all" ? "replies" : "none";
      this.wasDismissed = true;
    }
  }

  /** On a client. `first` is undefined if the message has been accepted as early data. */
  sendFirst(entry: Outgoing, first: DataFrame["first"]): Output | undefined {
    const { kind, bytes, answer } = entry;
    this.session.outbox.keep(entry);
    this.session.expectReply(entry);
    return (
      first && { ...control({ type: "data", kind, bytes, first, isRequest: answer !== undefined }), entry }
    );
  }

  /** The next message that may go, or else a hint for the peer. With `withAck`, an ack that is due rides along. */
  next(limit: SizeLimit, withAck: boolean): Output | undefined {
    if (this.sending !== "all" && this.sending !== "replies") {
      return undefined;
    }
    if (!this.isAcknowledged) {
      return this.sending === "all" ? this.#nextUnacknowledged(limit) : undefined;
    }
    const { outbox } = this.session;
    const hasRoom = this.sending === "all" && (!outbox.isWindowFull || this.hasPeerFinished);
    const entry = (hasRoom ? this.#takeMessage(limit) : undefined) ?? outbox.takeReply();
    if (entry === undefined) {
      return this.#nextHint();
    }
    outbox.keep(entry);
    this.#lastHint = undefined;
    return this.#encode(entry, withAck);
  }

  ack(): Output {
    return control({ type: "ack", ...this.#takeAck() });
  }

  /** After this, the peer knows which of its messages the application has seen, and no more are acknowledged. */
  finalAck(): Output {
    const { inbox, session } = this;
    // What stays readable might still be delivered. A gateway drops it, since its client will send it again.
    if (session.kind === "gateway") {
      inbox.stop(retryable("connection-lost", "The connection closed before all its messages were read."));
    }
    const taken = session.kind === "gateway" ? this.#count(inbox.taken) : this.#first + this.#arrived;
    this.hasFinished = true;
    return control({ type: "ack", ...this.#takeAck(), taken });
  }

  end(): Output {
    const { kind, isClosing, awaitsReplies } = this.session;
    const returns = kind === "client" && (!isClosing || (!this.session.isFlushed && this.wasDismissed));
    this.sending = "ended";
    return control({ type: "end", returns, awaitsReplies, closesFirst: this.closesFirst });
  }

  /** The peer has refused a message for its size, and would refuse it on every later connection too. */
  giveUpLargest(reason: string): void {
    const { outbox } = this.session;
    const largest = outbox.largestInFlight;
    this.session.giveUp(
      outbox.entries().filter(({ bytes }) => largest > 0 && bytes.length >= largest),
      reason,
    );
  }

  /** The connection has ended, and the session goes on. A first message and its reply were for this one alone. */
  detach(): void {
    const removed = this.session.outbox.rewind(({ number, replyTo }) => (replyTo ?? number) !== 0);
    this.sending = "ended";
    this.#isDetached = true;
    this.unacknowledgedFirst = removed.find(
      ({ replyTo, state }) => replyTo === undefined && state === "kept",
    );
    if (this.firstAnswer !== undefined) {
      const lost = retryable(
        "connection-lost",
        "The connection ended before the early request was answered.",
      );
      this.session.rejectRequests(lost, 0, 0);
    }
    for (const { sent } of removed) {
      sent.resolve();
    }
    this.session.settleFlushes();
  }

  get #isRefusing(): boolean {
    return this.hasFinished && this.session.kind === "gateway";
  }

  /** How many of this connection's messages lie at or before that place in the inbox. */
  #count(inboxNumber: number): number {
    const { base, offset } = this.#numbering;
    return Math.max(0, Math.min(inboxNumber - offset - base, this.#arrived) + this.#first);
  }

  #takeAck(): Ack {
    const handled = this.#count(this.inbox.handled);
    this.isPeerBlocked &&= handled === this.#sentHandled;
    this.#urgentCount = handled >= this.#urgentCount ? Infinity : this.#urgentCount;
    this.#sentHandled = handled;
    this.#sentReplies = this.#replies;
    this.#sentCost = this.inbox.handledCost;
    return { handled, replies: this.#replies };
  }

  #message(arrival: Arrival, id: string, number: number, redelivered: boolean): Message {
    const isRequest = arrival.isRequest === true;
    this.unanswered += Number(isRequest);
    return new Message(arrival, { id, number, redelivered, isRequest, source: this.#replySink });
  }

  #encode(entry: Outgoing, withAck: boolean): Output {
    const { kind, bytes, replyTo, answer } = entry;
    if (entry.state === "withdrawn" && replyTo === undefined) {
      return control({ type: "skip" });
    }
    const ack =
      withAck && bytes.length <= MAX_SIZE_WITH_ACK && this.ackDue !== "no" ? this.#takeAck() : undefined;
    if (answer === undefined && replyTo === undefined && ack === undefined) {
      return { kind, bytes, entry };
    }
    if (answer !== undefined) {
      this.session.expectReply(entry);
    }
    return {
      ...control({ type: "data", kind, bytes, replyTo, ack, isRequest: answer !== undefined }),
      entry,
    };
  }

  #nextHint(): Output | undefined {
    const { outbox, isFlushing } = this.session;
    const isBlocked = this.sending === "all" && outbox.hasWaitingMessages;
    const hint = isBlocked ? "blocked" : isFlushing && outbox.inFlightCost > 0 ? "ack-request" : undefined;
    if (hint === undefined || hint === this.#lastHint) {
      return undefined;
    }
    this.#lastHint = hint;
    return control({ type: hint });
  }

  /** A client's message may have been stored under a higher limit, or queued for what turns out to be datagrams. */
  #takeMessage(limit: SizeLimit): Outgoing | undefined {
    const entry = this.session.outbox.takeMessage();
    try {
      limit.checkSize(entry?.bytes.length ?? 0);
    } catch (error) {
      const [refused, refusal] = [entry as Outgoing, error as ItlsError];
      refused.sent.isSettled ? this.session.giveUp([refused], refusal.message) : refused.withdraw(refusal);
    }
    return entry;
  }

  #nextUnacknowledged(limit: SizeLimit): Output | undefined {
    const { session } = this;
    for (let entry = this.#takeMessage(limit); entry !== undefined; entry = this.#takeMessage(limit)) {
      if (entry.answer !== undefined) {
        entry.withdraw(unsupported("request"));
      }
      const isWanted = entry.state === "kept";
      session.outbox.forget(entry);
      session.settleFlushes();
      if (isWanted) {
        return { kind: entry.kind, bytes: entry.bytes, entry };
      }
    }
    return undefined;
  }
}
