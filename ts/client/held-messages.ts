import type { Connection } from "../connection/connection.js";
import { MESSAGE_OVERHEAD } from "../delivery/inbox.js";
import { type ItlsError, retryable } from "../errors.js";
import { type Data, payloadOf } from "../options/payload.js";
import { type Deferred, deferred } from "../util/async.js";
import { Queue } from "../util/queue.js";

interface Held {
  readonly data: Data;
  readonly size: number;
  readonly sent: Deferred<void>;
}

/** What was sent while no connection could take it. */
export class HeldMessages {
  readonly #limit: number;
  readonly #queue = new Queue<Held>();
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get isEmpty(): boolean {
    return this.#queue.length === 0;
  }

  hold(data: Data): Promise<void> {
    const { bytes } = payloadOf(data);
    const size = bytes.length + MESSAGE_OVERHEAD;
    if (this.#size + size > this.#limit) {
      throw retryable(
        "queue-full",
        "Too much is waiting for a connection. Await each send, or raise maxQueuedBytes.",
      );
    }
    const sent = deferred();
    this.#size += size;
    this.#queue.push({ data: typeof data === "string" ? data : bytes.slice(), size, sent });
    return sent.promise;
  }

  /** Sends the oldest, and waits for the carrier to take it, so that a cut loses none of the rest. */
  async sendNext(connection: Connection): Promise<void> {
    const { data, size, sent } = this.#queue.shift() as Held;
    this.#size -= size;
    await connection.send(data).then(sent.resolve, sent.reject);
  }

  fail(error: ItlsError): void {
    this.#size = 0;
    for (const { sent } of this.#queue.drain()) {
      sent.reject(error);
    }
  }
}
