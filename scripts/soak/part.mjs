// What the parts share. Each is a program that takes the counts as JSON, and exits with 1 if a check fails.
import { setTimeout as sleep } from "node:timers/promises";

export const counts = JSON.parse(process.argv[2]);

// The package does not hand out its module, so it is caught as it is made.
let core;
const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...args) => {
  const instance = await instantiate(...args);
  core ??= instance.exports;
  return instance;
};

export const itls = await import("../../dist/node.js");

export const liveBlocks = () => core.itls_live_blocks();

export function measure() {
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return {
    wasm: core.memory.buffer.byteLength,
    blocks: liveBlocks(),
    heap: heapUsed + arrayBuffers,
    handles: process.getActiveResourcesInfo().length,
  };
}

export const MIB = 2 ** 20;
export const mib = (bytes) => `${(bytes / MIB).toFixed(2)} MiB`;
export const seconds = (since = 0) => `${((performance.now() - since) / 1000).toFixed(1)} s`;

export function check(holds, claim) {
  console.log(`${holds ? "ok" : "FAILED"}: ${claim}`);
  if (!holds) process.exitCode = 1;
}

/** Resolves to whether it came true in time. */
export async function eventually(condition, limitMs) {
  const deadline = performance.now() + limitMs;
  while (!condition() && performance.now() < deadline) await sleep(250);
  return condition();
}

export class Tally extends Map {
  add(name) {
    this.set(name, (this.get(name) ?? 0) + 1);
  }

  get total() {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }

  toString() {
    return (
      [...this]
        .sort()
        .map(([name, count]) => `${name} ${count}`)
        .join(", ") || "none"
    );
  }
}

export async function newFleet() {
  const authority = await itls.Authority.create({ domain: "soak.example", epochSeconds: 0 });
  return { authority, gatewayKey: await authority.issue("gateway", { role: "server" }) };
}

setTimeout(
  () => {
    check(false, `it ends within ${counts.minutes} minutes`);
    process.exit();
  },
  Math.min(counts.minutes * 60_000, 2 ** 31 - 1),
).unref();
