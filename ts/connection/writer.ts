import type { Channel, Output } from "../delivery/channel.js";
import type { Outgoing } from "../delivery/outgoing.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { ItlsError } from "../errors.js";
import { Watchdog } from "../util/timer.js";
import type { Pump } from "./pump.js";

const ACK_DELAY_MS = 200;
// An ack that has waited this long rides with the next message. Sooner, it would cost each message of a fast exchange.
const ACK_RIDES_AFTER_MS = 5;
const BATCH_SIZE = 64 * 1024;

/** Writes a channel's messages and acks, and resolves each `send` when the carrier has taken its message. */
export class Writer {
  /** A gateway sends no ticket before it is stored, or a quick client would show one that is not there yet. */
  isHeld = false;
  readonly #endpoint: Endpoint;
  readonly #pump: Pump;
  readonly #owner: { run(): void };
  /** Since when an ack has been waiting for company. */
  #ackDueSince: number | undefined;
  /** Until it fires. It runs on when an ack goes, since a fast exchange would otherwise start it all the time. */
  #ackDelay: Watchdog | undefined;
  /** What is in the Endpoint's output, and has not reached the carrier. */
  #unwritten: Outgoing["sent"][] | undefined;

  constructor(endpoint: Endpoint, pump: Pump, owner: { run(): void }) {
    this.#endpoint = endpoint;
    this.#pump = pump;
    this.#owner = owner;
  }

  write(output: Output): void {
    this.#endpoint.write(output);
    if (output.entry !== undefined) {
      this.resolveWhenWritten(output.entry.sent);
    }
  }

  resolveWhenWritten(sent: Outgoing["sent"]): void {
    if (this.#unwritten === undefined) {
      this.#unwritten = [sent]; // `push` would make room for 17
    } else {
      this.#unwritten.push(sent);
    }
  }

  /** Writes an ack if one is urgent or has waited long enough. Otherwise it notes since when one has been due. */
  acknowledge(channel: Channel): void {
    const due = this.#endpoint.canSend ? channel.ackDue : "no";
    const isLate = this.#ackDueSince !== undefined && this.#ackDelay === undefined;
    if (due === "no") {
      this.#ackDueSince = undefined;
    } else if (due === "now" || isLate) {
      this.#ackDueSince = undefined;
      this.write(channel.ack());
    } else if (this.#ackDueSince === undefined) {
      this.#ackDueSince = performance.now();
      this.#ackDelay === undefined ? this.#startAckDelay() : this.#ackDelay.touch();
    }
  }

  /** Messages are encrypted only as the carrier takes them, so that a cut loses none that could have waited. */
  transmit(channel: Channel): void {
    const endpoint = this.#endpoint;
    let output: Output | undefined;
    while (channel.hasWork && endpoint.canSend && this.#hasRoom(output !== undefined)) {
      const since = this.#ackDueSince;
      output = channel.next(endpoint, since !== undefined && performance.now() - since >= ACK_RIDES_AFTER_MS);
      if (output === undefined) {
        break;
      }
      this.write(output);
      this.#ackDueSince = channel.ackDue === "no" ? undefined : since;
    }
  }

  /** False while some output is left. */
  flush(): boolean {
    if (!this.isHeld) {
      this.#pump.flush();
    }
    const isEmpty = this.#endpoint.outputSize === 0;
    if (isEmpty && this.#unwritten !== undefined) {
      this.settle(this.#pump.isGone ? this.#pump.lossError : undefined);
    }
    return isEmpty;
  }

  /** Settles the `send` of each message that has been written to the Endpoint. */
  settle(error: ItlsError | undefined): void {
    for (const sent of this.#unwritten ?? []) {
      error === undefined ? sent.resolve() : sent.reject(error);
    }
    this.#unwritten = undefined;
  }

  stop(): void {
    this.#ackDelay?.stop();
  }

  #startAckDelay(): void {
    const fire = (): void => {
      this.#ackDelay = undefined;
      this.#owner.run();
    };
    this.#ackDelay = new Watchdog("foreground", () => ACK_DELAY_MS, fire);
    this.#ackDelay.check();
  }

  // Small messages are gathered, so that the carrier gets them in one write.
  #hasRoom(isInBatch: boolean): boolean {
    const { outputSize } = this.#endpoint;
    const isGathering = outputSize < (isInBatch ? BATCH_SIZE : 1);
    return (isGathering || this.flush()) && this.#pump.isWritable;
  }
}
