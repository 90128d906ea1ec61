import { type CloseOptions, encodeLeave } from "../endpoint/control.js";
import { retryable } from "../errors.js";
import { Watchdog, within } from "../util/timer.js";
import type { CloseInfo, ConnectionDriver } from "./driver.js";

// How long an answer to close_notify waits for a handler that may or may not have more to say.
const LINGER_MS = 1000;

/** How both sides see a close that came because an epoch had ended. */
export const EPOCH_ENDED = { code: 1012, reason: "epoch ended" } as const;

/** When a link closes for its application, and how long a close may take. Each timer is made when first needed. */
export class Closing {
  /** A gateway's handler is running. */
  isServed = false;
  /** The application has sent something since it last asked for a message. */
  hasReplied = false;
  /** What the peer's close said. */
  there: CloseInfo | undefined;
  readonly #driver: ConnectionDriver;
  readonly #timeoutMs: number;
  #here = false;
  #wanted: CloseOptions | undefined;
  #isEndingEpoch = false;
  #linger: Watchdog | undefined;
  #deadline: Watchdog | undefined;

  constructor(driver: ConnectionDriver, timeoutMs: number) {
    this.#driver = driver;
    this.#timeoutMs = timeoutMs;
  }

  get here(): boolean {
    return this.#here;
  }

  get hasDeadline(): boolean {
    return this.#deadline?.isRunning ?? false;
  }

  /** For a close that went well. */
  get outcome(): CloseInfo {
    return this.#wanted === EPOCH_ENDED ? EPOCH_ENDED : (this.there ?? {});
  }

  noteClosedHere(): void {
    this.#here = true;
    this.#linger?.stop();
  }

  noteProgress(): void {
    this.#linger?.touch();
    this.#deadline?.touch();
  }

  noteAsked(isCarrierGone: boolean): void {
    this.hasReplied = false;
    if (isCarrierGone) {
      this.#deadline?.touch();
    }
    if (this.there !== undefined) {
      this.#linger?.touch();
    }
  }

  /** Closes once the application has answered what it was sent, or has had a moment to. */
  soon(options: CloseOptions): void {
    this.#wanted ??= options;
    if (!this.#driver.hasEnded) {
      this.#linger ??= new Watchdog(
        "foreground",
        () => this.#lingerMs(),
        () => this.#stopLingering(),
      );
      this.#linger.check();
    }
  }

  /** The application may no longer be worth waiting for. */
  reconsider(): void {
    if (this.#linger?.isRunning) {
      this.#linger.check();
    }
  }

  checkDeadline(): void {
    this.#deadline ??= new Watchdog(
      "foreground",
      () => this.#timeoutMs,
      () => this.#driver.closeIsOverdue(),
    );
    this.#deadline.check();
  }

  /**
   * Closes in good order, but within a time that the peer cannot prolong. A gateway has the client close first,
   * since it could not answer what crossed its own close.
   */
  endEpoch(): void {
    const driver = this.#driver;
    const { endpoint } = driver;
    const after = (ms: number, action: () => void): unknown =>
      within(ms, driver.closed.promise, "background").catch(action);
    const close = (): void => {
      if (driver.hasWriter && endpoint.canSend) {
        // A close would tell the peer that the stream was whole.
        driver.abort(retryable("connection-lost", "The epoch ended before the stream did. Connect again."));
      } else {
        this.soon(EPOCH_ENDED);
      }
    };
    if (this.#isEndingEpoch) {
      return;
    }
    this.#isEndingEpoch = true;
    after(this.#timeoutMs, () =>
      driver.abort(retryable("timeout", "The epoch has ended, and the peer did not close in time.")),
    );
    if (endpoint.role === "server" && !endpoint.isStream && endpoint.canSend) {
      endpoint.write({ kind: "control", bytes: encodeLeave() });
      after(this.#timeoutMs / 2, close);
      driver.run();
    } else {
      close();
    }
  }

  stop(): void {
    this.#linger?.stop();
    this.#deadline?.stop();
  }

  /** Whether the application is a reader, and has not come to the end of what the peer sent. */
  #isBehind(): boolean {
    const { inbox } = this.#driver;
    return !inbox.isEmpty && (inbox.isIterated || (this.isServed && inbox.wasAsked));
  }

  /** How long the application may go without progress before this side closes for it. */
  #lingerMs(): number {
    const { inbox, hasWriter, endpoint } = this.#driver;
    if (this.#here) {
      return 0;
    }
    if (hasWriter && this.there !== undefined) {
      return Infinity; // only the writer knows where its stream ends
    }
    const owesReply = inbox.inHand && !this.hasReplied;
    if (this.#isBehind() || (inbox.isIterated && owesReply)) {
      return this.#timeoutMs / 2;
    }
    const mayOwe = owesReply || !inbox.isEmpty || endpoint.outputSize > 0;
    return (this.isServed && mayOwe) || (inbox.isIterated && inbox.inHand) ? LINGER_MS : 0;
  }

  // A close_notify would tell the peer that all it sent was taken.
  #stopLingering(): void {
    if (this.#isBehind() && !this.#here && this.there !== undefined) {
      const late = "The peer closed, and its last messages were not read in time. See closeTimeoutMs.";
      this.#driver.abort(retryable("timeout", late));
    } else {
      this.#driver.close(this.#wanted);
    }
  }
}
