// A connection lasts no longer than the keys that opened it are accepted.

import type { Endpoint } from "../endpoint/endpoint.js";
import type { KeyInUse } from "../endpoint/facts.js";
import type { Settings } from "../options/settings.js";
import { Timer } from "../util/timer.js";

interface Watched {
  readonly endpoint: Endpoint;
  readonly hasEnded: boolean;
  endEpoch(): void;
}

interface Watch {
  readonly dueMs: number;
  readonly now: () => number;
}

// The clock is asked, because a timer neither runs in sleep nor follows a clock that is set.
const CHECK_MS = 1000;

const watches = /* @__PURE__ */ new Map<Watched, Watch>();
const timer = /* @__PURE__ */ new Timer("background");

function check(): void {
  timer.set(CHECK_MS, check);
  for (const [driver, { dueMs, now }] of watches) {
    if (now() >= dueMs) {
      stopWatchingEpoch(driver);
      driver.endEpoch();
    }
  }
}

export function stopWatchingEpoch(driver: Watched): void {
  watches.delete(driver);
  if (watches.size === 0) {
    timer.clear();
  }
}

/**
 * A client leaves in the first half of the clock tolerance, which lets the gateway answer all that it was sent. The
 * gateway closes the rest in the second half. Each draws its moment, so that a fleet does not reconnect as one.
 */
function dueMs({ authority, epoch }: KeyInUse, { role, core, now }: Settings): number {
  const endMs = (epoch + 1) * authority.epochSeconds * 1000;
  const halfMs = Math.min(Number(core.numbers["clock-tolerance"]), authority.epochSeconds) * 500;
  const lastMs = endMs + (role === "client" ? halfMs : 2 * halfMs) - Math.min(CHECK_MS, halfMs);
  const firstMs = Math.min(lastMs, Math.max(now(), role === "client" ? endMs : endMs + halfMs));
  return firstMs + Math.random() * (lastMs - firstMs);
}

/** For a connection that has opened. */
export function closeAtEpochEnd(driver: Watched, settings: Settings): void {
  const { numbers } = settings.core;
  const keys = Object.values(driver.endpoint.keys ?? {}).filter(
    ({ authority }) => authority.epochSeconds > 0,
  );
  if (driver.hasEnded || keys.length === 0 || numbers["clock-untrusted"] || numbers.grace) {
    return;
  }
  watches.set(driver, { dueMs: Math.min(...keys.map((key) => dueMs(key, settings))), now: settings.now });
  if (!timer.isSet) {
    timer.set(CHECK_MS, check);
  }
}
