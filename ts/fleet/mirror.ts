import { describe } from "../errors.js";
import { type Revocation, RevocationSet } from "../keys/revocation.js";
import { RevocationFeed, type RevocationSource } from "../keys/revocation-feed.js";
import type { ConnectionSettings } from "../options/connection.js";
import { Timer } from "../util/timer.js";

const RETRY_MS = 1000;

/**
 * Keeps one domain's revocations the same in the log and in the gateways' store, whichever they were made in.
 * Returns a function that stops it.
 */
export async function mirrorRevocations(
  log: RevocationSource,
  store: RevocationSource,
  { domain, now, warn }: { domain: string; now: () => number; warn: ConnectionSettings["warn"] },
): Promise<() => void> {
  const seen = new RevocationSet();
  const stops: (() => void)[] = [];
  let isStopped = false;
  const copy = (from: RevocationSource, to: RevocationSource): RevocationFeed => {
    const timer = new Timer("background");
    const unsent: Revocation[] = [];
    const send = (isRetry = false): void => {
      const batch = unsent.splice(0);
      to.addRevocations(batch).catch((cause) => {
        unsent.push(...batch);
        if (!isStopped) {
          timer.set(RETRY_MS, () => send(true));
        }
        warn(
          "revocations-stale",
          isRetry ? undefined : `A revocation has yet to be passed on: ${describe(cause)}`,
        );
      });
    };
    const changed = (news: readonly Revocation[]): void => {
      for (const revocation of news.filter((each) => each.domain === domain && seen.add(each))) {
        unsent.push(revocation);
      }
      if (unsent.length > 0) {
        send();
      }
    };
    const feed = new RevocationFeed({ revocations: from, now, warn, changed });
    stops.push(
      () => feed.close(),
      () => timer.clear(),
    );
    return feed;
  };
  const stopAll = (): void => {
    isStopped = true;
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
