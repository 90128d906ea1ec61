import type { Carrier, CarrierSink, DatagramPath, DatagramTuning } from "../../connection/carrier.js";
import { ignore } from "../../util/async.js";
import type { Bytes } from "../../util/bytes.js";
import { Timer } from "../../util/timer.js";

// rwebtransport drops a larger one without a word.
const LARGEST_DATAGRAM = 1024;
const HIGH_WATER = 32;
// Closing a session drops the datagrams that either side still holds, and the last is the close_notify.
const LAST_WORDS_MS = 250;

export interface DatagramEnds {
  readonly reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly writer: WritableStreamDefaultWriter<Uint8Array>;
  /** One that was read already. */
  readonly first?: Uint8Array;
}

/** A session's datagrams. QUIC has proved the path and routes them, so they need no cookie or connection ID. */
export class SessionDatagrams implements Carrier {
  readonly name = "webtransport";
  readonly path: DatagramPath;
  readonly pause = ignore;
  readonly resume = ignore;
  readonly #ends: DatagramEnds;
  readonly #lastWords = new Timer("foreground");
  #sink!: CarrierSink;
  #unwritten = 0;

  constructor(ends: DatagramEnds, tuning: DatagramTuning = {}) {
    this.#ends = ends;
    this.path = { options: { ...tuning, mtu: Math.min(tuning.mtu ?? Infinity, LARGEST_DATAGRAM) } };
  }

  get writable(): boolean {
    return this.#unwritten < HIGH_WATER;
  }

  start(sink: CarrierSink): void {
    this.#sink = sink;
    // The session reports its own end.
    this.#read().catch(ignore);
  }

  async #read(): Promise<void> {
    const { reader, first } = this.#ends;
    let datagram = await (first ?? reader.read().then(({ value }) => value));
    while (datagram !== undefined) {
      this.#sink.data(datagram);
      datagram = (await reader.read()).value;
    }
  }

  write(bytes: Bytes): void {
    const written = (): void => {
      if (this.#unwritten-- === HIGH_WATER) {
        this.#sink.drain();
      }
    };
    this.#unwritten++;
    this.#ends.writer.write(bytes).then(written, written);
  }

  close(): void {
    this.#lastWords.set(LAST_WORDS_MS, () => this.#sink.gone());
  }

  abort(): void {
    this.#lastWords.clear();
  }
}
