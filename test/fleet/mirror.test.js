import { expect, onTestFinished, test, vi } from "vitest";
import { mirrorRevocations } from "../../ts/fleet/mirror.js";
import { deferred } from "../../ts/util/async.js";

const domain = "plant.example";

const sourceOf = (revocations, addRevocations) => ({
  readRevocations: async (cursor) => ({ revocations: cursor === undefined ? revocations : [], cursor: "1" }),
  addRevocations,
});

test("a copy that fails after the mirror has stopped is not tried again", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const copying = deferred();
  const add = vi.fn(() => copying.promise);
  const log = sourceOf([{ domain, name: "sensor-17" }], async () => undefined);
  const stop = await mirrorRevocations(log, sourceOf([], add), {
    domain,
    warn: () => undefined,
  });
  stop();
  copying.reject(new Error("The store is closed."));
  await vi.advanceTimersByTimeAsync(10_000);
  expect(add).toHaveBeenCalledOnce();
});

test("150,000 revocations wait out a store that is down, and then go in batches, one at a time", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const list = Array.from({ length: 150_000 }, (_, i) => ({ domain, name: `meter-${i}` }));
  const copied = new Set();
  const add = vi.fn().mockRejectedValue(new Error("down"));
  const warn = vi.fn();
  onTestFinished(
    await mirrorRevocations(sourceOf(list, expect.unreachable), sourceOf([], add), { domain, warn }),
  );
  await vi.advanceTimersByTimeAsync(2500);
  expect([add.mock.calls.length, warn.mock.calls.length]).toEqual([3, 1]);
  add.mockImplementation(async (batch) => batch.map(({ name }) => copied.add(name)));
  await vi.advanceTimersByTimeAsync(1000);
  expect([copied.size, add.mock.calls.length]).toEqual([150_000, 153]);
});
