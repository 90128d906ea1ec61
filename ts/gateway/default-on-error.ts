import type { ItlsError } from "../errors.js";
import { quote } from "../util/options.js";
import type { ErrorInfo } from "./options.js";

const LOSS_LOG_INTERVAL_MS = 60_000;

/** Logs the application's own errors, and now and then that messages were not delivered. */
export function defaultOnError(): (error: ItlsError, info: ErrorInfo) => void {
  let lossLoggedAt = -Infinity;
  return (error, { source, peer }) => {
    // Whoever revokes a peer, or aborts its connection, does not want it to get the rest.
    const lost = error.code === "revoked" || error.code === "aborted" ? undefined : error.undelivered;
    if (source !== "connection") {
      console.error(`itls: the gateway's ${source} failed:`, error.cause ?? error);
    } else if (lost !== undefined && performance.now() - lossLoggedAt >= LOSS_LOG_INTERVAL_MS) {
      lossLoggedAt = performance.now();
      console.warn(
        `itls: ${quote(peer?.name ?? peer?.kind)} left without acknowledging ${lost.length} of the gateway's messages ` +
          `(${error.code}). Set onError to get such messages, in error.undelivered.`,
      );
    }
  };
}
