import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { Authority, FileStore, MemoryStore } from "../../ts/node.js";
import { flipped, hex } from "../peer/scripted/bytes.js";
import { DAY_MS, EPOCH_MS, failure, gatewayKey } from "../support/fixtures.js";
import { clockAt, faultyStore, newOpener, newSealer, outcome, waryOpener } from "./support.js";

vi.setConfig({ testTimeout: 60_000 });

const EPOCH_START_MS = (Math.floor(Date.now() / EPOCH_MS) + 1) * EPOCH_MS;

test.each(["trusted", "untrusted"])(
  "of openers that share a store, one opens it: clock %s",
  async (clock) => {
    const store = new MemoryStore();
    const openers = [await newOpener({ store }), waryOpener({ store })];
    const sealer = newSealer({ clock });
    const packet = sealer.seal("x");
    const outcomes = await Promise.all([...openers, ...openers].map((opener) => outcome(opener, packet)));
    expect(outcomes.sort()).toEqual(["replayed", "replayed", "replayed", "x"]);
    expect(await outcome(openers[1], sealer.seal("x"))).toBe("x");
  },
);

test("so it is between processes", async () => {
  const folder = mkdtempSync(join(tmpdir(), "itls-onepass-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await newOpener({ store: new FileStore(folder) });
  const sealer = newSealer();
  const texts = Array.from({ length: 20 }, (_, i) => `${i}`);
  const program = `
    import { createOpener, FileStore, ItlsCredential } from "${new URL("../../dist/node.js", import.meta.url)}";
    const [folder, file, ...packets] = process.argv.slice(1);
    const opener = createOpener({ credential: await ItlsCredential.import(file), store: new FileStore(folder) });
    for (const packet of packets) {
      console.log(await opener.open(Buffer.from(packet, "hex")).then(({ data }) => data, ({ code }) => code));
    }`;
  const args = [
    "--input-type=module",
    "-e",
    program,
    folder,
    gatewayKey.export(),
    ...texts.map((text) => hex(sealer.seal(text))),
  ];
  const runs = await Promise.all([1, 2].map(() => promisify(execFile)(process.execPath, args)));
  const lines = runs.flatMap(({ stdout }) => stdout.trim().split("\n"));
  expect(lines.sort()).toEqual([...texts, ...texts.map(() => "replayed")].sort());
});

test("nothing is recorded before it is authentic", async () => {
  const store = new MemoryStore();
  const [packet, opener] = [newSealer().seal("x"), await newOpener({ store })];
  await failure(opener.open(flipped(packet, packet.length - 1)));
  expect(store.size).toBe(1);
  expect([await outcome(opener, packet), store.size]).toEqual(["x", 2]);
});

test.each([
  ["with a time", {}, DAY_MS],
  ["without", { clock: "untrusted" }, EPOCH_MS + DAY_MS],
])(
  "an entry outlasts its message, by at most a sixteenth of the age limit: %s",
  async (_name, options, lifeMs) => {
    const [store, now] = [faultyStore(), () => EPOCH_START_MS];
    const opener = await newOpener({ store, now });
    const add = vi.spyOn(store, "add");
    await opener.open(newSealer({ now, ...options }).seal("x"));
    const [, , ttlMs] = add.mock.lastCall;
    expect(ttlMs).toBeGreaterThan(lifeMs);
    expect(ttlMs).toBeLessThanOrEqual(lifeMs + DAY_MS / 16 + 2000);
  },
);

test("without a clock or epochs, an entry never expires", async () => {
  const lasting = await Authority.create({ domain: "lasting.example", epochSeconds: 0 });
  const [credential, store] = [await lasting.issue("gateway", { role: "both" }), faultyStore()];
  const packet = newSealer({ credential, clock: "untrusted" }).seal("x");
  const opener = waryOpener({ credential, store });
  expect(await outcome(opener, packet)).toBe("maybe-replayed");
  await opener.acceptEarlierMessages();
  const add = vi.spyOn(store, "add");
  expect([await outcome(opener, packet), add.mock.lastCall[2]]).toEqual(["x", Infinity]);
});

test.each(["peek", "add"])("while %s fails nothing is opened, and afterwards it is", async (method) => {
  const store = faultyStore();
  const [packet, opener] = [newSealer().seal("x"), await newOpener({ store })];
  store.faults[method] = () => Promise.reject(new Error("disk on fire"));
  expect(await failure(opener.open(packet))).toMatchObject({ code: "store-failed", retryable: true });
  store.faults = {};
  expect(await outcome(opener, packet)).toBe("x");
});

test("a full store, one that keeps nothing, and a damaged start all refuse", async () => {
  const packet = newSealer().seal("x");
  expect(await outcome(await newOpener({ store: new MemoryStore({ maxEntries: 1 }) }), packet)).toBe(
    "store-failed",
  );
  for (const start of [undefined, "{", "null", '{"version":1}', '{"version":2}']) {
    const store = faultyStore();
    store.faults.peek = async () => start && Buffer.from(start);
    expect(await outcome(waryOpener({ store }), packet)).toBe("store-failed");
  }
});

test("after a loss, what may have been opened before it is refused", async () => {
  const [clock, store] = [clockAt(EPOCH_START_MS - DAY_MS), new MemoryStore()];
  const opener = await newOpener({ store, now: clock.now, clockErrorSeconds: 5 });
  const fast = newSealer({ now: () => clock.ms + 300_000 });
  const clockless = newSealer({ now: clock.now, clock: "untrusted" });
  const before = [fast.seal("x"), clockless.seal("x")];
  await Promise.all(before.map((packet) => opener.open(packet)));
  store.clear();
  for (const packet of before) expect(await outcome(opener, packet)).toBe("maybe-replayed");
  clock.ms += 5000;
  expect(await outcome(opener, fast.seal("x"))).toBe("maybe-replayed");
  clock.ms += 1000;
  expect(await outcome(opener, fast.seal("x"))).toBe("x");
  expect(await outcome(opener, clockless.seal("x"))).toBe("maybe-replayed");
  clock.ms = EPOCH_START_MS;
  expect(await outcome(opener, clockless.seal("x"))).toBe("x");
});

test("a loss just before the write is seen", async () => {
  const store = faultyStore();
  const [packet, opener] = [newSealer().seal("x"), await newOpener({ store })];
  await opener.open(packet);
  store.faults.add = (...args) => {
    store.faults = {};
    store.inner.clear();
    return store.inner.add(...args);
  };
  expect(await outcome(opener, packet)).toBe("maybe-replayed");
});

test("a longer age limit waits for acceptEarlierMessages, since entries were kept for the shorter", async () => {
  const [clock, store] = [clockAt(EPOCH_START_MS), new MemoryStore()];
  const packet = newSealer({ now: clock.now }).seal("x");
  await newOpener({ store, now: clock.now, maxAgeSeconds: 60 });
  clock.ms += 120_000;
  const patient = waryOpener({ store, now: clock.now });
  expect((await failure(patient.open(packet))).message).toMatch(/maxAgeSeconds is 60.*acceptEarlierMessages/);
  await patient.acceptEarlierMessages();
  expect(await outcome(patient, packet)).toBe("x");
});

test("a clock that is set back does not bring back a message whose entry has expired", async () => {
  const [clock, store] = [clockAt(EPOCH_START_MS), faultyStore()];
  const [sealer, opener] = [newSealer({ now: clock.now }), await newOpener({ store, now: clock.now })];
  const [packet, add] = [sealer.seal("x"), vi.spyOn(store, "add")];
  await opener.open(packet);
  const [key] = add.mock.lastCall;
  clock.ms += 2 * DAY_MS;
  await opener.open(sealer.seal("x"));
  await store.take(key);
  clock.ms = EPOCH_START_MS;
  expect(await outcome(opener, packet)).toBe("maybe-replayed");
});
