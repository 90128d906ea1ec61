import type { Carrier, CarrierName, CarrierSink, DuplexLike } from "../../connection/carrier.js";
import { asItlsError, type ItlsError, invalidArgument } from "../../errors.js";
import { type Bytes, viewOf } from "../../util/bytes.js";

/** A Node Duplex, such as a TCP socket or a serial port. */
export class DuplexCarrier implements Carrier {
  readonly name: CarrierName;
  readonly #stream: DuplexLike;
  readonly #explainFailureToOpen: ((cause: unknown) => ItlsError) | undefined;
  #isOpen: boolean;
  #isWriting = false;
  readonly #heldBack: (() => void)[] = [];

  /** With `explainFailureToOpen`, nothing is written before the stream's connect event. */
  constructor(
    stream: DuplexLike,
    name: CarrierName = "stream",
    explainFailureToOpen?: (cause: unknown) => ItlsError,
  ) {
    this.name = name;
    this.#stream = stream;
    this.#explainFailureToOpen = explainFailureToOpen;
    this.#isOpen = explainFailureToOpen === undefined;
  }

  get socket(): object {
    return this.#stream;
  }

  get writable(): boolean {
    return this.#isOpen && !this.#stream.destroyed && !this.#stream.writableNeedDrain;
  }

  start(sink: CarrierSink): void {
    const stream = this.#stream;
    stream.on("connect", () => {
      this.#isOpen = true;
      sink.drain();
    });
    stream.on("data", (chunk: unknown) => this.#outsideWrite(() => this.#onData(sink, chunk)));
    stream.on("drain", () => sink.drain());
    stream.on("end", () => this.#outsideWrite(() => sink.end()));
    stream.on("error", (cause: unknown) =>
      sink.gone(
        this.#isOpen
          ? asItlsError(cause, "connection-lost", "The connection was cut")
          : this.#explainFailureToOpen?.(cause),
      ),
    );
    stream.on("close", () => sink.gone());
    stream.resume();
    if (stream.destroyed) {
      queueMicrotask(() => sink.gone());
    }
  }

  #onData(sink: CarrierSink, chunk: unknown): void {
    const bytes = viewOf(chunk);
    if (bytes === undefined) {
      sink.gone(invalidArgument("The stream must carry bytes: do not set an encoding on it."));
    } else {
      sink.data(bytes);
    }
  }

  // A stream joined to another in memory can answer a write before that write has returned.
  #outsideWrite(action: () => void): void {
    if (!this.#isWriting && this.#heldBack.length === 0) {
      action();
    } else if (this.#heldBack.push(action) === 1) {
      queueMicrotask(() => {
        for (const held of this.#heldBack.splice(0)) {
          held();
        }
      });
    }
  }

  write(bytes: Bytes): void {
    this.#isWriting = true;
    try {
      this.#stream.write(bytes);
    } finally {
      this.#isWriting = false;
    }
  }

  pause(): void {
    this.#stream.pause();
  }

  resume(): void {
    this.#stream.resume();
  }

  close(): void {
    this.#stream.end();
  }

  abort(): void {
    this.#stream.destroy();
  }
}
