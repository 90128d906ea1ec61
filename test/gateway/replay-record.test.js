import { afterEach, expect, test, vi } from "vitest";
import { ReplayRecord } from "../../ts/gateway/replay-record.js";
import { MemoryStore } from "../../ts/node.js";

afterEach(() => vi.useRealTimers());

const TERMS = { windowSeconds: 30, clockErrorSeconds: 0 };
const seconds = () => Math.floor(Date.now() / 1000);

async function warmRecord(store = new MemoryStore()) {
  vi.useFakeTimers({ now: 1_798_000_000_000 });
  const record = new ReplayRecord(store, TERMS, Date.now);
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
  const second = new ReplayRecord(store, TERMS, Date.now);
  expect(await first.admit(Uint8Array.of(1), seconds())).toBe(true);
  expect(await second.admit(Uint8Array.of(1), seconds())).toBe(false);
  expect(await second.admit(Uint8Array.of(2), seconds())).toBe(true);
});

test.each([
  ["a slower clock", { ...TERMS, clockErrorSeconds: 10 }, TERMS, 10_000],
  ["a wider window", TERMS, { ...TERMS, windowSeconds: 120 }, 0],
])(
  "a gateway with %s does not accept what another has forgotten",
  async (_name, terms, otherTerms, lagMs) => {
    vi.useFakeTimers({ now: 1_798_000_000_000 });
    const store = new MemoryStore();
    const first = new ReplayRecord(store, terms, Date.now);
    const second = new ReplayRecord(store, otherTerms, () => Date.now() - lagMs);
    await first.start();
    vi.advanceTimersByTime(200_000);
    const time = seconds();
    expect(await first.admit(Uint8Array.of(1), time)).toBe(true);
    for (let elapsed = 0; elapsed < 130; elapsed++) {
      vi.advanceTimersByTime(1000);
      expect(await second.admit(Uint8Array.of(1), time)).toBe(false);
    }
  },
);
