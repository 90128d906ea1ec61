import { expect, onTestFinished, test, vi } from "vitest";
import { SealingKeys } from "../../ts/gateway/sealing-keys.js";
import { pair } from "../support/endpoints.js";

test("a key outlives every ticket it sealed, and is then erased", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const sealing = new SealingKeys(100);
  const [first] = sealing.keys;
  vi.advanceTimersByTime(24_999);
  expect(sealing.keys[0]).toBe(first);
  vi.advanceTimersByTime(100_000);
  expect(sealing.keys.at(-1)).toBe(first);
  vi.advanceTimersByTime(1);
  expect(sealing.keys).not.toContain(first);
  expect(first).toEqual(new Uint8Array(36));
});

test("stored state opens under an older key, and under no other", () => {
  const [old, fresh] = [1, 2].map((byte) => new Uint8Array(36).fill(byte));
  const sameId = Uint8Array.from(old, (byte, i) => (i === 35 ? 0 : byte));
  const outcome = (sealingKeys) => {
    const first = pair({}, { sealingKeys: [old] }).run();
    const ticket = first.of("client", "ticket")[0].state;
    return pair({ ticket, earlyData: { data: "x" } }, { sealingKeys }, first.tickets).run().server.handshake
      .earlyData;
  };
  expect([[fresh, old], [fresh], [sameId]].map(outcome)).toEqual(["accepted", "declined", "declined"]);
});
