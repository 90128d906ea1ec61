import { describe } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { within } from "../util/timer.js";
import type { Observe } from "./observation.js";

// A store that hangs must cost a round trip, not the connection.
const STORE_PATIENCE_MS = 2000;
const WARNING_INTERVAL_MS = 60_000;

/** Resolves to undefined if the action fails or takes too long. */
export type StoreGuard = <T>(action: () => Promise<T>) => Promise<T | undefined>;

/** Times each use of a store for `observe`, and warns now and then of the `effect` of its failures. */
export function storeGuard(effect: string, warn: ConnectionSettings["warn"], observe: Observe): StoreGuard {
  let warnedAt = -Infinity;
  return async (action) => {
    const startedAt = performance.now();
    try {
      const result = await within(STORE_PATIENCE_MS, Promise.resolve(action()));
      observe({ type: "store", failed: false, durationMs: performance.now() - startedAt });
      return result;
    } catch (cause) {
      observe({ type: "store", failed: true, durationMs: performance.now() - startedAt });
      if (performance.now() - warnedAt >= WARNING_INTERVAL_MS) {
        warnedAt = performance.now();
        warn("store-failed", `${effect}, because the store failed: ${describe(cause)}`);
      }
      return undefined;
    }
  };
}
