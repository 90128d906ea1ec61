import { onAbort } from "./async.js";

// setTimeout fires at once for anything longer.
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** One timeout that can be set again. A background timer does not keep Node running. */
export class Timer {
  readonly #background: boolean;
  #handle: ReturnType<typeof setTimeout> | undefined;

  constructor(kind: "foreground" | "background") {
    this.#background = kind === "background";
  }

  get isSet(): boolean {
    return this.#handle !== undefined;
  }

  set(delayMs: number, fire: () => void): void {
    this.clear();
    this.#handle = setTimeout(
      () => {
        this.#handle = undefined;
        fire();
      },
      Math.min(Math.max(0, Math.ceil(delayMs)), LONGEST_DELAY_MS),
    );
    if (this.#background) {
      (this.#handle as { unref?: () => void }).unref?.();
    }
  }

  clear(): void {
    clearTimeout(this.#handle);
    this.#handle = undefined;
  }
}

/** Ends early, without an error, when the signal aborts. */
export function sleep(
  delayMs: number,
  signal?: AbortSignal,
  kind: "foreground" | "background" = "foreground",
): Promise<void> {
  return new Promise((resolve) => {
    const timer = new Timer(kind);
    timer.set(delayMs, () => {
      unlisten();
      resolve();
    });
    const unlisten = onAbort(signal, () => {
      timer.clear();
      resolve();
    });
  });
}

/** Stops waiting after a time, with a plain Error. The work itself goes on. */
export function within<T>(
  limitMs: number,
  work: Promise<T>,
  kind: "foreground" | "background" = "foreground",
): Promise<T> {
  let timer: Timer | "unneeded" | undefined;
  const stop = (): void => {
    if (timer instanceof Timer) {
      timer.clear();
    }
    timer = "unneeded";
  };
  return new Promise<T>((resolve, reject) => {
    work.then(stop, stop);
    work.then(resolve, reject);
    // Most work is done already, as a store in memory's is, and a timer would cost more than it did.
    Promise.resolve().then(() => {
      if (timer === undefined) {
        timer = new Timer(kind);
        timer.set(limitMs, () => reject(new Error(`no answer in ${limitMs} ms`)));
      }
    });
  });
}

/** Fires once its time has passed with no `touch`. Touching only notes the time, so it suits hot paths. */
export class Watchdog {
  readonly #timer: Timer;
  readonly #limitMs: () => number;
  readonly #fire: () => void;
  #touchedAt = 0;

  /** `limitMs` is asked anew at each check. */
  constructor(kind: "foreground" | "background", limitMs: () => number, fire: () => void) {
    this.#timer = new Timer(kind);
    this.#limitMs = limitMs;
    this.#fire = fire;
  }

  get isRunning(): boolean {
    return this.#timer.isSet;
  }

  /** Starts it if need be, and fires now if the time is up. */
  check(): void {
    if (!this.isRunning) {
      this.touch();
    }
    this.#wait();
  }

  touch(): void {
    this.#touchedAt = performance.now();
  }

  stop(): void {
    this.#timer.clear();
  }

  #wait(): void {
    const leftMs = this.#limitMs() - (performance.now() - this.#touchedAt);
    if (leftMs > 0) {
      this.#timer.set(leftMs, () => this.#wait());
    } else {
      this.stop();
      this.#fire();
    }
  }
}
