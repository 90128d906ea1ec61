import type { Connection } from "../connection/connection.js";
import { MESSAGE_OVERHEAD } from "../connection/inbox.js";
import { type Data, payloadOf } from "../connection/message.js";
import { type ItlsError, retryable } from "../errors.js";
import { type Deferred, deferred } from "../util/async.js";
import { Queue } from "../util/queue.js";

/** What was sent while there was no connection. */
export class HeldMessages {
  readonly #limit: number;
  readonly #queue = new Queue<{ data: Data; sent: Deferred<void> }>();
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  hold(data: Data): Promise<void> {
    const { bytes } = payloadOf(data);
    const size = this.#size + bytes.length + MESSAGE_OVERHEAD;
    if (size > this.#limit) {
      throw retryable(
        "queue-full",
        "Too much is waiting for a connection. Await each send, or raise maxQueuedBytes.",
      );
    }
    const sent = deferred();
    this.#size = size;
    this.#queue.push({ data: typeof data === "string" ? data : bytes.slice(), sent });
    return sent.promise;
  }

  sendOn(connection: Connection): void {
    for (const { data, sent } of this.#drain()) {
      connection.send(data).then(sent.resolve, sent.reject);
    }
  }

  fail(error: ItlsError): void {
    for (const { sent } of this.#drain()) {
      sent.reject(error);
    }
  }

  #drain(): { data: Data; sent: Deferred<void> }[] {
    this.#size = 0;
    return this.#queue.drain();
  }
}
