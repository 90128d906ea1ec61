import type { Message } from "../endpoint/message.js";
import { ItlsError } from "../errors.js";
import { type Deferred, deferred, handled, onAbort } from "../util/async.js";
import { checkOptions } from "../util/options.js";
import { Queue } from "../util/queue.js";

export interface ReceiveOptions {
  /** Stops this wait, and loses no message. */
  signal?: AbortSignal | undefined;
}

interface InboxOwner {
  /** The application has asked for a message, or stopped reading. */
  asked(): void;
}

const FULL_SIZE = 2 ** 20;
/** About what a queued message costs beside its bytes. */
export const MESSAGE_OVERHEAD = 256;

function isClosedError(error: unknown): boolean {
  return error instanceof ItlsError && error.code === "closed";
}

/** Messages that the application has not taken yet. Whoever pushes stops while it is full. */
export class Inbox {
  readonly #messages = new Queue<Message>();
  readonly #owner: InboxOwner;
  #waiters: Deferred<Message>[] = [];
  #size = 0;
  #readers = 0;
  #end: ItlsError | undefined;
  #abandoned = false;
  #fullSize = FULL_SIZE;
  wasAsked = false;
  /** A message was handed out, and the next one has not been asked for. */
  inHand = false;

  constructor(owner: InboxOwner) {
    this.#owner = owner;
  }

  get isFull(): boolean {
    return this.#size >= this.#fullSize;
  }

  get isEmpty(): boolean {
    return this.#messages.length === 0;
  }

  get isIterated(): boolean {
    return this.#readers > 0;
  }

  push(message: Message): void {
    const waiter = this.#waiters.shift();
    if (waiter !== undefined) {
      this.inHand = true;
      waiter.resolve(message);
    } else if (!this.#abandoned || this.isIterated) {
      this.#messages.push(message);
      this.#size += message.bytes.length + MESSAGE_OVERHEAD;
    }
  }

  /** What is queued is still handed out first. */
  end(error: ItlsError): void {
    this.#end ??= error;
    for (const waiter of this.#waiters.splice(0)) {
      waiter.reject(this.#end);
    }
  }

  /** From now on keeps only what someone is already reading for, with `room` for it if that reader is the closer. */
  abandon(room = this.#fullSize): void {
    this.#fullSize = Math.max(room, FULL_SIZE);
    this.#abandoned = true;
    if (!this.isIterated) {
      this.#messages.drain();
      this.#size = 0;
    }
  }

  receive(options: ReceiveOptions = {}): Promise<Message> {
    const waiter = deferred<Message>();
    try {
      checkOptions(options, ["signal"], "receive");
      this.#serve(waiter, options.signal);
    } catch (error) {
      waiter.reject(error);
    }
    this.#owner.asked();
    return waiter.promise;
  }

  #serve(waiter: Deferred<Message>, signal: AbortSignal | undefined): void {
    const message = signal?.aborted ? undefined : this.#messages.shift();
    this.wasAsked = true;
    this.inHand = message !== undefined;
    if (message !== undefined) {
      this.#size -= message.bytes.length + MESSAGE_OVERHEAD;
      waiter.resolve(message);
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

  #leaveOnAbort(waiter: Deferred<Message>, signal: AbortSignal): void {
    const unlisten = onAbort(signal, (error) => {
      this.#waiters = this.#waiters.filter((other) => other !== waiter);
      waiter.reject(error);
    });
    handled(waiter.promise.finally(unlisten));
  }

  /** Ends at a close, and throws at any other end. */
  async *iterate(): AsyncGenerator<Message, void> {
    this.#readers++;
    try {
      for (;;) {
        yield await this.receive();
      }
    } catch (error) {
      if (!isClosedError(error)) {
        throw error;
      }
    } finally {
      this.#readers--;
      if (this.#abandoned) {
        this.abandon();
      }
      this.#owner.asked();
    }
  }
}
