import { type ItlsError, retryable } from "../errors.js";
import { ByteQueue } from "../util/queue.js";
import { Timer } from "../util/timer.js";
import type { Carrier } from "./carrier.js";
import type { Endpoint } from "./endpoint.js";
import { Outbox } from "./outbox.js";

export interface WireListener {
  /** Bytes came, the carrier took more, or it ended. */
  changed(): void;
  heard(): void;
  drained(): void;
  failed(error: ItlsError): void;
  leaving(reason: string): void;
}

// Small enough that a full inbox is noticed soon, even when every byte is a message.
const FEED_SIZE = 32 * 1024;
const MAX_UNASKED_OUTPUT = 2 ** 20;

/** The bytes between one Endpoint and one carrier, bounded in both directions. */
export class Wire {
  readonly outbox: Outbox;
  readonly #endpoint: Endpoint;
  readonly #carrier: Carrier;
  readonly #listener: WireListener;
  readonly #backlog = new ByteQueue();
  readonly #hangUp = new Timer("foreground");
  #input: "open" | "ended" | "reported" = "open";
  #gone: { error: ItlsError | undefined } | undefined;
  #paused = false;
  #finished = false;
  #unasked = 0;

  constructor(endpoint: Endpoint, carrier: Carrier, maxBacklog: () => number, listener: WireListener) {
    this.#endpoint = endpoint;
    this.#carrier = carrier;
    this.#listener = listener;
    this.outbox = new Outbox(endpoint, carrier);
    const endInput = (): void => {
      this.#input = this.#input === "open" ? "ended" : this.#input;
      listener.changed();
    };
    carrier.start({
      data: (bytes) => this.#onData(bytes, maxBacklog()),
      drain: () => {
        listener.drained();
        listener.changed();
      },
      end: endInput,
      gone: (error) => {
        this.#gone ??= { error };
        this.#hangUp.clear();
        endInput();
      },
      leave: (reason) => listener.leaving(reason),
    });
  }

  get isGone(): boolean {
    return this.#gone !== undefined;
  }

  get isPaused(): boolean {
    return this.#paused;
  }

  get lossError(): ItlsError {
    return (
      this.#gone?.error ??
      retryable("connection-lost", "The connection was cut without a close, so messages may be missing.")
    );
  }

  #onData(bytes: Uint8Array, maxBacklog: number): void {
    if (this.#finished) {
      return;
    }
    if (this.#backlog.size > maxBacklog) {
      const advice = "Read messages as they come, or raise maxQueuedBytes.";
      this.#listener.failed(retryable("queue-full", `The peer sends faster than this side reads. ${advice}`));
      return;
    }
    this.#backlog.push(bytes);
    this.#listener.heard();
    this.#listener.changed();
  }

  /** Gives the Endpoint its next input. False if there is none. */
  feed(): boolean {
    const bytes = this.#backlog.takeChunk(FEED_SIZE);
    if (bytes !== undefined) {
      const before = this.#endpoint.outputSize;
      this.#endpoint.receive(bytes);
      this.#countUnasked(before);
    } else if (this.#input === "ended") {
      this.#input = "reported";
      this.#endpoint.receiveEnd(this.#gone?.error);
    } else {
      return false;
    }
    return true;
  }

  // Pongs and key updates, for a peer that asks for them and does not read.
  #countUnasked(sizeBefore: number): void {
    this.#unasked = Math.min(this.#unasked, sizeBefore) + this.#endpoint.outputSize - sizeBefore;
    if (this.#unasked > MAX_UNASKED_OUTPUT && !this.#carrier.writable) {
      this.#listener.failed(retryable("queue-full", "The peer asks for answers and does not read them."));
    }
  }

  flush(): void {
    if (this.isGone) {
      this.outbox.fail(this.lossError);
    } else {
      this.outbox.flush();
    }
  }

  setPaused(paused: boolean): void {
    if (paused !== this.#paused && !this.isGone) {
      this.#paused = paused;
      this.#carrier[paused ? "pause" : "resume"]();
    }
  }

  /** Sends what the carrier will take now, which after a fault is the alert, and gives it `graceMs` to end. */
  finish(error: ItlsError | undefined, graceMs: number): void {
    this.#finished = true;
    this.#backlog.clear();
    this.flush();
    const isWhole = this.#endpoint.outputSize === 0;
    this.outbox.fail(error ?? this.lossError);
    if (isWhole && !this.isGone) {
      // Unread input would make TCP reset the connection, and the peer could lose the last bytes.
      this.setPaused(false);
      this.#hangUp.set(graceMs, () => this.#carrier.abort());
      this.#carrier.close();
    } else {
      this.#carrier.abort();
    }
  }
}
