import { ItlsError } from "../errors.js";
import { type Deferred, deferred, handled, onAbort } from "../util/async.js";
import { checkOptions } from "../util/options.js";
import { Queue } from "../util/queue.js";
import { costOf } from "./frames.js";
import type { Message } from "./message.js";

export interface ReceiveOptions {
  /** Stops this wait, and loses no message. */
  signal?: AbortSignal | undefined;
}

/** What the application is doing with its messages, as far as that can be seen. */
export type Activity =
  /** It has nothing in hand, and nothing is unread. */
  | "idle"
  /** A handler or a loop has a message that it has not answered, or has more to read. */
  | "working"
  /** A handler or a loop has answered the last message, and has not finished. */
  | "answered"
  /** It took the last message with `receive`, and nothing suggests that it is still at work on it. */
  | "holding"
  /** Messages wait, and nobody is known to be reading. */
  | "unread";

export interface InboxListener {
  /** The application has asked for a message, or is done with one. */
  inboxChanged(): void;
}

interface Entry {
  readonly message: Message;
  readonly number: number;
  readonly onHandled: (() => void) | undefined;
}

function isClosedError(error: unknown): boolean {
  return error instanceof ItlsError && error.code === "closed";
}

/**
 * The messages that the application is not done with. One is in hand from when it is handed out until the
 * application asks for the next, returns or closes.
 */
export class Inbox {
  /** The number of the last message or skip that has come. */
  received: number;
  /** The cost of the unread messages. */
  size = 0;
  /** The cost of all that have been handled. */
  handledCost = 0;
  wasAsked = false;
  /** A gateway's handler is running. */
  hasHandler = false;
  /** The application has sent something since it took the message in hand. */
  hasAnswered = false;
  /** Called before a message is handed out from the queue, which it may discard, and when a loop ends. */
  onRead: (() => void) | undefined;
  readonly #listener: InboxListener;
  readonly #unread = new Queue<Entry>();
  #inHand: Entry | undefined;
  #taken: number;
  /** No message after this one counts as handled, because the next was dropped or failed. */
  #lastHandled = Infinity;
  #waiters: Deferred<Message>[] = [];
  #loops = 0;
  #isAbandoned = false;
  #awaitsClose = false;
  #end: ItlsError | undefined;

  constructor(listener: InboxListener, position = 0) {
    this.#listener = listener;
    this.received = position;
    this.#taken = position;
  }

  /** The application is done with every message up to this number. */
  get handled(): number {
    const oldest = this.#inHand ?? this.#unread.first;
    return Math.min(this.#lastHandled, oldest === undefined ? this.received : oldest.number - 1);
  }

  /** No message after this number has been handed out. */
  get taken(): number {
    return Math.max(this.#taken, this.handled);
  }

  get isEmpty(): boolean {
    return this.#unread.length === 0;
  }

  get hasInHand(): boolean {
    return this.#inHand !== undefined;
  }

  get hasLoop(): boolean {
    return this.#loops > 0;
  }

  /** The application has closed. */
  get isAbandoned(): boolean {
    return this.#isAbandoned;
  }

  get bufferedBytes(): number {
    return this.size + (this.#inHand?.message.bytes.length ?? 0);
  }

  get activity(): Activity {
    if (!this.isEmpty) {
      return this.hasLoop || this.hasHandler ? "working" : "unread";
    }
    if (this.#inHand === undefined) {
      return "idle";
    }
    if (this.hasLoop || (this.hasHandler && !this.#awaitsClose)) {
      return this.hasAnswered ? "answered" : "working";
    }
    return "holding";
  }

  /** A first message has the number of the one before it, so it does not move `received`. */
  push(message: Message, number: number, onHandled?: () => void): void {
    const entry = { message, number, onHandled };
    const waiter = this.#waiters.shift();
    this.received = number;
    if (waiter !== undefined) {
      this.#handOut(entry, waiter);
    } else if (this.#isAbandoned && !this.hasLoop) {
      this.#lastHandled = Math.min(this.#lastHandled, number - 1);
    } else {
      this.#unread.push(entry);
      this.size += costOf(message.bytes);
    }
  }

  /** The application is done with the message in hand, if it has one. */
  markHandled(): void {
    const entry = this.#inHand;
    this.#inHand = undefined;
    if (entry !== undefined && entry.number <= this.#lastHandled) {
      this.handledCost += costOf(entry.message.bytes);
      entry.onHandled?.();
    }
  }

  /** The application has asked for the promise of the connection's end, and may now be waiting for just that. */
  noteAwaitsClose(): void {
    this.#awaitsClose = true;
  }

  /** The application has failed, so the message in hand and all after it stay unacknowledged. */
  markFailed(): void {
    this.#lastHandled = this.handled;
    this.#inHand = undefined;
  }

  /** No more will come. What is unread is still handed out first. */
  end(error: ItlsError): void {
    this.#end ??= error;
    for (const waiter of this.#waiters.splice(0)) {
      waiter.reject(this.#end);
    }
  }

  /** Drops what is unread, unacknowledged. A reader then gets `error`, and not a clean end. */
  discard(error?: ItlsError): void {
    const [oldest] = this.#unread.drain();
    this.size = 0;
    if (oldest !== undefined) {
      this.#lastHandled = Math.min(this.#lastHandled, oldest.number - 1);
      this.#end = error ?? this.#end;
    }
  }

  /** Like `discard`, for good: not even a skip behind the message in hand will count as handled. */
  stop(error: ItlsError): void {
    this.discard(error);
    this.#lastHandled = Math.min(this.#lastHandled, this.taken);
  }

  /** The application has closed. From now on, only a loop that is already reading gets messages. */
  abandon(): void {
    this.#isAbandoned = true;
    this.markHandled();
    if (!this.hasLoop) {
      this.discard();
    }
  }

  receive(options?: ReceiveOptions): Promise<Message> {
    const waiter = deferred<Message>();
    try {
      if (options !== undefined) {
        checkOptions(options, ["signal"], "receive");
      }
      this.#serve(waiter, options?.signal);
    } catch (error) {
      waiter.reject(error);
    }
    this.#listener.inboxChanged();
    return waiter.promise;
  }

  /** Ends at a close, and throws at any other end. */
  async *iterate(): AsyncGenerator<Message, void> {
    this.#loops++;
    try {
      for (;;) {
        yield this.receive();
      }
    } catch (error) {
      if (!isClosedError(error)) {
        throw error;
      }
    } finally {
      this.#loops--;
      // A break and a throw look the same from here. How a handler ends tells them apart.
      if (this.#isAbandoned) {
        this.abandon();
      } else if (!this.hasHandler) {
        this.markHandled();
      }
      this.onRead?.();
      this.#listener.inboxChanged();
    }
  }

  #serve(waiter: Deferred<Message>, signal: AbortSignal | undefined): void {
    this.wasAsked = true;
    this.markHandled();
    this.onRead?.();
    const entry = signal?.aborted ? undefined : this.#unread.shift();
    if (entry !== undefined) {
      this.size -= costOf(entry.message.bytes);
      this.#handOut(entry, waiter);
    } else if (this.#end !== undefined && !signal?.aborted) {
      waiter.reject(this.#end);
    } else {
      if (this.#waiters.length === 0) {
        this.#waiters = [waiter]; // `push` would make room for 17
      } else {
        this.#waiters.push(waiter);
      }
      if (signal !== undefined) {
        this.#leaveOnAbort(waiter, signal);
      }
    }
  }

  #handOut(entry: Entry, waiter: Deferred<Message>): void {
    this.markHandled();
    this.#inHand = entry;
    this.#taken = entry.number;
    this.hasAnswered = this.#awaitsClose = false;
    waiter.resolve(entry.message);
  }

  #leaveOnAbort(waiter: Deferred<Message>, signal: AbortSignal): void {
    const unlisten = onAbort(signal, (error) => {
      this.#waiters = this.#waiters.filter((other) => other !== waiter);
      waiter.reject(error);
    });
    handled(waiter.promise.finally(unlisten));
  }
}
