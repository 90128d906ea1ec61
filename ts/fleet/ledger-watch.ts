import { describe } from "../errors.js";
import type { FeedOptions } from "../keys/revocation-feed.js";
import { Timer } from "../util/timer.js";
import type { Ledger } from "./ledger.js";

const POLL_MS = 500;

/**
 * Keeps a service's ledger up to date between requests, so that it remembers whatever the log later loses, and warns
 * once when the log fails. Returns a function that stops it.
 */
export function watchLedger(ledger: Ledger, warn: FeedOptions["warn"]): () => void {
  const timer = new Timer("background");
  let isFailing = false;
  let isStopped = false;
  const poll = async (): Promise<void> => {
    try {
      await ledger.update();
      isFailing = false;
    } catch (cause) {
      if (!isFailing && !isStopped) {
        warn(
          "revocations-stale",
          `Nothing is enrolled or renewed until the log can be read: ${describe(cause)}`,
        );
      }
      isFailing = true;
    }
    if (!isStopped) {
      timer.set(POLL_MS, poll);
    }
  };
  timer.set(POLL_MS, poll);
  return () => {
    isStopped = true;
    timer.clear();
  };
}
