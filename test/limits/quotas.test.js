import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SpendingQuota, TicketQuota } from "../../ts/gateway/quotas.js";
import { MemoryStore } from "../../ts/node.js";
import { startRedis } from "../fleet/servers.js";
import { authority, dial, failure, startGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";

const otherKey = await authority.issue("sensor-18");
const earlyData = { data: "early", idempotent: true };

/** Connects and closes, and resolves to the handshake. */
async function visit(gateway, options) {
  const connection = await dial(gateway.url, { earlyData, ...options });
  await connection.close();
  return connection.handshake;
}

async function repeat(count, action) {
  const results = [];
  while (results.length < count) results.push(await action());
  return results;
}

const STORES = {
  // With room for one device's tickets and one more.
  MemoryStore() {
    const store = new MemoryStore({ maxEntries: 4 });
    return { store, count: () => store.size };
  },
  async RedisStore() {
    const redis = await startRedis();
    const count = async (kind = "issued") => (await redis.command("KEYS", `*:${kind}/*`)).length;
    return { store: redis.store(), count };
  },
};

describe.each(Object.keys(STORES))("with a %s", (name) => {
  test.each([
    ["tickets", undefined],
    ["resumption states", true],
  ])("a device that leaves %s in a loop pushes out only its own", async (_what, resumption) => {
    const { store, count } = await STORES[name]();
    const gateway = await startGateway({ store, maxTicketsPerIdentity: 3 });
    const other = { credential: otherKey, store: new MemoryStore() };
    await visit(gateway, other);
    const stores = Array.from({ length: 6 }, () => new MemoryStore());
    for (const own of stores) await visit(gateway, { store: own, resumption });
    await expect.poll(() => count(), PATIENT).toBe(4);
    expect((await visit(gateway, other)).earlyData).toBe("accepted");
    expect((await visit(gateway, { store: stores.at(-1), resumption })).mode).not.toBe("full");
    expect((await visit(gateway, { store: stores[0], resumption })).earlyData).not.toBe("accepted");
  });
});

test("a full Redis costs early data and a warning, and no connection", async () => {
  const [redis, onWarning] = [await startRedis(), vi.fn()];
  const gateway = await startGateway({ store: redis.store(), onWarning });
  await redis.command("CONFIG", "SET", "maxmemory", "1");
  const store = new MemoryStore();
  await visit(gateway, { store });
  expect((await visit(gateway, { store })).earlyData).toBe("declined");
  expect(onWarning.mock.calls.map(([{ code }]) => code)).toContain("store-failed");
});

test("used tickets do not count, so a busy tab leaves a quiet one's alone", async () => {
  const gateway = await startGateway({ maxTicketsPerIdentity: 2 });
  const [quiet, busy] = [{ store: new MemoryStore() }, { store: new MemoryStore() }];
  await visit(gateway, quiet);
  await repeat(4, () => visit(gateway, busy));
  expect((await visit(gateway, quiet)).earlyData).toBe("accepted");
});

test("the lowest limit has room for a client that offloads", async () => {
  const store = new MemoryStore();
  const gateway = await startGateway({ store, maxTicketsPerIdentity: 2 });
  const client = { store: new MemoryStore(), resumption: { kinds: ["client-offload"] } };
  const kinds = (await repeat(3, () => visit(gateway, client))).map(({ resumption }) => resumption);
  expect([kinds, store.size]).toEqual([[undefined, "client-offload", "client-offload"], 2]);
});

describe("the record of spent state", () => {
  const key = randomBytes(32);
  const psk = (identity) => ({
    credential: undefined,
    peer: undefined,
    psk: { identity, key, maxEarlyData: 99 },
  });
  const offload = { resumption: { kinds: ["gateway-offload"] } };

  test.each([
    ["stateless tickets", { tickets: { stateless: true } }, {}, { credential: otherKey }],
    ["PSK early data", { psk: () => ({ key, maxEarlyData: 99 }) }, psk("meter-1"), psk("meter-2")],
  ])("takes only so many of one identity's %s", async (_what, options, looping, other) => {
    const gateway = await startGateway({ ...options, maxSpentPerIdentity: 3 });
    const accepted = async (client) => {
      const store = new MemoryStore();
      const handshakes = await repeat(6, () => visit(gateway, { ...client, store }));
      return handshakes.filter((handshake) => handshake.earlyData === "accepted").length;
    };
    expect([await accepted(looping), await accepted(other)]).toEqual([3, 3]);
  });

  test("counts a chain of resumptions once", async () => {
    const gateway = await startGateway({ maxSpentPerIdentity: 1 });
    const modes = async (store) =>
      (await repeat(3, () => visit(gateway, { ...offload, store }))).map(({ mode }) => mode);
    expect(await modes(new MemoryStore())).toEqual(["full", "resumed", "resumed"]);
    expect(await modes(new MemoryStore())).toEqual(["full", "full", "full"]);
  });

  test("counts each link in Redis, which has an entry for each", async () => {
    const { store, count } = await STORES.RedisStore();
    const gateway = await startGateway({ store, maxSpentPerIdentity: 2 });
    for (const client of [{}, { credential: otherKey }]) {
      const options = { ...offload, ...client, store: new MemoryStore() };
      const handshakes = await repeat(4, () => visit(gateway, options));
      expect(handshakes.map(({ mode }) => mode)).toEqual(["full", "resumed", "resumed", "full"]);
    }
    expect(await count("spent")).toBe(4);
  });

  test("does not charge a holder for a replay", async () => {
    const gateway = await startGateway({ tickets: { stateless: true }, maxSpentPerIdentity: 2 });
    const store = new MemoryStore();
    const taken = vi.spyOn(store, "put");
    await visit(gateway, { store });
    const [name, ticket, ttlMs] = taken.mock.calls[0];
    const outcomes = await repeat(3, async () => {
      await store.put(name, ticket, ttlMs);
      return (await visit(gateway, { store })).earlyData;
    });
    outcomes.push((await visit(gateway, { store })).earlyData);
    expect(outcomes).toEqual(["accepted", "declined", "declined", "accepted"]);
  });
});

test("what has expired no longer counts", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const spending = new SpendingQuota({ maxSpentPerIdentity: 1 });
  spending.charge("a", 60);
  vi.advanceTimersByTime(59_000);
  expect(spending.hasRoomFor("a")).toBe(false);
  vi.advanceTimersByTime(11_000);
  expect(spending.hasRoomFor("a")).toBe(true);
});

test("a gateway keeps track of 100,000 tickets, and lets the others expire", () => {
  const quota = new TicketQuota({ maxTicketsPerIdentity: 2 });
  const displaced = (holder, ...keys) => keys.map((key) => quota.add(key, holder, 1e9));
  expect(displaced("a", "1", "2", "3")).toEqual([undefined, undefined, "1"]);
  for (let index = 0; index < 100_000; index++) quota.add(`key ${index}`, `holder ${index}`, 1e9);
  expect(displaced("a", "4", "5", "6")).toEqual([undefined, undefined, "4"]);
});

test.each([{ maxTicketsPerIdentity: 1 }, { maxSpentPerIdentity: 0 }, { maxSpentPerIdentity: "9" }])(
  "%o is refused",
  async (options) => {
    const { code, message } = await failure(startGateway(options));
    expect([code, message]).toEqual(["invalid-argument", expect.stringContaining(Object.keys(options)[0])]);
  },
);
