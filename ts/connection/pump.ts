import type { Endpoint } from "../endpoint/endpoint.js";
import { type ItlsError, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { notify } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import type { Carrier } from "./carrier.js";
import { Outbox } from "./outbox.js";

export interface PumpListener {
  /** Bytes came, the carrier took more, or it ended. */
  changed(): void;
  heard(): void;
  /** The peer has taken more of a stream. */
  drained(): void;
  failed(error: ItlsError): void;
  leaving(reason: string): void;
  /** A datagram carrier has ended, with no close from the peer. */
  lost(error: ItlsError): void;
  /** How much of a stream may wait unread. */
  maxBacklog(): number;
}

/** What passes between one Endpoint and one carrier, bounded in both directions. */
export abstract class Pump {
  readonly outbox: Outbox;
  protected readonly endpoint: Endpoint;
  protected readonly carrier: Carrier;
  protected readonly listener: PumpListener;
  protected loss: { error: ItlsError | undefined } | undefined;
  readonly #tap: ConnectionSettings["tap"];

  constructor(endpoint: Endpoint, carrier: Carrier, { tap }: ConnectionSettings, listener: PumpListener) {
    this.endpoint = endpoint;
    this.carrier = carrier;
    this.listener = listener;
    this.#tap = tap;
    this.outbox = new Outbox(endpoint, carrier, this);
  }

  get isGone(): boolean {
    return this.loss !== undefined;
  }

  abstract readonly isPaused: boolean;

  get lossError(): ItlsError {
    return (
      this.loss?.error ??
      retryable("connection-lost", "The connection was cut without a close, so messages may be missing.")
    );
  }

  /** Gives the Endpoint its next input. False if there is none. */
  abstract feed(): boolean;

  abstract setPaused(paused: boolean): void;

  /** Sends what it can now, which after a fault is the alert, and gives the carrier `graceMs` to end. */
  abstract finish(error: ItlsError | undefined, graceMs: number): void;

  flush(): void {
    if (!this.isGone) {
      this.outbox.flush();
    } else if (this.outbox.size > 0) {
      this.outbox.fail(this.lossError);
    }
  }

  /** For its outbox. */
  write(bytes: Bytes): void {
    this.show("sent", bytes);
    this.carrier.write(bytes);
  }

  protected show(direction: "sent" | "received", bytes: Uint8Array): void {
    if (this.#tap !== undefined) {
      notify(this.#tap, direction, new Uint8Array(bytes));
    }
  }
}
