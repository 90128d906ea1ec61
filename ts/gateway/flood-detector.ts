import { SlidingWindow } from "./sliding-window.js";

const WINDOW_MS = 1000;
// A client that has said nothing for this long after the gateway's reply counts as waste, until it does.
const PATIENCE_MS = 1000;
// Of the gateway's capacity. Less than this is not worth a puzzle, unless others are kept waiting.
const TOLERATED_SHARE = 1 / 2;
const LEAST_THRESHOLD = 25;
const LONGEST_FREE_WAIT_MS = 250;
// While others wait, this much waste is enough. A gateway that gets little work done must go by less.
const TELLING_WASTE = 8;
const LEAST_TELLING_WASTE = 3;
// A flood that has been priced out shows no sign, and must not get in free as soon as it has.
const HOLD_MS = 3000;

/**
 * Tells a flood from a fleet that has come all at once. Both fill the queue, but a fleet's handshakes end with the
 * proof of many names, and a flood's with none, or with the same few again.
 */
export class FloodDetector {
  readonly #worked = new SlidingWindow(WINDOW_MS);
  readonly #proved = new SlidingWindow(WINDOW_MS);
  readonly #wasted = new SlidingWindow(WINDOW_MS);
  /** Proofs that came after their handshakes had been counted as waste, as a slow device's do. */
  readonly #late = new SlidingWindow(WINDOW_MS);
  /** Hellos that were turned away with a puzzle, and have not come back. */
  readonly #unanswered = new SlidingWindow(WINDOW_MS);
  /** When the work was done for each handshake that has no outcome yet, oldest first. */
  readonly #undecided = new Map<object, number>();
  /** When each identity last proved itself, oldest first. */
  readonly #recent = new Map<string, number>();
  #floodSeenAt = -Infinity;

  /** How much waste in a second makes a flood, for a gateway that can do `capacity` handshakes in one. */
  static threshold(capacity: number): number {
    return Math.max(LEAST_THRESHOLD, TOLERATED_SHARE * capacity);
  }

  /** Costly handshakes in the last second that let nobody new in. */
  get waste(): number {
    const silent = dropUntil(this.#undecided, performance.now() - PATIENCE_MS);
    for (let i = 0; i < silent; i++) {
      this.#wasted.add();
    }
    return Math.max(0, this.#wasted.count - this.#late.count);
  }

  /** `waitMs` is what a client that came now would have to wait. */
  isFlooded(capacity: number, waitMs: number): boolean {
    const { waste } = this;
    const threshold = FloodDetector.threshold(capacity);
    const telling = Math.min(TELLING_WASTE, Math.max(LEAST_TELLING_WASTE, this.#worked.count / 2));
    const crowdsOut = waitMs >= LONGEST_FREE_WAIT_MS && waste >= Math.max(telling, 2 * this.#proved.count);
    if (crowdsOut || waste >= threshold || this.#unanswered.count >= threshold) {
      this.#floodSeenAt = performance.now();
    }
    return performance.now() - this.#floodSeenAt < HOLD_MS;
  }

  noteChallenge(): void {
    this.#unanswered.add();
  }

  noteAnswer(): void {
    this.#unanswered.takeBack();
  }

  noteWork(handshake: object): void {
    this.#worked.add();
    this.#undecided.set(handshake, performance.now());
  }

  /** Without an identity, it has failed. */
  noteOutcome(handshake: object, identity?: string): void {
    const wasCounted = !this.#undecided.delete(handshake);
    const isNew = identity !== undefined && this.#isNew(identity);
    if (isNew) {
      this.#proved.add();
    }
    if (isNew && wasCounted) {
      this.#late.add();
    } else if (!isNew && !wasCounted) {
      this.#wasted.add();
    }
  }

  #isNew(identity: string): boolean {
    dropUntil(this.#recent, performance.now() - WINDOW_MS);
    const isNew = !this.#recent.delete(identity);
    this.#recent.set(identity, performance.now());
    return isNew;
  }
}

/** Removes the entries up to a time, and counts them. */
function dropUntil<Key>(times: Map<Key, number>, until: number): number {
  const { size } = times;
  for (const [key, time] of times) {
    if (time > until) {
      break;
    }
    times.delete(key);
  }
  return size - times.size;
}
