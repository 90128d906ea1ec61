import type { LivenessTimes } from "../options/connection.js";
import { Timer } from "../util/timer.js";

export interface LivenessSubject {
  readonly losesPings: boolean;
  ping(): void;
  /** Whether this side has stopped reading, and so could not hear an answer. */
  isDeaf(): boolean;
  giveUp(waitedMs: number): void;
}

// After a stall, timers run before the input that waited beside them.
const LATE_MS = 1000;
// Where half of all round trips fail, this many in a row do once in a million times.
const PINGS_IF_LOSSY = 20;
const PROBE_TIMEOUT_MS = 10_000;

/** Finds a peer that has vanished. Silence alone is never the verdict: only an unanswered ping is. */
export class Liveness {
  readonly #times: LivenessTimes;
  readonly #subject: LivenessSubject;
  readonly #timer = new Timer("background");
  #heardAt = performance.now();
  #deadline: number | undefined;
  #timeoutMs: number;

  constructor(times: LivenessTimes, subject: LivenessSubject) {
    this.#times = times;
    this.#subject = subject;
    this.#timeoutMs = times.timeoutMs;
    this.#wait(times.intervalMs);
  }

  heard(): void {
    this.#heardAt = performance.now();
    this.#deadline = undefined;
    this.#timeoutMs = this.#times.timeoutMs;
  }

  /** Pings now, and gives up sooner than usual, because the path has probably changed. */
  probe(): void {
    if (this.#timer.isSet) {
      this.#timeoutMs = Math.min(this.#times.timeoutMs, PROBE_TIMEOUT_MS);
      this.#deadline = undefined;
      this.#heardAt = -Infinity;
      this.#check(performance.now());
    }
  }

  stop(): void {
    this.#timer.clear();
  }

  #wait(delayMs: number): void {
    const due = performance.now() + delayMs;
    this.#timer.set(delayMs, () => this.#check(due));
  }

  #check(due: number): void {
    const [{ intervalMs }, timeoutMs] = [this.#times, this.#timeoutMs];
    const { losesPings } = this.#subject;
    const stepMs = Math.min(intervalMs, timeoutMs / (losesPings ? PINGS_IF_LOSSY : 1));
    const now = performance.now();
    if (this.#subject.isDeaf()) {
      // The ping still tells the peer, whose own pings lie unread, that this side lives.
      this.heard();
      this.#wait(intervalMs);
      this.#subject.ping();
    } else if (this.#deadline === undefined && now < this.#heardAt + intervalMs) {
      this.#wait(this.#heardAt + intervalMs - now);
    } else if (this.#deadline === undefined) {
      this.#deadline = now + timeoutMs;
      this.#wait(stepMs);
      this.#subject.ping();
    } else if (now < this.#deadline) {
      this.#wait(Math.min(stepMs, this.#deadline - now));
      if (losesPings) {
        this.#subject.ping();
      }
    } else if (now - due > LATE_MS) {
      this.#wait(LATE_MS);
    } else {
      this.#subject.giveUp(this.#timeoutMs);
    }
  }
}
