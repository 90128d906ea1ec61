import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, expect, vi } from "vitest";
import { FileStore, MemoryStore } from "../../ts/node.js";
import { attempt, bytes, property, replaced, replacements, scratchFolder } from "./support.js";

beforeEach(() => vi.useFakeTimers({ toFake: ["Date", "performance"] }));
afterEach(() => vi.useRealTimers());

const calls = fc.record({
  method: fc.constantFrom("put", "peek", "take", "add"),
  key: fc.constantFrom("a", "A", "../a", "__proto__", ""),
  value: bytes(4),
  ttlMs: fc.constantFrom(1, 1000, Infinity),
  afterMs: fc.constantFrom(0, 0, 1, 999),
});
const histories = fc.array(calls, { maxLength: 25, size: "max" });

function onModel(entries, { method, key, value, ttlMs }) {
  const found = entries.get(key)?.expiry > Date.now() ? entries.get(key).value : undefined;
  if (method === "take") entries.delete(key);
  if (method === "put" || (method === "add" && !found))
    entries.set(key, { value, expiry: Date.now() + ttlMs });
  return { put: undefined, peek: found, take: found, add: !found }[method];
}

for (const [name, runs, makeStore] of [
  ["MemoryStore", 300, () => new MemoryStore()],
  ["FileStore", 30, () => new FileStore(scratchFolder())],
]) {
  property(`${name} behaves as a map whose entries expire`, runs, [histories], async (history) => {
    const [store, model] = [makeStore(), new Map()];
    for (const call of history) {
      vi.advanceTimersByTime(call.afterMs);
      const result = await store[call.method](call.key, call.value, call.ttlMs);
      expect(result).toEqual(onModel(model, call));
    }
  });
}

property(
  "a full MemoryStore stays bounded, and forgets nothing that was added",
  300,
  [histories],
  async (history) => {
    const [store, added] = [new MemoryStore({ maxEntries: 2 }), new Set()];
    for (const { method, key, value, ttlMs } of history) {
      const { value: result } = await attempt(() => store[method](key, value, ttlMs), "store-failed");
      if (method === "put" || method === "take") added.delete(key);
      if (result === true) added.add(key);
      for (const kept of added) expect(await store.peek(kept)).toBeDefined();
      expect(store.size).toBeLessThanOrEqual(4);
    }
  },
);

property(
  "a FileStore's damaged entry is an error that names its file, or is still an entry",
  100,
  [replacements],
  async (change) => {
    const folder = scratchFolder();
    const store = new FileStore(folder);
    await store.put("key", Uint8Array.of(1), Infinity);
    const path = join(folder, readdirSync(folder)[0]);
    writeFileSync(path, replaced(readFileSync(path, "utf8"), change));
    const { value, error } = await attempt(() => store.peek("key"), "store-failed");
    if (error) expect(error.message).toContain(path);
    if (value) expect(value).toBeInstanceOf(Uint8Array);
  },
);
