import { afterEach, expect, test, vi } from "vitest";
import { ReplayRecord } from "../../ts/gateway/replay-record.js";
import { MemoryStore } from "../../ts/node.js";

afterEach(() => vi.useRealTimers());

const seconds = () => Math.floor(Date.now() / 1000);

async function warmRecord(store = new MemoryStore()) {
  vi.useFakeTimers();
  const record = new ReplayRecord(store, 30, Date.now);
  await record.start();
  vi.advanceTimersByTime(100_000);
  return record;
}

test("an entry stays for as long as its time could pass", async () => {
  const record = await warmRecord();
  const time = seconds() + 30;
  expect(await record.admit(Uint8Array.of(1), time)).toBe(true);
  vi.advanceTimersByTime(60_999);
  expect(await record.admit(Uint8Array.of(1), time)).toBe(false);
  expect(await record.admit(Uint8Array.of(2), time)).toBe(true);
});

test("setting the clock back does not revive a flight whose entry has expired", async () => {
  const record = await warmRecord();
  const time = seconds();
  expect(await record.admit(Uint8Array.of(1), time)).toBe(true);
  vi.advanceTimersByTime(40_000);
  vi.setSystemTime(time * 1000);
  expect(await record.admit(Uint8Array.of(1), time)).toBe(false);
  expect(await record.admit(Uint8Array.of(2), time + 1)).toBe(true);
});

test("gateways that share a store share the record, and one that joins need not wait", async () => {
  const store = new MemoryStore();
  const first = await warmRecord(store);
  const second = new ReplayRecord(store, 30, Date.now);
  expect(await first.admit(Uint8Array.of(1), seconds())).toBe(true);
  expect(await second.admit(Uint8Array.of(1), seconds())).toBe(false);
  expect(await second.admit(Uint8Array.of(2), seconds())).toBe(true);
});
