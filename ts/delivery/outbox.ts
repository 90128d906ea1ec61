import { Queue } from "../util/queue.js";
import { type Ack, deliveryFault, WINDOW } from "./frames.js";
import type { Outgoing } from "./outgoing.js";

/** Messages in order: those that the present connection has carried, and then those that wait for it. */
class Lane {
  readonly inFlight = new Queue<Outgoing>();
  readonly waiting = new Queue<Outgoing>();
  inFlightCost = 0;
  waitingCost = 0;
  /** How many the peer has acknowledged on the present connection. */
  count = 0;

  get oldest(): Outgoing | undefined {
    return this.inFlight.first ?? this.waiting.first;
  }

  add(entry: Outgoing): void {
    this.waiting.push(entry);
    this.waitingCost += entry.cost;
  }

  take(): Outgoing | undefined {
    const entry = this.waiting.shift();
    this.waitingCost -= entry?.cost ?? 0;
    return entry;
  }

  keep(entry: Outgoing): void {
    this.inFlight.push(entry);
    this.inFlightCost += entry.cost;
  }

  /** Returns the last that it releases. */
  acknowledge(count: number): Outgoing | undefined {
    if (count < this.count || count > this.count + this.inFlight.length) {
      throw deliveryFault("it acknowledged what was not sent, or took an acknowledgement back");
    }
    let entry: Outgoing | undefined;
    for (; this.count < count; this.count++) {
      entry = this.inFlight.shift() as Outgoing;
      this.inFlightCost -= entry.cost;
      entry.release();
    }
    return entry;
  }

  drain(): Outgoing[] {
    this.inFlightCost = this.waitingCost = this.count = 0;
    return [...this.inFlight.drain(), ...this.waiting.drain()];
  }
}

/**
 * What a side has sent and the peer has not acknowledged. Replies have a lane of their own, outside the window, so
 * that a message which nobody reads holds up no answer.
 */
export class Outbox {
  /** The highest number given to a message. */
  last = 0;
  /** The peer is done with every message up to this number. */
  acknowledged = 0;
  /** No message after this number can have reached the peer's application. */
  written = 0;
  /** Messages up to this number may have been delivered by a peer that has no record of it. */
  inDoubt = 0;
  readonly #messages = new Lane();
  /** Made at the first reply, since most connections have none. */
  #replies: Lane | undefined;

  /** The `order` of the oldest that is unacknowledged. */
  get oldestOrder(): number {
    return Math.min(this.#messages.oldest?.order ?? Infinity, this.#replies?.oldest?.order ?? Infinity);
  }

  get waitingCost(): number {
    return this.#messages.waitingCost + (this.#replies?.waitingCost ?? 0);
  }

  get inFlightCost(): number {
    return this.#messages.inFlightCost + (this.#replies?.inFlightCost ?? 0);
  }

  get isWindowFull(): boolean {
    return this.#messages.inFlightCost >= WINDOW;
  }

  get hasWaitingMessages(): boolean {
    return this.#messages.waiting.length > 0;
  }

  /** The size of the largest that the present connection has carried, and that is unacknowledged. */
  get largestInFlight(): number {
    const entries = [...this.#messages.inFlight.toArray(), ...(this.#replies?.inFlight.toArray() ?? [])];
    return entries.reduce((most, { bytes }) => Math.max(most, bytes.length), 0);
  }

  add(entry: Outgoing): void {
    if (entry.replyTo === undefined) {
      entry.number = ++this.last;
      this.#messages.add(entry);
    } else {
      this.#replies ??= new Lane();
      this.#replies.add(entry);
    }
  }

  /** The caller passes what it gets to `keep` or `release`. */
  takeMessage(): Outgoing | undefined {
    const entry = this.#messages.take();
    this.written = Math.max(this.written, entry?.number ?? 0);
    return entry;
  }

  takeReply(): Outgoing | undefined {
    return this.#replies?.take();
  }

  /** Keeps one that is being written until it is acknowledged. */
  keep(entry: Outgoing): void {
    (entry.replyTo === undefined ? this.#messages : (this.#replies as Lane)).keep(entry);
  }

  /** Forgets one that is being written to a peer that does not acknowledge. */
  forget(entry: Outgoing): void {
    entry.state = "released";
    this.acknowledged = Math.max(this.acknowledged, entry.number);
  }

  acknowledge({ handled, replies, taken }: Ack): void {
    this.acknowledged = Math.max(this.acknowledged, this.#messages.acknowledge(handled)?.number ?? 0);
    if (replies > 0) {
      this.#replies ??= new Lane();
      this.#replies.acknowledge(replies);
    }
    if (taken !== undefined) {
      this.written = Math.min(this.written, Math.max(this.inDoubt, this.acknowledged + taken - handled));
    }
  }

  /** Makes all that is unacknowledged wait for the next connection, except what `stays` refuses, which it returns. */
  rewind(stays: (entry: Outgoing) => boolean): Outgoing[] {
    const removed: Outgoing[] = [];
    for (const lane of [this.#messages, this.#replies]) {
      for (const entry of lane?.drain() ?? []) {
        stays(entry) ? lane?.add(entry) : removed.push(entry);
      }
    }
    return removed;
  }

  dropReplies(): void {
    for (const reply of this.#replies?.drain() ?? []) {
      reply.release();
    }
  }

  /** Before a connection has carried any: the peer is done with the messages up to `position`. */
  skipTo(position: number): void {
    while ((this.#messages.waiting.first?.number ?? Infinity) <= position) {
      this.#messages.take()?.release();
    }
    this.acknowledged = Math.max(this.acknowledged, position);
  }

  /** All that it holds, in the order in which it was given. */
  entries(): Outgoing[] {
    const queues = [this.#messages, this.#replies].flatMap((lane) =>
      lane ? [lane.inFlight, lane.waiting] : [],
    );
    return queues.flatMap((queue) => queue.toArray()).sort((a, b) => a.order - b.order);
  }
}
