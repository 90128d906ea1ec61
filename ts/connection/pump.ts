import type { Endpoint } from "../endpoint/endpoint.js";
import { type ItlsError, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { notify } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import type { Carrier } from "./carrier.js";

const WRITE_SIZE = 128 * 1024;

export interface PumpListener {
  /** Bytes came, the carrier took more, or it ended. */
  run(): void;
  heard(): void;
  /** The peer has taken more of a stream. */
  drained(): void;
  /** The carrier has ended, so the time to read what is left begins. */
  progressed(): void;
  abort(error: ItlsError): void;
  leaving(reason: string): void;
  /** A datagram carrier has ended, with no close from the peer. */
  lost(error: ItlsError): void;
  /** How much of a stream may wait unread. */
  maxBacklog(): number;
}

/** What passes between one Endpoint and one carrier, bounded in both directions. */
export abstract class Pump {
  hasWritten = false;
  hasRead = false;
  protected readonly endpoint: Endpoint;
  readonly carrier: Carrier;
  protected readonly listener: PumpListener;
  protected loss: { error: ItlsError | undefined } | undefined;
  readonly #tap: ConnectionSettings["tap"];
  #cut: ItlsError | undefined;

  constructor(endpoint: Endpoint, carrier: Carrier, { tap }: ConnectionSettings, listener: PumpListener) {
    this.endpoint = endpoint;
    this.carrier = carrier;
    this.listener = listener;
    this.#tap = tap;
    endpoint.allocateOutputWith(carrier.allocate);
  }

  get isGone(): boolean {
    return this.loss !== undefined;
  }

  get hasInputEnded(): boolean {
    return this.isGone;
  }

  get isWritable(): boolean {
    return !this.isGone && this.carrier.writable;
  }

  abstract readonly isPaused: boolean;

  /** Input that the Endpoint has not been given. */
  abstract readonly bufferedBytes: number;

  get lossError(): ItlsError {
    this.#cut ??=
      this.loss?.error ??
      retryable("connection-lost", "The connection was cut without a close, so messages may be missing.");
    return this.#cut;
  }

  /** Gives the Endpoint its next input. False if there is none. */
  abstract feed(): boolean;

  abstract setPaused(paused: boolean): void;

  /** Sends what it can now, which after a fault is the alert, and gives the carrier `graceMs` to end. */
  abstract finish(graceMs: number): void;

  /** Gives the carrier as much of the output as it takes. Once it is gone, the output is dropped. */
  flush(): void {
    while (this.endpoint.outputSize > 0 && (this.isGone || this.carrier.writable)) {
      const bytes = this.endpoint.takeOutput(WRITE_SIZE) as Bytes;
      if (!this.isGone) {
        this.write(bytes);
      }
    }
  }

  protected write(bytes: Bytes): void {
    this.hasWritten = true;
    this.show("sent", bytes);
    this.carrier.write(bytes);
  }

  protected show(direction: "sent" | "received", bytes: Uint8Array): void {
    this.hasRead ||= direction === "received";
    if (this.#tap !== undefined) {
      notify(this.#tap, direction, new Uint8Array(bytes));
    }
  }
}
