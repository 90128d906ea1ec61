import { type ItlsError, retryable } from "../errors.js";
import { ByteQueue } from "../util/queue.js";
import { Timer } from "../util/timer.js";
import type { CarrierSink } from "./carrier.js";
import { Pump } from "./pump.js";

// Small enough that a full inbox is noticed soon, even when every byte is a message.
const FEED_SIZE = 32 * 1024;
const MAX_UNASKED_OUTPUT = 2 ** 20;

export class StreamPump extends Pump implements CarrierSink {
  isPaused = false;
  readonly #backlog = new ByteQueue();
  #hangUp: Timer | undefined;
  #input: "open" | "ended" | "reported" = "open";
  #finished = false;
  #unasked = 0;
  #inCarrier = 0;

  constructor(...parts: ConstructorParameters<typeof Pump>) {
    super(...parts);
    this.carrier.start(this);
  }

  get bufferedBytes(): number {
    return this.#backlog.size + this.#inCarrier;
  }

  override get hasInputEnded(): boolean {
    return this.#input !== "open";
  }

  buffering(size: number): void {
    this.#inCarrier = size;
    this.hasRead = true;
    this.listener.run();
  }

  drain(): void {
    this.listener.drained();
    this.listener.run();
  }

  end(): void {
    this.#input = this.#input === "open" ? "ended" : this.#input;
    this.listener.run();
  }

  gone(error?: ItlsError): void {
    this.loss ??= { error };
    this.listener.progressed();
    this.#hangUp?.clear();
    this.end();
  }

  leave(reason: string): void {
    this.listener.leaving(reason);
  }

  data(bytes: Uint8Array): void {
    if (this.#finished) {
      return;
    }
    if (this.#backlog.size > this.listener.maxBacklog()) {
      const advice = "Read messages as they come, or raise maxQueuedBytes.";
      this.listener.abort(retryable("queue-full", `The peer sends faster than this side reads. ${advice}`));
      return;
    }
    this.#inCarrier = 0;
    this.show("received", bytes);
    this.#backlog.push(bytes);
    this.listener.heard();
    this.listener.run();
  }

  feed(): boolean {
    const bytes = this.#backlog.takeChunk(FEED_SIZE);
    if (bytes !== undefined) {
      const before = this.endpoint.outputSize;
      this.endpoint.receive(bytes);
      this.#countUnasked(before);
    } else if (this.#input === "ended") {
      this.#input = "reported";
      this.endpoint.receiveEnd(this.loss?.error);
    } else {
      return false;
    }
    return true;
  }

  // Pongs and key updates, for a peer that asks for them and does not read.
  #countUnasked(sizeBefore: number): void {
    this.#unasked = Math.min(this.#unasked, sizeBefore) + this.endpoint.outputSize - sizeBefore;
    if (this.#unasked > MAX_UNASKED_OUTPUT && !this.carrier.writable) {
      this.listener.abort(retryable("queue-full", "The peer asks for answers and does not read them."));
    }
  }

  setPaused(paused: boolean): void {
    if (paused !== this.isPaused && !this.isGone) {
      this.isPaused = paused;
      this.carrier[paused ? "pause" : "resume"]();
    }
  }

  finish(graceMs: number): void {
    this.#finished = true;
    this.#backlog.clear();
    this.flush();
    const isWhole = this.endpoint.outputSize === 0;
    while (this.endpoint.takeOutput(FEED_SIZE) !== undefined) {}
    if (isWhole && !this.isGone) {
      // Unread input would make TCP reset the connection, and the peer could lose the last bytes.
      this.setPaused(false);
      this.#hangUp = new Timer("background");
      this.#hangUp.set(graceMs, () => this.carrier.abort());
      this.carrier.close();
    } else {
      this.carrier.abort();
    }
  }
}
