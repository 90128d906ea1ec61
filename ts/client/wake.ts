// Signs that a client's network may have changed while it was not looking.
import type { Platform, WakeCause } from "../connection/carrier.js";
import { Timer } from "../util/timer.js";

const CHECK_MS = 2000;
// Timers stand still in sleep and the clock does not. A background tab's timers may run a minute late even so.
const SLEEP_MS = 5000;
const LATE_MS = 90_000;

const listeners = /* @__PURE__ */ new Set<(cause: WakeCause) => void>();
const timer = /* @__PURE__ */ new Timer("background");

function watchClock(): void {
  const [clock, steady] = [Date.now(), performance.now()];
  timer.set(CHECK_MS, () => {
    const steadyMs = performance.now() - steady;
    const hasSlept = Date.now() - clock - steadyMs > SLEEP_MS || steadyMs > LATE_MS;
    watchClock();
    for (const listener of hasSlept ? [...listeners] : []) {
      listener("sleep");
    }
  });
}

/** Returns a function that stops listening. */
export function onWake(platform: Platform, listener: (cause: WakeCause) => void): () => void {
  const unlisten = platform.onWake?.(listener);
  if (listeners.add(listener).size === 1) {
    watchClock();
  }
  return () => {
    unlisten?.();
    listeners.delete(listener);
    if (listeners.size === 0) {
      timer.clear();
    }
  };
}
