// Virtual time for real clients and gateways: it replaces the timers, both clocks and Math.random.
import { setImmediate as nextTurn } from "node:timers/promises";

export function seededRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

// The product's modules keep timers between runs, so time only ever goes forward, and their timers stay.
let now = 0;
const timers = new Set();

function setVirtualTimeout(fire, delayMs = 0) {
  const timer = { fire, at: now + Math.max(0, delayMs), keepsAlive: true };
  timer.unref = () => Object.assign(timer, { keepsAlive: false });
  timers.add(timer);
  return timer;
}

export const sleep = (ms) => new Promise((resolve) => setVirtualTimeout(resolve, ms));

/** Runs `main` to its end, with the clock starting at `dateMs`. Resolves to how many timers still keep it alive. */
export async function inVirtualTime({ random, dateMs, limitMs }, main) {
  const real = [globalThis.setTimeout, globalThis.clearTimeout, Date.now, Math.random];
  const start = now;
  globalThis.setTimeout = setVirtualTimeout;
  globalThis.clearTimeout = (timer) => timers.delete(timer);
  Date.now = () => Math.floor(dateMs + now - start);
  Math.random = random;
  performance.now = () => now;
  try {
    let isDone = false;
    const done = main().finally(() => {
      isDone = true;
    });
    done.catch(() => {});
    for (await nextTurn(); !isDone; await nextTurn()) {
      let next;
      for (const timer of timers) next = next === undefined || timer.at < next.at ? timer : next;
      if (next === undefined || next.at - start > limitMs) throw new Error("The schedule never finished.");
      timers.delete(next);
      now = Math.max(now, next.at);
      next.fire();
    }
    await done;
    return [...timers].filter(({ keepsAlive }) => keepsAlive).length;
  } finally {
    for (const timer of timers) if (timer.keepsAlive) timers.delete(timer);
    [globalThis.setTimeout, globalThis.clearTimeout, Date.now, Math.random] = real;
    delete performance.now;
  }
}
