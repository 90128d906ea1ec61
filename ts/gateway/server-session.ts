// A gateway's side of a reconnecting client's session (protocol section 14).
import { readingPatienceMs } from "../connection/closing.js";
import { Deadlines } from "../connection/deadlines.js";
import type { ConnectionDriver } from "../connection/driver.js";
import type { Channel } from "../delivery/channel.js";
import { deliveryFault, encodeFrame, type OpenedFrame, type OpenFrame } from "../delivery/frames.js";
import { Inbox } from "../delivery/inbox.js";
import { Session, type SessionListener } from "../delivery/session.js";
import { ItlsError, retryable } from "../errors.js";
import { type Deferred, deferred, ignore } from "../util/async.js";
import { Timer } from "../util/timer.js";
import type { BufferBudget, BufferHolder } from "./buffer-budget.js";
import { type LockOwner, PositionLock } from "./position-lock.js";
import type { Position, Positions, StoredPosition } from "./positions.js";

/** What all of a gateway's sessions share. */
export interface SessionContext {
  readonly positions: Positions;
  readonly budget: BufferBudget;
  readonly keepMs: number;
  /** How long a handler may hold one message of a connection that has ended. */
  readonly handlerPatienceMs: number;
  onDetached(session: ServerSession): void;
  onReturned(session: ServerSession): void;
  onEnded(session: ServerSession): void;
}

function refuseAsStale(driver: ConnectionDriver, newest: number): never {
  const frame: OpenedFrame = {
    type: "opened",
    status: "stale",
    position: newest,
    inDoubt: 0,
    stream: 0,
    base: 0,
    ownInDoubt: 0,
  };
  driver.write({ kind: "control", bytes: encodeFrame(frame) });
  throw retryable("connection-lost", "The session has had a later connection than this one.");
}

/**
 * It serves one connection at a time. A new one starts only when the handler of the last is done with the message
 * in its hand, so that messages are handled once and in order.
 */
export class ServerSession implements SessionListener, LockOwner, BufferHolder {
  readonly identity: string;
  readonly key: string;
  readonly #context: SessionContext;
  readonly #lock: PositionLock;
  readonly #expiry = new Timer("background");
  #session = new Session("gateway");
  /** The attempt at which the session's outgoing numbering began. */
  #stream = 0;
  /** Where the client's messages stood when the present inbox began. */
  #start = { attempt: 0, handled: 0, inDoubt: 0 };
  /** The newest connection, which is being served or is waiting to be. */
  #newest: { readonly attempt: number; driver: ConnectionDriver | undefined } = {
    attempt: 0,
    driver: undefined,
  };
  #opening: Promise<unknown> = Promise.resolve();
  /** From a connection's end until its handler has finished reading. */
  #settling: { readonly done: Deferred<void>; readonly deadlines: Deadlines } | undefined;
  #released: Promise<void> | undefined;
  #progress = { handled: 0, at: 0 };
  #report: (error: ItlsError) => void = ignore;

  constructor(context: SessionContext, identity: string, key: string) {
    this.#context = context;
    this.identity = identity;
    this.key = key;
    this.#lock = new PositionLock(context.positions, key, identity, this);
  }

  get position(): Position {
    const { inbox, isFlushed, end } = this.#session;
    const { attempt, handled, inDoubt } = this.#start;
    return {
      attempt,
      handled: Math.max(handled, inbox.handled),
      inDoubt: Math.max(inDoubt, inbox.taken),
      owes: this.#isAttached || !isFlushed || end?.undelivered !== undefined,
    };
  }

  get delivery(): LockOwner["delivery"] {
    const { activity } = this.#session.inbox;
    if (activity === "idle" || activity === "holding") {
      this.#progress.at = performance.now();
      return "idle";
    }
    return performance.now() - this.#lastProgressAt() < this.#context.handlerPatienceMs ? "busy" : "stuck";
  }

  get #isAttached(): boolean {
    return this.#session.listener !== undefined && this.#session.listener !== this;
  }

  /** Resolves to the connection's channel, or to undefined if the connection has ended meanwhile. */
  open(
    frame: OpenFrame,
    driver: ConnectionDriver,
    report: (error: ItlsError) => void,
  ): Promise<Channel | undefined> {
    const last = this.#newest;
    if (frame.attempt <= last.attempt) {
      refuseAsStale(driver, last.attempt);
    }
    this.#newest = { attempt: frame.attempt, driver };
    this.#report = report;
    const superseded = retryable("connection-lost", "The client has connected again.");
    last.driver?.abort(superseded);
    this.#expiry.clear();
    this.#context.onReturned(this);
    this.#session.inbox.discard(superseded);
    this.inboxChanged();
    const opened = this.#opening.then(() => this.#open(frame, driver));
    this.#opening = opened.catch(ignore);
    return opened;
  }

  beforeMessage(): Promise<void> | undefined {
    return this.#lock.isHeld ? undefined : this.#lock.reclaim();
  }

  /** One of its connections has ended. With `goesOn`, what is unacknowledged is kept for the client's return. */
  onEnd(driver: ConnectionDriver, goesOn: boolean): void {
    const { channel } = driver;
    if (channel !== undefined) {
      const done = deferred();
      if (goesOn) {
        channel.detach();
        // A handler must not wait on a connection that is gone.
        for (const { sent } of channel.session.outbox.entries()) {
          sent.resolve();
        }
      }
      this.#session.listener = this;
      this.#settling = { done, deadlines: new Deadlines(() => this.inboxChanged()) };
      this.#progress.at = performance.now();
      this.#released = done.promise.then(() => this.#lock.release());
      queueMicrotask(() => this.inboxChanged());
    }
    if (driver === this.#newest.driver) {
      const { keepMs } = this.#context;
      this.#newest.driver = undefined;
      const expire = (): unknown =>
        this.end(new ItlsError("undelivered", `The client did not come back within ${keepMs} ms.`));
      if (goesOn) {
        this.#expiry.set(keepMs, expire);
        this.#context.onDetached(this);
      } else {
        this.#forgetSoon();
      }
    }
  }

  /** Gives up what it keeps for a client that is away. Resolves when its position is in the store. */
  end(cause: ItlsError): Promise<void> {
    const hadEnded = this.#session.end !== undefined;
    const error = this.#session.finish(cause);
    this.#expiry.clear();
    this.outboxChanged();
    if (!hadEnded && error.undelivered !== undefined) {
      this.#report(error);
    }
    return this.#forgetSoon();
  }

  /** For a gateway that can wait no longer. */
  abandonHandler(): void {
    this.#stopSettling();
  }

  evict(error: ItlsError): void {
    this.end(error);
  }

  onMoved(): void {
    const moved = retryable(
      "connection-lost",
      "The session has moved to another gateway, or its store has lost it.",
    );
    this.#session.inbox.discard(moved);
    if (this.#isAttached) {
      (this.#session.listener as ConnectionDriver).abort(moved);
    }
    this.inboxChanged();
  }

  inboxChanged(): void {
    const deadlines = this.#settling?.deadlines;
    if (deadlines !== undefined) {
      const patienceMs = readingPatienceMs(this.#session.inbox, this.#context.handlerPatienceMs);
      deadlines.hasPassed(patienceMs, this.#lastProgressAt()) ? this.#stopSettling() : deadlines.schedule();
      this.outboxChanged();
    }
  }

  outboxChanged(): void {
    this.#context.budget.update(this.identity, this, this.#isAttached ? 0 : this.#session.bufferedBytes);
  }

  #lastProgressAt(): number {
    const { handled } = this.#session.inbox;
    if (handled !== this.#progress.handled) {
      this.#progress = { handled, at: performance.now() };
    }
    return this.#progress.at;
  }

  #stopSettling(): void {
    const { inbox } = this.#session;
    if (this.#settling !== undefined) {
      inbox.activity === "holding" ? inbox.markHandled() : inbox.markFailed();
      inbox.discard(retryable("connection-lost", "The connection ended before all its messages were read."));
      this.#settling.deadlines.stop();
      this.#settling.done.resolve();
      this.#settling = undefined;
    }
  }

  async #forgetSoon(): Promise<void> {
    await this.#opening;
    await this.#released;
    if (this.#newest.driver === undefined && !this.#expiry.isSet) {
      this.#context.onEnded(this);
    }
  }

  async #open(frame: OpenFrame, driver: ConnectionDriver): Promise<Channel | undefined> {
    await this.#released;
    if (driver.hasEnded) {
      return undefined;
    }
    const local: StoredPosition = { ...this.position, isExact: true };
    // A position is exact if no later connection can have carried a message.
    const isCurrent = ({ isExact, attempt, handled, inDoubt }: StoredPosition): boolean =>
      isExact && attempt >= frame.answered && Math.max(handled, inDoubt) >= frame.acknowledged;
    const stored = await this.#lock.claim(
      (other) => !driver.hasEnded && !isCurrent(local) && other.attempt < frame.attempt,
    );
    if (driver.hasEnded || (stored !== undefined && stored.attempt >= frame.attempt)) {
      this.#lock.putBack(stored);
      return driver.hasEnded ? undefined : refuseAsStale(driver, stored?.attempt ?? 0);
    }
    const known = stored === undefined ? [local] : [local, stored];
    const handled = Math.max(frame.acknowledged, ...known.map((each) => each.handled));
    const inDoubt = Math.max(known.some(isCurrent) ? 0 : frame.written, ...known.map((each) => each.inDoubt));
    this.#start = { attempt: frame.attempt, handled, inDoubt };
    return this.#attach(frame, driver, stored?.isExact !== true || stored.owes);
  }

  #attach(frame: OpenFrame, driver: ConnectionDriver, mayHaveOwed: boolean): Channel {
    if (this.#session.end !== undefined || this.#stream === 0) {
      this.#session = new Session("gateway");
      this.#stream = frame.attempt;
    }
    const session = this.#session;
    const { outbox } = session;
    const { handled, inDoubt } = this.#start;
    const isKnown = frame.stream === this.#stream;
    session.inbox = new Inbox(session, handled);
    session.ownStream = `${frame.id}.${this.#stream}`;
    session.peerStream = frame.id;
    session.onUndelivered = this.#report;
    const channel = driver.attach(session);
    this.#lock.hold();
    this.outboxChanged();
    if (isKnown && frame.position > outbox.written) {
      throw deliveryFault("it claims a message that was never sent");
    }
    // A client that was answered since this numbering began, and does not know it, has restarted or been elsewhere.
    session.resume(
      isKnown ? frame.position : 0,
      !isKnown && frame.answered >= this.#stream ? outbox.written : 0,
    );
    const status = !isKnown && frame.stream !== 0 && mayHaveOwed ? "missed" : "resumed";
    const opened: OpenedFrame = {
      type: "opened",
      status,
      position: handled,
      inDoubt,
      stream: this.#stream,
      base: outbox.acknowledged,
      ownInDoubt: outbox.inDoubt,
    };
    driver.write({ kind: "control", bytes: encodeFrame(opened) });
    channel.start({ base: handled, offset: 0, inDoubt });
    return channel;
  }
}
