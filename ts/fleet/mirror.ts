import { describe } from "../errors.js";
import { type Revocation, RevocationSet } from "../keys/revocation.js";
import { type FeedOptions, RevocationFeed } from "../keys/revocation-feed.js";
import type { RevocationSource } from "../keys/revocation-source.js";
import { Timer } from "../util/timer.js";

const RETRY_MS = 1000;
const BATCH_SIZE = 1000;

/** Passes revocations to one source, a batch at a time, and tries again until it has them all. */
class Forwarder {
  readonly #to: RevocationSource;
  readonly #warn: FeedOptions["warn"];
  readonly #timer = new Timer("background");
  readonly #unsent: Revocation[] = [];
  #state: "idle" | "sending" | "retrying" | "stopped" = "idle";

  constructor(to: RevocationSource, warn: FeedOptions["warn"]) {
    this.#to = to;
    this.#warn = warn;
  }

  add(revocations: readonly Revocation[]): void {
    for (const revocation of revocations) {
      this.#unsent.push(revocation);
    }
    if (this.#state === "idle") {
      this.#state = "sending";
      this.#send();
    }
  }

  stop(): void {
    this.#state = "stopped";
    this.#timer.clear();
  }

  // The newest go first, so that a revocation made now does not wait behind a whole log.
  async #send(): Promise<void> {
    while (this.#state !== "stopped") {
      const start = Math.max(0, this.#unsent.length - BATCH_SIZE);
      const batch = this.#unsent.slice(start);
      if (batch.length === 0) {
        this.#state = "idle";
        return;
      }
      try {
        await this.#to.addRevocations(batch);
        this.#unsent.splice(start, batch.length);
      } catch (cause) {
        return this.#retryLater(cause);
      }
    }
  }

  #retryLater(cause: unknown): void {
    if (this.#state === "sending") {
      this.#state = "retrying";
      this.#warn("revocations-stale", `A revocation has yet to be passed on: ${describe(cause)}`);
    }
    if (this.#state === "retrying") {
      this.#timer.set(RETRY_MS, () => this.#send());
    }
  }
}

/**
 * Keeps one domain's revocations the same in the log and in the gateways' store, whichever they were made in.
 * Returns a function that stops it.
 */
export async function mirrorRevocations(
  log: RevocationSource,
  store: RevocationSource,
  { domain, warn }: { domain: string; warn: FeedOptions["warn"] },
): Promise<() => void> {
  const seen = new RevocationSet();
  const stops: (() => void)[] = [];
  const copy = (from: RevocationSource, to: RevocationSource): RevocationFeed => {
    const forwarder = new Forwarder(to, warn);
    const changed = (added: readonly Revocation[]): void =>
      forwarder.add(seen.addAll(added.filter((each) => each.domain === domain)));
    const feed = new RevocationFeed({ revocations: from, warn, changed });
    stops.push(
      () => feed.close(),
      () => forwarder.stop(),
    );
    return feed;
  };
  const stopAll = (): void => {
    for (const stop of stops) {
      stop();
    }
  };
  try {
    // The log is read first, so that what it has is not appended to it again.
    await copy(log, store).ready;
    await copy(store, log).ready;
  } catch (error) {
    stopAll();
    throw error;
  }
  return stopAll;
}
