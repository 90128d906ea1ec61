import { expect, onTestFinished, test, vi } from "vitest";
import { RevocationFeed } from "../../ts/keys/revocation-feed.js";
import { MemoryStore } from "../../ts/stores/memory.js";
import { deferred } from "../../ts/util/async.js";
import { authority, failure } from "../support/fixtures.js";

const named = (name) => ({ domain: "plant.example", name });
const keyOf = (name) => ({ ...named(name), authority: authority.params, epoch: 1, generation: 0 });

/** A feed on fake time, whose every read waits for the test in `reads`. */
function startFeed() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [reads, warnings] = [[], []];
  const revocations = {
    addRevocations: async () => {},
    readRevocations: (cursor) => reads[reads.push({ cursor, ...deferred() }) - 1].promise,
  };
  const feed = new RevocationFeed({ revocations, warn: (_, message) => warnings.push(message) });
  onTestFinished(() => feed.close());
  return { feed, reads, warnings };
}

test("a slow first read is made once, and counts when it ends", async () => {
  const { feed, reads, warnings } = startFeed();
  await vi.advanceTimersByTimeAsync(50_000);
  expect(reads).toHaveLength(1);
  expect(warnings).toEqual([expect.stringContaining("every name is refused")]);
  reads[0].resolve({ revocations: [named("a")], cursor: "1" });
  await vi.advanceTimersByTimeAsync(1);
  await feed.loaded();
  expect(feed.covers(keyOf("a"))).toBe(true);
});

test("a source is not loaded before its last page, and a failed page is read again", async () => {
  const { feed, reads } = startFeed();
  reads[0].resolve({ revocations: [named("a")], cursor: "1", more: true });
  await vi.advanceTimersByTimeAsync(5);
  reads[1].reject(new Error("cut"));
  expect((await failure(feed.loaded())).message).toContain("No revocations have been loaded");
  await vi.advanceTimersByTimeAsync(200);
  reads[2].resolve({ revocations: [named("b")], cursor: "2" });
  await vi.advanceTimersByTimeAsync(1);
  await feed.loaded();
  expect(reads.map(({ cursor }) => cursor)).toEqual([undefined, "1", "1"]);
});

test("each new cause of an outage is warned of once", async () => {
  const { reads, warnings } = startFeed();
  for (const cause of ["down", "down", "too old", "down"]) {
    reads.at(-1).reject(new Error(cause));
    await vi.advanceTimersByTimeAsync(201);
  }
  expect(warnings).toEqual([expect.stringMatching(/down$/), expect.stringMatching(/too old$/)]);
});

test("a read that never ends does not stop the feed", async () => {
  const { feed, reads } = startFeed();
  reads[0].resolve({ revocations: [], cursor: "0" });
  await vi.advanceTimersByTimeAsync(11_000);
  expect(reads).toHaveLength(3);
  reads[2].resolve({ revocations: [named("a")], cursor: "1" });
  await vi.advanceTimersByTimeAsync(1);
  expect(feed.covers(keyOf("a"))).toBe(true);
});

test("revocations that look long past outlast hours in a store and in a feed", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const store = new MemoryStore();
  const names = Array.from({ length: 2500 }, (_, i) => `meter-${i}`);
  await store.addRevocations(
    names.map((name) => ({ ...named(name), authority: authority.params, lastEpoch: 1 })),
  );
  expect(await store.readRevocations()).toMatchObject({ revocations: { length: 1000 }, more: true });
  const feed = new RevocationFeed({ store, warn: expect.unreachable });
  await vi.advanceTimersByTimeAsync(3_700_000);
  feed.close();
  expect(names.filter((name) => !feed.covers(keyOf(name)))).toEqual([]);
});
