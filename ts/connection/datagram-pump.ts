import type { DatagramState } from "../endpoint/datagrams.js";
import type { ItlsError } from "../errors.js";
import { ignore } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import { Timer } from "../util/timer.js";
import { Pump } from "./pump.js";

const MAX_UNASKED_OUTPUT = 2 ** 20;
// A close's code and its close_notify.
const LAST_DATAGRAMS = 2;
const MAX_REPEATS = 4;

/** Never holds its input back: a datagram that waited would hold up the acknowledgements behind it. */
export class DatagramPump extends Pump {
  readonly isPaused = false;
  readonly bufferedBytes = 0;
  readonly setPaused = ignore;
  readonly #state: DatagramState;
  readonly #retransmission = new Timer("foreground");
  readonly #hangUp = new Timer("background");
  #last: Bytes[] = [];
  #authentic = 0;
  #unasked = 0;
  #isProved: boolean;
  /** Set at the finish. */
  #repeatsLeft: number | undefined;

  constructor(...parts: ConstructorParameters<typeof Pump>) {
    super(...parts);
    const { endpoint, carrier, listener } = this;
    this.#state = endpoint.datagram as DatagramState;
    this.#isProved = carrier.path?.options.address === undefined;
    carrier.start({
      data: (datagram, follow, source) => this.#onDatagram(datagram, follow, source),
      drain: () => listener.run(),
      end: ignore,
      gone: (error) => this.#onGone(error),
      leave: (reason) => listener.leaving(reason),
    });
  }

  feed(): boolean {
    return false;
  }

  override flush(): void {
    super.flush();
    if (this.#repeatsLeft === undefined) {
      this.#noteProgress();
      this.#setTimer();
    }
  }

  // The last datagrams can be lost like any, and a peer that goes on sending shows that they were.
  finish(graceMs: number): void {
    this.#repeatsLeft = this.#isProved ? MAX_REPEATS : 0;
    this.#retransmission.clear();
    this.flush();
    for (const datagram of this.#takeUnsent()) {
      this.write(datagram);
    }
    if (this.#isProved && !this.isGone) {
      this.#hangUp.set(graceMs, () => this.carrier.abort());
      this.carrier.close();
    } else {
      this.carrier.abort();
    }
  }

  /** An alert must not wait behind messages that will never go. */
  #takeUnsent(): Bytes[] {
    let unsent: Bytes[] = [];
    while (this.endpoint.outputSize > 0) {
      unsent = [...unsent, this.endpoint.takeOutput() as Bytes].slice(-LAST_DATAGRAMS);
    }
    return unsent;
  }

  protected override write(datagram: Bytes): void {
    this.#last = [...this.#last, datagram].slice(-LAST_DATAGRAMS);
    super.write(datagram);
  }

  #onDatagram(datagram: Uint8Array, follow: (() => void) | undefined, source: string | undefined): void {
    if (this.#repeatsLeft !== undefined) {
      this.#repeatLast();
      return;
    }
    const { endpoint } = this;
    const [{ newest }, { outputSize }] = [this.#state, endpoint];
    // Answers, for a peer that asks faster than they can be sent.
    this.#unasked = Math.min(this.#unasked, outputSize);
    if (this.#unasked > MAX_UNASKED_OUTPUT) {
      return;
    }
    this.show("received", datagram);
    if (source !== undefined) {
      this.#state.setSource(source);
    }
    endpoint.receive(datagram);
    this.#unasked += endpoint.outputSize - outputSize;
    if (this.#state.newest > newest) {
      follow?.();
    }
    this.listener.run();
  }

  #repeatLast(): void {
    if (this.#repeatsLeft && this.carrier.writable && !this.isGone) {
      this.#repeatsLeft--;
      for (const datagram of this.#last) {
        super.write(datagram);
      }
    }
  }

  #onGone(error: ItlsError | undefined): void {
    if (!this.isGone) {
      this.loss = { error };
      this.#hangUp.clear();
      this.listener.lost(this.#state.unverifiedError ?? this.lossError);
    }
  }

  #noteProgress(): void {
    const { authentic, pathValidated } = this.#state;
    if (authentic > this.#authentic) {
      this.#authentic = authentic;
      this.listener.heard();
    }
    this.#isProved ||= pathValidated;
    if (this.#isProved || this.endpoint.peer !== undefined) {
      this.carrier.path?.proved?.(this.#isProved ? "address" : "client");
    }
  }

  #setTimer(): void {
    const { timeoutMs } = this.#state;
    if (timeoutMs === undefined) {
      this.#retransmission.clear();
      return;
    }
    this.#retransmission.set(timeoutMs, () => {
      this.#state.handleTimeout();
      this.listener.run();
    });
  }
}
