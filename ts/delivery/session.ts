import { ItlsError, type UndeliveredMessage } from "../errors.js";
import { type Deferred, deferred } from "../util/async.js";
import { fromUtf8, toBase64Url } from "../util/bytes.js";
import { Queue } from "../util/queue.js";
import { ID_SIZE, WINDOW } from "./frames.js";
import { Inbox, type InboxListener } from "./inbox.js";
import type { Message } from "./message.js";
import { Outbox } from "./outbox.js";
import type { Outgoing } from "./outgoing.js";

export interface SessionListener extends InboxListener {
  /** There is something new to send. */
  outboxChanged(): void;
}

/** A place outside this process for a session's messages. */
export interface Journal {
  /** Calls `commit` once the entry is stored, in the order of the calls. If it rejects, the entry is not sent. */
  append(entry: Outgoing, commit: () => void): Promise<void>;
  /** The outbox has let go of every message up to this number. */
  release(number: number): void;
}

export function randomId(): string {
  return toBase64Url(crypto.getRandomValues(new Uint8Array(ID_SIZE)));
}

export function unsupported(what: string): ItlsError {
  return new ItlsError(
    "unsupported",
    `${what} needs acknowledgements. Datagrams and byte streams have none, and nor has a peer that runs itls 0.1.0 ` +
      "or another implementation without them.",
  );
}

/** The same error, with the messages that it leaves undelivered. */
export function withUndelivered(error: ItlsError, undelivered: readonly UndeliveredMessage[]): ItlsError {
  if (undelivered.length === 0) {
    return error;
  }
  const count = undelivered.length === 1 ? "1 message was" : `${undelivered.length} messages were`;
  const code = error.code === "closed" ? "undelivered" : error.code;
  return new ItlsError(code, `${error.message} ${count} not acknowledged: see error.undelivered.`, {
    ...error,
    cause: error.cause,
    undelivered,
  });
}

/**
 * The messages of one conversation, in both directions. That of `connect` lasts for one connection, and that of
 * `createClient` for many. It has no timer and does no I/O.
 */
export class Session implements InboxListener {
  /** Whose it is: one connection's, or a reconnecting client's at either end. */
  readonly kind: "connection" | "client" | "gateway";
  readonly outbox = new Outbox();
  /** A gateway's handlers each get their own, since each must see the end of its connection. */
  inbox: Inbox = new Inbox(this);
  /** What the ids of this side's messages begin with, and those of the peer's. */
  ownStream = "";
  peerStream = "";
  /** The application has closed the client, which will not come back. */
  isClosing = false;
  listener: SessionListener | undefined;
  journal: Journal | undefined;
  /** Hears of messages that are given up while the session goes on. */
  onUndelivered: ((error: ItlsError) => void) | undefined;
  #end: ItlsError | undefined;
  #order = 0;
  /** Entries that the journal is still storing. */
  #unstored: Queue<Outgoing> | undefined;
  #unstoredCost = 0;
  #flushes: Queue<{ readonly order: number; readonly done: Deferred<void> }> | undefined;
  /** Requests that have been written, by number. */
  #requests: Map<number, Outgoing> | undefined;
  /** Given up, and not yet reported to a `flush` or a `close`. */
  #lost: Queue<UndeliveredMessage & { readonly cost: number }> | undefined;
  #lostCost = 0;

  constructor(kind: Session["kind"]) {
    this.kind = kind;
  }

  /** Why nothing more can be sent, once it has ended. */
  get end(): ItlsError | undefined {
    return this.#end;
  }

  get isFlushed(): boolean {
    return this.#oldestOrder === Infinity;
  }

  get isFlushing(): boolean {
    return this.#flushes !== undefined && this.#flushes.length > 0;
  }

  get awaitsReplies(): boolean {
    return this.#requests !== undefined && this.#requests.size > 0;
  }

  /** The cost of what no connection is carrying yet. */
  get waitingCost(): number {
    return this.outbox.waitingCost + this.#unstoredCost;
  }

  get bufferedBytes(): number {
    return this.waitingCost + this.outbox.inFlightCost + this.#lostCost;
  }

  get #oldestOrder(): number {
    return Math.min(this.outbox.oldestOrder, this.#unstored?.first?.order ?? Infinity);
  }

  inboxChanged(): void {
    this.listener?.inboxChanged();
  }

  /** The entry may borrow the caller's buffer, which is copied unless it has gone by the end of the call. */
  send(entry: Outgoing): void {
    entry.order = ++this.#order;
    this.inbox.hasAnswered = true;
    if (this.journal === undefined || entry.replyTo !== undefined) {
      this.outbox.add(entry);
      this.listener?.outboxChanged();
      entry.copyBytes();
    } else {
      entry.copyBytes();
      this.#store(entry, this.journal);
    }
  }

  /** Resolves when all that was sent before the call is acknowledged. */
  flush(): Promise<void> {
    const done = deferred();
    if (this.#end?.undelivered !== undefined) {
      done.reject(this.#end);
    } else {
      this.#flushes ??= new Queue();
      this.#flushes.push({ order: this.#order, done });
      this.settleFlushes();
      this.listener?.outboxChanged();
    }
    return done.promise;
  }

  /** Called whenever the outbox has let go of something. */
  settleFlushes(): void {
    this.journal?.release(this.outbox.acknowledged);
    let error: ItlsError | undefined;
    while ((this.#flushes?.first?.order ?? Infinity) < this.#oldestOrder) {
      error ??= this.#takeLost();
      const done = this.#flushes?.shift()?.done;
      error === undefined ? done?.resolve() : done?.reject(error);
    }
  }

  rejectFlushes(error: ItlsError): void {
    for (const { done } of this.#flushes?.drain() ?? []) {
      done.reject(error);
    }
  }

  /** From now on, a reply with its number settles it. */
  expectReply(request: Outgoing): void {
    const { number, answer } = request;
    this.#requests ??= new Map();
    if (answer !== undefined && this.#requests.get(number) !== request) {
      const forget = (): unknown => this.#requests?.get(number) === request && this.#requests.delete(number);
      this.#requests.set(number, request);
      answer.promise.then(forget, forget);
    }
  }

  receiveReply(number: number, reply: Message): void {
    this.#requests?.get(number)?.answer?.resolve(reply);
    this.#requests?.delete(number);
  }

  /** For the written requests in this range of numbers, whose replies will not come. */
  rejectRequests(error: ItlsError, first = 0, last = Infinity): void {
    for (const [number, { answer }] of this.#requests ?? []) {
      if (number >= first && number <= last) {
        answer?.reject(error);
        this.#requests?.delete(number);
      }
    }
  }

  /** On a new connection: the peer has handled all up to `position`, and cannot tell about those up to `inDoubt`. */
  resume(position: number, inDoubt: number): void {
    const { outbox } = this;
    outbox.skipTo(position);
    outbox.inDoubt = Math.max(outbox.inDoubt, inDoubt);
    if (outbox.inDoubt > outbox.acknowledged) {
      const inDoubt = outbox
        .entries()
        .filter(({ number, mayRepeat }) => !mayRepeat && number <= outbox.inDoubt);
      this.giveUp(inDoubt, "The peer has lost its record of messages that were sent with redeliver: false.");
    }
    this.settleFlushes();
  }

  /** Rejects the calls whose messages have never been written. */
  withdrawUnsent(error: ItlsError): void {
    for (const entry of this.outbox.entries()) {
      if (entry.number > this.outbox.written && !entry.sent.isSettled) {
        entry.withdraw(error);
      }
    }
  }

  errorFor(entries: readonly Outgoing[], reason: string): ItlsError {
    return withUndelivered(
      new ItlsError("undelivered", reason),
      entries.map((entry) => this.#describe(entry)),
    );
  }

  /** Stops trying to deliver these, and tells the application now, and again at its next `flush` or `close`. */
  giveUp(entries: readonly Outgoing[], reason: string): void {
    const kept = entries.filter(({ state }) => state === "kept");
    if (kept.length === 0) {
      return;
    }
    const error = this.errorFor(kept, reason);
    for (const entry of kept) {
      this.#noteLost({ ...this.#describe(entry), cost: entry.cost });
      entry.withdraw(error);
    }
    this.onUndelivered?.(error);
  }

  /** The messages that are not known to have been handled. */
  undelivered(): UndeliveredMessage[] {
    const entries = [...this.outbox.entries(), ...(this.#unstored?.toArray() ?? [])];
    return [
      ...(this.#lost?.toArray() ?? []).map(({ id, data }) => ({ id, data })),
      ...entries.filter(({ state }) => state === "kept").map((entry) => this.#describe(entry)),
    ];
  }

  /** Ends it for good. Returns `cause`, with whatever is undelivered, as all who wait on it get it. */
  finish(cause: ItlsError): ItlsError {
    if (this.#end === undefined) {
      this.#end = this.isFlushed && !this.#lost?.length ? cause : withUndelivered(cause, this.undelivered());
      for (const entry of [...this.outbox.rewind(() => false), ...(this.#unstored?.drain() ?? [])]) {
        entry.withdraw(cause);
      }
      this.#lost = undefined;
      this.#unstoredCost = this.#lostCost = 0;
      this.rejectFlushes(this.#end);
      this.rejectRequests(cause);
    }
    return this.#end;
  }

  #store(entry: Outgoing, journal: Journal): void {
    const dequeue = (): boolean => {
      const isWanted = this.#unstored?.first === entry;
      this.#unstoredCost -= isWanted ? (this.#unstored?.shift()?.cost ?? 0) : 0;
      return isWanted;
    };
    this.#unstored ??= new Queue();
    this.#unstored.push(entry);
    this.#unstoredCost += entry.cost;
    const commit = (): void => {
      if (dequeue()) {
        this.outbox.add(entry);
        entry.sent.resolve();
        this.listener?.outboxChanged();
      }
    };
    journal.append(entry, commit).catch((error: ItlsError) => {
      dequeue();
      entry.sent.reject(error);
      this.giveUp([entry], error.message);
      this.settleFlushes();
      this.listener?.outboxChanged();
    });
  }

  #describe({ kind, bytes, number, replyTo }: Outgoing): UndeliveredMessage {
    const id = replyTo === undefined ? `${this.ownStream}.${number}` : `${this.peerStream}.${replyTo}.reply`;
    return { id, data: kind === "text" ? (fromUtf8(bytes) as string) : bytes };
  }

  // An application that never flushes has heard of each through `onUndelivered`, so the oldest may go.
  #noteLost(message: UndeliveredMessage & { readonly cost: number }): void {
    this.#lost ??= new Queue();
    while (this.#lostCost > WINDOW) {
      this.#lostCost -= this.#lost.shift()?.cost ?? 0;
    }
    this.#lost.push(message);
    this.#lostCost += message.cost;
  }

  #takeLost(): ItlsError | undefined {
    const lost = (this.#lost?.drain() ?? []).map(({ id, data }) => ({ id, data }));
    this.#lostCost = 0;
    return lost.length === 0
      ? undefined
      : withUndelivered(new ItlsError("undelivered", "Not all that was sent has been delivered."), lost);
  }
}
