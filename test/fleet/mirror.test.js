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
    now: Date.now,
    warn: () => undefined,
  });
  stop();
  copying.reject(new Error("The store is closed."));
  await vi.advanceTimersByTimeAsync(10_000);
  expect(add).toHaveBeenCalledOnce();
});
