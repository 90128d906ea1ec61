import { type Arrival, arrivalOf, type Channel } from "../delivery/channel.js";
import {
  decodeFrame,
  deliveryFault,
  holdsMessage,
  type OpenedFrame,
  type OpenFrame,
  WINDOW,
} from "../delivery/frames.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent } from "../endpoint/events.js";
import { asItlsError, type ItlsError } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { Queue } from "../util/queue.js";
import type { Policy } from "./policy.js";

/** What the peer has sent, which must be acted on in order. */
export type Input = EndpointEvent & { type: "message" | "control" | "leave" | "close" | "error" };

export interface IntakeOwner {
  readonly endpoint: Endpoint;
  readonly settings: ConnectionSettings;
  readonly isReliable: boolean;
  readonly channel: Channel | undefined;
  noteUse(): void;
  run(): void;
  abort(error: ItlsError): void;
  /** The peer has acknowledged something. */
  progressed(): void;
  onSignal(signal: (Input & { type: "leave" | "close" | "error" }) | { type: "end" }): void;
}

const MAX_UNREAD_WITHOUT_WINDOW = 2 ** 20;

function sizeOf(input: Input): number {
  return input.type === "message"
    ? input.message.bytes.length
    : input.type === "control"
      ? input.bytes.length
      : 0;
}

/** Passes the peer's messages and frames to the channel. While the policy looks one up in a store, the rest wait. */
export class Intake<Owner extends IntakeOwner> {
  /** The size of what waits. It is counted until the whole queue has been acted on. */
  bufferedBytes = 0;
  readonly #owner: Owner;
  readonly #policy: Policy<Owner>;
  readonly #deferred = new Queue<Input>();
  #isWaiting = false;
  #resume: (() => void) | undefined;

  constructor(owner: Owner, policy: Policy<Owner>) {
    this.#owner = owner;
    this.#policy = policy;
  }

  get isWaiting(): boolean {
    return this.#isWaiting;
  }

  get hasDeferred(): boolean {
    return this.#deferred.length > 0;
  }

  /** The application has left so much unread that no more should be taken in. */
  get isFull(): boolean {
    const { channel, endpoint, settings } = this.#owner;
    if (channel === undefined || channel.inbox.isEmpty) {
      return false;
    }
    // A peer that keeps to the window never fills the larger limit, so its pings and acks always get through.
    const usual = channel.isAcknowledged ? 2 * WINDOW + endpoint.maxMessageSize : MAX_UNREAD_WITHOUT_WINDOW;
    return channel.inbox.size >= Math.max(usual, channel.inbox.isAbandoned ? settings.maxQueuedBytes : 0);
  }

  push(input: Input): void {
    if (input.type === "message" || (input.type === "control" && holdsMessage(input.bytes))) {
      this.#owner.noteUse();
    }
    // Datagrams cannot be held back, so those that find no room are lost.
    if (input.type === "message" && !this.#owner.isReliable && this.isFull) {
      return;
    }
    this.#isWaiting ? this.#deferred.push(input) : this.#actOn(input);
    this.bufferedBytes += this.#isWaiting ? sizeOf(input) : 0;
  }

  /** Goes on after a wait that has ended. */
  poll(): void {
    const resume = this.#resume;
    if (resume !== undefined) {
      this.#resume = undefined;
      this.#isWaiting = false;
      resume();
      while (!this.#isWaiting && this.hasDeferred) {
        this.#actOn(this.#deferred.shift() as Input);
      }
      this.bufferedBytes = this.#isWaiting ? this.bufferedBytes : 0;
    }
  }

  clear(): void {
    this.#deferred.drain();
  }

  #actOn(input: Input): void {
    if (input.type === "message") {
      this.#onArrival(input.message);
    } else if (input.type === "control") {
      this.#onControl(input);
    } else {
      this.#owner.onSignal(input);
    }
  }

  #onControl({ bytes, early }: Input & { type: "control" }): void {
    const frame = decodeFrame(bytes);
    if (frame === undefined) {
      return;
    }
    if (frame.type === "open" || frame.type === "opened") {
      this.#onSessionFrame(frame);
      return;
    }
    const channel = this.#channel();
    const ack = frame.type === "ack" ? frame : frame.type === "data" ? frame.ack : undefined;
    if (ack !== undefined && channel.receiveAck(ack)) {
      this.#owner.progressed();
    }
    if (frame.type === "data") {
      this.#onArrival(arrivalOf(frame, early));
    } else if (frame.type === "end") {
      channel.peerEnd ??= frame;
      this.#owner.onSignal(frame);
    } else if (frame.type !== "ack") {
      channel.receiveHint(frame.type);
    }
  }

  #onSessionFrame(frame: OpenFrame | OpenedFrame): void {
    const work = this.#policy.onSessionFrame(frame, this.#owner);
    if (work !== undefined) {
      this.#waitFor(work, () => {});
    }
  }

  #onArrival(arrival: Arrival): void {
    const channel = this.#channel();
    const { admitFirst } = this.#policy;
    if (!channel.isAcknowledged || (arrival.early === false && arrival.first === undefined)) {
      const work = arrival.replyTo === undefined ? this.#policy.beforeMessage?.() : undefined;
      work === undefined ? channel.receive(arrival) : this.#waitFor(work, () => channel.receive(arrival));
    } else if (admitFirst === undefined) {
      throw deliveryFault("a gateway sent a first message");
    } else if (arrival.early === false && arrival.first === "new") {
      channel.receiveFirst(arrival, { status: "new" });
    } else {
      const verdict = admitFirst.call(this.#policy, arrival.first === "repeat", this.#owner);
      this.#waitFor(verdict, (found) => channel.receiveFirst(arrival, found));
    }
  }

  #channel(): Channel {
    const { channel } = this.#owner;
    if (channel === undefined || !channel.isNumbered) {
      throw deliveryFault("a message came before its session was open");
    }
    return channel;
  }

  #waitFor<T>(work: Promise<T>, then: (result: T) => void): void {
    this.#isWaiting = true;
    work.then(
      (result) => {
        this.#resume = () => then(result);
        this.#owner.run();
      },
      (cause) => this.#owner.abort(asItlsError(cause, "internal", "The connection failed")),
    );
  }
}
