// A reconnecting client's side of a session (protocol section 14).
import type { ConnectionDriver } from "../connection/driver.js";
import type { Channel } from "../delivery/channel.js";
import { encodeFrame, type OpenedFrame } from "../delivery/frames.js";
import { randomId, Session } from "../delivery/session.js";
import { retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { ignore } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import { within } from "../util/timer.js";

// Another implementation may send nothing that confirms a client.
const CONFIRMATION_PATIENCE_MS = 5000;
const REMEMBERED_STREAMS = 16;

/** Joins one session to each connection of a client in turn. */
export class ClientSession {
  readonly session = new Session("client");
  /** The last `open` that a gateway answered. */
  answered = 0;
  /** Stores `answered` and the session's id. It must not reject. */
  save: (() => Promise<void>) | undefined;
  /** Called before any message of the connection is delivered. */
  onConnected: ((driver: ConnectionDriver) => void) | undefined;
  readonly #warn: ConnectionSettings["warn"];
  #attempt = 0;
  /** Which numbering of a gateway's the inbox follows, and what it adds to those numbers. */
  #stream = 0;
  #offset = 0;
  /** How far it had received the last few others, in case it returns to their gateways. */
  readonly #receivedOf = new Map<string, number>();
  #wasCut = false;

  constructor(warn: ConnectionSettings["warn"]) {
    this.#warn = warn;
    this.session.ownStream = randomId();
    this.session.onUndelivered = (error) => warn("undelivered", error.message, error);
  }

  /** A new `open`, which outranks every earlier one, even a copy that someone has held back. */
  nextOpen(): Bytes {
    const { ownStream: id, outbox, inbox } = this.session;
    this.#attempt = Math.max(this.#attempt, this.answered) + 1;
    return encodeFrame({
      type: "open",
      id,
      attempt: this.#attempt,
      answered: this.answered,
      acknowledged: outbox.acknowledged,
      written: outbox.written,
      stream: this.#stream,
      position: this.#stream === 0 ? 0 : Math.max(0, inbox.handled - this.#offset),
    });
  }

  /** With a gateway that does not acknowledge, each message goes to one connection at most. */
  beginUnacknowledged(driver: ConnectionDriver, channel: Channel): void {
    const { session } = this;
    const written = this.answered > 0 ? session.outbox.written : 0;
    const inDoubt = session.outbox.entries().filter(({ number }) => number <= written);
    session.giveUp(inDoubt, "This gateway does not acknowledge, so it could not drop a repeat.");
    this.#leaveStream(randomId());
    // Until the gateway has accepted this client, it may still refuse, and drop all that it was sent.
    within(CONFIRMATION_PATIENCE_MS, Promise.race([driver.confirmed.promise, driver.closed.promise]))
      .catch(ignore)
      .then(() => {
        if (!driver.hasEnded) {
          channel.start();
          driver.run();
        }
      });
  }

  async resume(opened: OpenedFrame, driver: ConnectionDriver, channel: Channel): Promise<void> {
    const { session } = this;
    if (opened.status === "stale") {
      this.#attempt = Math.max(this.#attempt, opened.position);
      throw retryable("connection-lost", "The gateway has seen a later connection of this session.");
    }
    if (opened.position > session.outbox.written) {
      await this.#startAfresh();
      throw retryable(
        "connection-lost",
        "The gateway's record is ahead of this client's, as after a restored outbox, so a new session begins.",
      );
    }
    this.answered = this.#attempt;
    await this.save?.();
    if (driver.hasEnded) {
      return;
    }
    session.resume(opened.position, opened.inDoubt);
    if (opened.stream !== this.#stream) {
      if (opened.status === "missed" && this.#wasCut) {
        const why = "It has restarted, is another gateway, or had stopped keeping them";
        this.#warn("messages-missed", `Messages that the gateway sent earlier may be missing. ${why}.`);
      }
      this.#leaveStream(`${session.ownStream}.${opened.stream}`);
      this.#stream = opened.stream;
      this.#offset =
        session.inbox.received - Math.max(opened.base, this.#receivedOf.get(session.peerStream) ?? 0);
    }
    channel.start({ base: opened.base, offset: this.#offset, inDoubt: opened.ownInDoubt });
  }

  noteEnd(channel: Channel, wasCut: boolean): void {
    this.#wasCut = channel.isNumbered ? wasCut : this.#wasCut;
  }

  /** Replies of either side that belong to the old numbering can no longer be matched. */
  #leaveStream(next: string): void {
    const { session } = this;
    const lost = retryable(
      "connection-lost",
      "The request was handled, but its answer was lost with the gateway.",
    );
    session.rejectRequests(lost, 1, session.outbox.acknowledged);
    session.outbox.dropReplies();
    session.settleFlushes();
    this.#receivedOf.delete(session.peerStream);
    if (this.#stream !== 0) {
      this.#receivedOf.set(session.peerStream, session.inbox.received - this.#offset);
    }
    if (this.#receivedOf.size > REMEMBERED_STREAMS) {
      this.#receivedOf.delete(this.#receivedOf.keys().next().value as string);
    }
    session.peerStream = next;
    this.#stream = 0;
  }

  // An outbox that was restored from a backup would reuse numbers, and the gateway would drop those as repeats.
  async #startAfresh(): Promise<void> {
    this.session.ownStream = randomId();
    this.#stream = 0;
    await this.save?.();
  }
}
