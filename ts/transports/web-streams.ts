import type { Carrier, CarrierSink, WebStreamPair } from "../connection/carrier.js";
import { asItlsError, invalidArgument } from "../errors.js";
import { type Deferred, deferred, ignore } from "../util/async.js";
import { type Bytes, viewOf } from "../util/bytes.js";

// Counted here and not by the stream's own strategy, which may allow one chunk or none.
const HIGH_WATER = 256 * 1024;

/** A readable and a writable Web Stream of bytes. */
export class WebStreamsCarrier implements Carrier {
  readonly name = "stream";
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  #sink!: CarrierSink;
  #resumed: Deferred<void> | undefined;
  #unwritten = 0;

  constructor({ readable, writable }: WebStreamPair) {
    if (readable.locked || writable.locked) {
      throw invalidArgument("The stream is locked: something else is reading or writing it.");
    }
    this.#reader = readable.getReader();
    this.#writer = writable.getWriter();
  }

  get writable(): boolean {
    return this.#unwritten < HIGH_WATER;
  }

  start(sink: CarrierSink): void {
    this.#sink = sink;
    this.#read().catch((cause) => this.#fail(cause));
  }

  async #read(): Promise<void> {
    for (;;) {
      await this.#resumed?.promise;
      const { done, value } = await this.#reader.read();
      if (done) {
        this.#sink.end();
        return;
      }
      const bytes = viewOf(value);
      if (bytes === undefined) {
        throw invalidArgument("The stream must carry bytes.");
      }
      this.#sink.data(bytes);
    }
  }

  #fail(cause: unknown): void {
    this.#sink.gone(asItlsError(cause, "connection-lost", "The stream failed"));
  }

  write(bytes: Bytes): void {
    const size = bytes.length;
    this.#unwritten += size;
    this.#writer.write(bytes).then(
      () => {
        const wasBlocked = !this.writable;
        this.#unwritten -= size;
        if (wasBlocked && this.writable) {
          this.#sink.drain();
        }
      },
      (cause) => this.#fail(cause),
    );
  }

  pause(): void {
    this.#resumed ??= deferred();
  }

  resume(): void {
    this.#resumed?.resolve();
    this.#resumed = undefined;
  }

  close(): void {
    // Reading goes on to the end: cancelling could fail the peer's last write.
    Promise.allSettled([this.#writer.close(), this.#reader.closed]).then(() => this.#sink.gone());
  }

  abort(): void {
    this.resume();
    this.#reader.cancel().catch(ignore);
    this.#writer.abort().catch(ignore);
  }
}
