// IndexedDbStore is tested in a real browser, under test/browser.
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { FileStore, MemoryStore } from "../../ts/node.js";
import { failure } from "../support/fixtures.js";

const [ONE, TWO] = [Uint8Array.of(1), Uint8Array.of(2)];
const times = (count, action) => Promise.all(Array.from({ length: count }, action));

afterEach(() => vi.useRealTimers());

function scratchFolder() {
  const parent = mkdtempSync(join(tmpdir(), "itls-store-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  return join(parent, "tickets");
}

describe.each([
  ["MemoryStore", () => new MemoryStore()],
  ["FileStore", () => new FileStore(scratchFolder())],
])("%s", (_name, makeStore) => {
  test("put replaces, peek leaves, take removes, and add keeps what is there", async () => {
    const store = makeStore();
    expect([await store.peek("k"), await store.take("k")]).toEqual([undefined, undefined]);
    await store.put("k", ONE, 60_000);
    await store.put("k", TWO, Infinity);
    expect(await store.add("k", ONE, 60_000)).toBe(false);
    expect([await store.peek("k"), await store.take("k"), await store.peek("k")]).toEqual([
      TWO,
      TWO,
      undefined,
    ]);
    expect([await store.add("k", new Uint8Array(0), 60_000), await store.peek("k")]).toEqual([
      true,
      new Uint8Array(0),
    ]);
  });

  test.each(["put", "add"])("%s copies its value at the call", async (method) => {
    const [store, value] = [makeStore(), Uint8Array.of(1)];
    const written = store[method]("k", value, 60_000);
    value.fill(0);
    await written;
    expect(await store.peek("k")).toEqual(ONE);
  });

  test("one of many wins a take, an add, and an add over an expired entry", async () => {
    vi.useFakeTimers({ toFake: ["Date", "performance"] });
    const store = makeStore();
    const winners = async (action) => (await times(20, action)).filter(Boolean).length;
    expect(await winners(() => store.add("k", ONE, 1000))).toBe(1);
    vi.advanceTimersByTime(1000);
    expect(await store.peek("k")).toBeUndefined();
    expect(await winners(() => store.add("k", TWO, 1000))).toBe(1);
    expect(await winners(() => store.take("k"))).toBe(1);
  });
});

describe("MemoryStore", () => {
  test("when full, forgets the oldest ticket and never a replay entry", async () => {
    const store = new MemoryStore({ maxEntries: 2 });
    await store.add("seen 1", ONE, 60_000);
    await store.add("seen 2", ONE, 60_000);
    for (const key of ["a", "b", "c"]) {
      await store.put(key, ONE, 60_000);
    }
    expect((await failure(store.add("seen 3", ONE, 60_000))).code).toBe("store-failed");
    expect(await Promise.all(["seen 1", "a", "b"].map((key) => store.peek(key)))).toEqual([
      ONE,
      undefined,
      ONE,
    ]);
  });

  test("erases each entry at its expiry without being asked", async () => {
    vi.useFakeTimers();
    const store = new MemoryStore();
    await store.put("late", ONE, 90_000);
    await store.put("soon", ONE, 5000);
    vi.advanceTimersByTime(5000);
    expect(store.size).toBe(1);
    vi.advanceTimersByTime(85_000);
    expect(store.size).toBe(0);
  });
});

describe("FileStore", () => {
  test("keeps any key inside its folder, readable by its owner alone", async () => {
    const folder = scratchFolder();
    await new FileStore(folder).put("../../escape", ONE, 60_000);
    const [name, ...others] = readdirSync(folder);
    expect([name, others]).toEqual([expect.stringMatching(/^[0-9a-f]{64}\.json$/), []]);
    expect([folder, join(folder, name)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    expect(await new FileStore(folder).take("../../escape")).toEqual(ONE);
    expect(readdirSync(folder)).toEqual([]);
  });

  test("reads version 1, and names a file that is damaged or newer", async () => {
    const folder = scratchFolder();
    const store = new FileStore(folder);
    await store.put("k", TWO, 1);
    const path = join(folder, "8254c329a92850f6d539dd376f4816ee2764517da5e0235514af433164480d7a.json");
    const entry = { format: "itls-store-entry", version: 1, id: "0".repeat(36), expires: null, value: "AQ" };
    writeFileSync(path, JSON.stringify(entry));
    expect(await store.peek("k")).toEqual(ONE);
    writeFileSync(path, JSON.stringify({ ...entry, version: 2 }));
    expect((await failure(store.peek("k"))).message).toMatch(/version 2. Upgrade/);
    writeFileSync(path, '{"format":');
    expect((await failure(store.peek("k"))).message).toContain(`${path} is damaged`);
  });

  test("sweeps out its expired entries, and touches nothing else", async () => {
    const folder = scratchFolder();
    await new FileStore(folder).put("old", ONE, -1);
    writeFileSync(join(folder, "notes.json"), "mine");
    await new FileStore(folder).put("new", ONE, 60_000);
    expect(readdirSync(folder).filter((name) => name.endsWith(".json"))).toHaveLength(2);
    expect(readFileSync(join(folder, "notes.json"), "utf8")).toBe("mine");
  });
});
