import { describe } from "../errors.js";
import type { FeedOptions } from "../keys/revocation-feed.js";
import { Timer } from "../util/timer.js";
import type { Ledger } from "./ledger.js";

// Gateways that follow the service hear of a revocation this much later.
const POLL_MS = 100;

/**
 * Keeps a service's ledger up to date between requests, so that it remembers whatever the log later loses, and warns
 * once when the log fails. `polled` is called after each attempt. Returns a function that stops it.
 */
export function watchLedger(
  ledger: Ledger,
  warn: FeedOptions["warn"],
  polled: (isFailing: boolean) => void,
): () => void {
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
      polled(isFailing);
      timer.set(POLL_MS, poll);
    }
  };
  timer.set(POLL_MS, poll);
  return () => {
    isStopped = true;
    timer.clear();
  };
}
