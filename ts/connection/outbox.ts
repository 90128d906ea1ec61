import { MESSAGE_OVERHEAD } from "../delivery/inbox.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { ItlsError } from "../errors.js";
import { type Deferred, deferred } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import { Queue } from "../util/queue.js";
import type { Carrier } from "./carrier.js";

interface Writer {
  write(bytes: Bytes): void;
}

const WRITE_SIZE = 128 * 1024;

/** Moves an Endpoint's output to a carrier as fast as it takes it, and tells senders when theirs has gone. */
export class Outbox {
  readonly #endpoint: Endpoint;
  readonly #carrier: Carrier;
  readonly #pump: Writer;
  readonly #waiters = new Queue<{ upTo: number; done: Deferred<void> }>();
  #written = 0;

  constructor(endpoint: Endpoint, carrier: Carrier, pump: Writer) {
    this.#endpoint = endpoint;
    this.#carrier = carrier;
    this.#pump = pump;
  }

  /** Bytes given to the carrier so far. */
  get written(): number {
    return this.#written;
  }

  get size(): number {
    return this.#endpoint.outputSize + this.#waiters.length * MESSAGE_OVERHEAD;
  }

  flush(): void {
    while (this.#endpoint.outputSize > 0 && this.#carrier.writable) {
      const bytes = this.#endpoint.takeOutput(WRITE_SIZE) as Bytes;
      this.#written += bytes.length;
      this.#pump.write(bytes);
    }
    while ((this.#waiters.first?.upTo ?? Infinity) <= this.#written) {
      this.#waiters.shift()?.done.resolve();
    }
  }

  /** Resolves when the carrier has all the present output. */
  flushed(): Promise<void> {
    const done = deferred();
    this.#waiters.push({ upTo: this.#written + this.#endpoint.outputSize, done });
    return done.promise;
  }

  /** Drops what has not gone. */
  fail(error: ItlsError): void {
    while (this.#endpoint.takeOutput(WRITE_SIZE) !== undefined) {}
    for (const { done } of this.#waiters.drain()) {
      done.reject(error);
    }
  }
}
