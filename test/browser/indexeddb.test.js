import { describe, expect, test } from "vitest";
import { openTab, useChromium } from "./chromium.js";

const newProfile = useChromium();

describe("IndexedDbStore", { timeout: 60_000 }, () => {
  test("puts, peeks, takes and adds", async () => {
    const page = await openTab(await newProfile());
    const results = await page.evaluate(async () => {
      const store = new itls.IndexedDbStore();
      const results = { missing: [await store.peek("a"), await store.take("a")] };
      await store.put("a", Uint8Array.of(1), 600_000);
      await store.put("a", Uint8Array.of(9, 2, 3, 9).subarray(1, 3), 600_000);
      results.peeked = [await store.peek("a"), await store.peek("a")];
      results.inAnotherDatabase = await new itls.IndexedDbStore("other").peek("a");
      results.addedOverLive = await store.add("a", Uint8Array.of(4), 600_000);
      results.taken = [await store.take("a"), await store.take("a")];
      results.added = [await store.add("a", Uint8Array.of(5), 600_000), await store.peek("a")];
      await store.clear();
      results.cleared = await store.peek("a");
      return results;
    });
    expect(results).toStrictEqual({
      missing: [undefined, undefined],
      peeked: [Uint8Array.of(2, 3), Uint8Array.of(2, 3)],
      inAnotherDatabase: undefined,
      addedOverLive: false,
      taken: [Uint8Array.of(2, 3), undefined],
      added: [true, Uint8Array.of(5)],
      cleared: undefined,
    });
  });

  test("keeps an entry across a reload until it expires", async () => {
    const page = await openTab(await newProfile());
    const start = Date.now();
    await page.clock.setFixedTime(start);
    await page.evaluate(async () => {
      const store = new itls.IndexedDbStore();
      await store.put("peek", Uint8Array.of(1), 1000);
      await store.put("take", Uint8Array.of(1), 2000);
      await store.add("add", Uint8Array.of(1), 3000);
      await store.put("lasting", Uint8Array.of(1), Infinity);
    });
    await page.reload();
    const callAt = async (elapsedMs, method, key) => {
      await page.clock.setFixedTime(start + elapsedMs);
      return page.evaluate(
        ([method, key]) => new itls.IndexedDbStore()[method](key, Uint8Array.of(2), 1000),
        [method, key],
      );
    };

    expect(await callAt(999, "peek", "peek")).toEqual(Uint8Array.of(1));
    expect(await callAt(1000, "peek", "peek")).toBeUndefined();
    expect(await callAt(2000, "take", "take")).toBeUndefined();
    expect(await callAt(2999, "add", "add")).toBe(false);
    expect(await callAt(3000, "add", "add")).toBe(true);
    expect(await callAt(1e12, "take", "lasting")).toEqual(Uint8Array.of(1));
  });

  test("lets one of two tabs win each add and each take", async () => {
    const profile = await newProfile();
    const first = await openTab(profile);
    const tabs = [first, await openTab(profile, first.url())];
    const keys = Array.from({ length: 40 }, (_, i) => `key-${i}`);

    // The tabs meet before each key, so that every one is contested.
    function contest([method, keys, me]) {
      const store = new itls.IndexedDbStore();
      const channel = new BroadcastChannel(method);
      const heard = new ReadableStream({
        start: (controller) => channel.addEventListener("message", () => controller.enqueue()),
      }).getReader();
      globalThis.run = async () => {
        const won = [];
        for (const key of keys) {
          channel.postMessage("ready");
          await heard.read();
          if (await store[method](key, Uint8Array.of(me), 600_000)) won.push(key);
        }
        return won;
      };
    }

    for (const method of ["add", "take"]) {
      await Promise.all(tabs.map((tab, me) => tab.evaluate(contest, [method, keys, me])));
      const wins = await Promise.all(tabs.map((tab) => tab.evaluate(() => run())));
      expect(wins.flat().sort(), method).toEqual([...keys].sort());
    }
  });

  test("lets its database be deleted, and starts a new one", async () => {
    const page = await openTab(await newProfile());
    const results = await page.evaluate(async () => {
      const store = new itls.IndexedDbStore();
      await store.put("a", Uint8Array.of(1), Infinity);
      await new Promise((resolve) => indexedDB.deleteDatabase("itls").addEventListener("success", resolve));
      return [await store.peek("a"), await store.add("a", Uint8Array.of(2), Infinity)];
    });
    expect(results).toEqual([undefined, true]);
  });
});
