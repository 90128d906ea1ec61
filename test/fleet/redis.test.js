import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { RedisStore } from "../../ts/stores/redis.js";
import { authority, closedPort, failure, serve } from "../support/fixtures.js";
import { startPlant } from "./plant.js";
import { readAll, startRedis, startValkey } from "./servers.js";

const PATIENT = { timeout: 20_000 };
const VALUE = Uint8Array.of(0, 255, 1);
const named = (name, lastGeneration = 0) => ({ domain: "plant.example", name, lastGeneration });
const namesIn = async (source) => (await readAll(source)).revocations.map(({ name }) => name).sort();

async function startReplica(start, primary) {
  const replica = await start("--replicaof", "127.0.0.1", `${primary.port}`);
  await expect.poll(() => replica.command("INFO"), PATIENT).toContain("master_link_status:up");
  return replica;
}

async function startPair(start) {
  const primary = await start();
  return [primary, await startReplica(start, primary)];
}

/** Leaves the replica as a primary that still has the ticket. */
async function takeBehindReplica(store, replica) {
  await store.put("ticket", VALUE, 60_000);
  await expect.poll(() => replica.command("KEYS", "*:ticket"), PATIENT).toHaveLength(1);
  await replica.command("REPLICAOF", "NO", "ONE");
  expect(await store.take("ticket")).toEqual(VALUE);
}

/** One address in front of a server that may change, as a managed Redis has. */
async function startAddress(server) {
  const join = (client) => {
    const far = connect(address.server.port, "127.0.0.1").on("error", () => {});
    client.unpipe().on("close", () => far.destroy());
    client.pipe(far).pipe(client, { end: false });
  };
  const address = {
    server,
    clients: [],
    moveOpenConnections(next) {
      address.server = next;
      address.clients.forEach(join);
    },
  };
  const port = await serve(createServer((client) => address.clients.push(client) && join(client)));
  return Object.assign(address, { url: `redis://127.0.0.1:${port}` });
}

describe.each([
  ["Redis", startRedis],
  ["Valkey", startValkey],
])("%s", (_, start) => {
  test("each operation is atomic between connections, and entries expire", async () => {
    const redis = await start();
    const stores = Array.from({ length: 8 }, () => redis.store());
    const [store] = stores;
    await store.put("ticket", VALUE, 60_000);
    expect(await store.peek("ticket")).toEqual(VALUE);
    expect((await Promise.all(stores.map((each) => each.take("ticket")))).filter(Boolean)).toEqual([VALUE]);
    expect(
      (await Promise.all(stores.map((each) => each.add("seen", new Uint8Array(), Infinity)))).filter(Boolean),
    ).toEqual([true]);
    expect(await store.peek("seen")).toEqual(new Uint8Array());
    expect(await redis.store({ prefix: "other:" }).peek("seen")).toBeUndefined();
    await store.put("brief", VALUE, 0.5);
    await expect.poll(() => store.peek("brief")).toBeUndefined();
  });

  test("a restart from a snapshot brings back no entry", async () => {
    const redis = await start();
    const store = redis.store();
    await store.put("ticket", VALUE, 60_000);
    await redis.command("SAVE");
    await store.take("ticket");
    await redis.kill();
    expect(await failure(store.peek("ticket"))).toMatchObject({ code: "store-failed", retryable: true });
    await redis.start();
    expect(await redis.command("KEYS", "*:ticket")).toHaveLength(1);
    await expect
      .poll(() => store.take("ticket").then((value) => ({ value })), PATIENT)
      .toEqual({ value: undefined });
  });

  test("revocations are read from a cursor, and written back after a loss", async () => {
    const redis = await start();
    const [writer, reader] = [redis.store(), redis.store()];
    await writer.addRevocations([named("a"), named("a")]);
    const first = await readAll(reader);
    await writer.addRevocations([named("a"), named("b")]);
    const second = await readAll(reader, first.cursor);
    expect([first.revocations, second.revocations]).toEqual([[named("a")], [named("b")]]);
    expect((await reader.readRevocations(second.cursor)).revocations).toEqual([]);

    await redis.command("FLUSHALL");
    await readAll(reader, second.cursor);
    expect(await namesIn(redis.store())).toEqual(["a", "b"]);

    await redis.kill();
    await failure(writer.addRevocations([named("c")]));
    await redis.start();
    await expect.poll(() => namesIn(writer), PATIENT).toEqual(["a", "b", "c"]);
    expect(await namesIn(redis.store())).toEqual(["a", "b", "c"]);
  });

  test("a long list is read in pages, whole and in order", async () => {
    const redis = await start();
    const list = Array.from({ length: 2500 }, (_, i) => named(`meter-${i}`));
    await redis.store().addRevocations(list);
    const { revocations, pages } = await readAll(redis.store());
    expect(revocations.map(({ name }) => name)).toEqual(list.map(({ name }) => name));
    expect(pages).toBeGreaterThan(2);
  });

  test.each(["itls:1:revocations", "itls:1:revocations:count"])(
    "none is missed after %s is deleted",
    async (key) => {
      const redis = await start();
      const reader = redis.store();
      await redis.store().addRevocations([named("a"), named("b")]);
      const { cursor } = await readAll(reader);
      await redis.command("DEL", key);
      await redis.store().addRevocations([named("c")]);
      expect((await readAll(reader, cursor)).revocations).toContainEqual(named("c"));
      expect(await namesIn(redis.store())).toEqual(["a", "b", "c"]);
    },
  );

  test("a clock that is years ahead removes no revocation", async () => {
    const redis = await start();
    const bounded = { ...named("stolen"), authority: authority.params, lastEpoch: 1 };
    await redis.store().addRevocations([bounded]);
    await readAll(redis.store());
    expect((await readAll(redis.store())).revocations).toEqual([bounded]);
  });

  test("what release 0.1.0 stored opens whole, and is not stored again", async () => {
    const redis = await start();
    const runId = /run_id:(\w+)/.exec(await redis.command("INFO"))[1];
    const entry = `{"domain":"plant.example","name":"old","authority":"${authority.params}","lastEpoch":705}`;
    await redis.command("SET", `itls:1:${runId}:ticket`, "AP8B");
    await redis.command("ZADD", "itls:1:revocations", "7", entry);
    await redis.command("MSET", "itls:1:revocations:count", "7", "itls:1:revocations:generation", "g");
    const store = redis.store();
    const { revocations } = await readAll(store);
    expect(revocations).toEqual([{ ...JSON.parse(entry), lastGeneration: 0 }]);
    expect(await store.take("ticket")).toEqual(VALUE);
    await store.addRevocations(revocations);
    expect(await redis.command("ZRANGE", "itls:1:revocations", "0", "-1")).toEqual([entry]);
  });

  test("a wider revocation of a name is read too, and the set stays readable by release 0.1.0", async () => {
    const redis = await start();
    const reader = redis.store();
    let cursor;
    for (const lastGeneration of [0, 1, 2 ** 32 - 1, "all"]) {
      await redis.store().addRevocations([named("a", lastGeneration), named("a", 0)]);
      const read = await readAll(reader, cursor);
      expect(read.revocations).toEqual([named("a", lastGeneration)]);
      cursor = read.cursor;
    }
    expect(await redis.command("ZRANGE", "itls:1:revocations", "0", "-1")).toEqual([
      '{"domain":"plant.example","name":"a"}',
    ]);
  });

  test("a full server takes revocations, and serves them to a store that starts then", async () => {
    const redis = await start();
    await redis.command("CONFIG", "SET", "maxmemory", "1");
    const store = redis.store();
    expect((await failure(store.put("ticket", VALUE, 60_000))).message).toContain("OOM");
    await store.addRevocations([named("a")]);
    expect(await namesIn(redis.store())).toEqual(["a"]);
  });

  test("after a failover it leaves the old primary, which is now a replica", async () => {
    const [old, next] = await startPair(start);
    const address = await startAddress(old);
    const store = old.store({}, address.url);
    await store.addRevocations([named("a")]);
    await next.command("REPLICAOF", "NO", "ONE");
    await old.command("REPLICAOF", "127.0.0.1", `${next.port}`);
    await failure(store.readRevocations());
    expect((await failure(store.readRevocations())).message).toContain("it is a replica");
    address.server = next;
    await expect.poll(() => store.addRevocations([named("b")]).then(() => "done"), PATIENT).toBe("done");
    await readAll(store);
    expect(await namesIn(next.store())).toEqual(["a", "b"]);
  });

  test("a taken ticket does not return with a primary that was a replica meanwhile", async () => {
    const [first, second] = await startPair(start);
    const store = first.store();
    await takeBehindReplica(store, second);
    await first.command("REPLICAOF", "127.0.0.1", `${second.port}`);
    await expect.poll(() => first.command("KEYS", "*:ticket"), PATIENT).toHaveLength(1);
    await first.command("REPLICAOF", "NO", "ONE");
    await failure(store.take("ticket"));
    expect([await store.take("ticket"), await first.store().take("ticket")]).toEqual([undefined, undefined]);
    await store.put("shared", VALUE, 60_000);
    expect(await first.store().peek("shared")).toEqual(VALUE);
  });

  test("entries outlast a primary's first replica", async () => {
    const redis = await start();
    await redis.store().put("ticket", VALUE, 60_000);
    await startReplica(start, redis);
    expect(await redis.store().take("ticket")).toEqual(VALUE);
  });

  test("a MOVING push brings back no ticket", async () => {
    const [old, next] = await startPair(start);
    const address = await startAddress(old);
    const store = old.store({}, address.url);
    await takeBehindReplica(store, next);
    const to = `127.0.0.1:${next.port}`;
    address.clients[0].write(`>4\r\n$6\r\nMOVING\r\n:1\r\n:15\r\n$${to.length}\r\n${to}\r\n`);
    for (let tries = 0; tries < 20; tries++) {
      expect(await store.take("ticket")).toBeUndefined();
    }
  });

  test("nor does a proxy that moves an open connection to another server", async () => {
    const [old, next] = await startPair(start);
    const address = await startAddress(old);
    const store = old.store({ client: { RESP: 2 } }, address.url);
    await takeBehindReplica(store, next);
    address.moveOpenConnections(next);
    expect((await failure(store.take("ticket"))).message).toContain("another server");
    expect(await store.take("ticket")).toBeUndefined();
  });

  test("everything works under the ACL that the guide gives", async () => {
    const redis = await start();
    const guide = readFileSync(new URL("../../docs/fleet.md", import.meta.url), "utf8");
    await redis.command(.../^ACL SETUSER .*/m.exec(guide)[0].split(" "));
    const store = redis.store({}, `redis://itls:PASSWORD@127.0.0.1:${redis.port}/1`);
    await store.put("ticket", VALUE, 60_000);
    expect([await store.peek("ticket"), await store.take("ticket")]).toEqual([VALUE, VALUE]);
    expect(await store.add("seen", VALUE, Infinity)).toBe(true);
    await store.addRevocations([named("a")]);
    const { cursor } = await readAll(store);
    await redis.command("FLUSHALL");
    expect((await readAll(store, cursor)).revocations).toEqual([named("a")]);
    expect(await redis.command("ACL", "LOG")).toEqual([]);
  });

  test("the authority service copies revocations both ways, and again after Redis has lost them", async () => {
    const redis = await start();
    const plant = await startPlant({ store: redis.store(), onWarning() {} });
    await plant.log.addRevocations([named("from-log")]);
    await redis.store().addRevocations([named("from-gateway"), { domain: "users.example", name: "ann" }]);
    await expect.poll(() => namesIn(plant.log), PATIENT).toEqual(["from-gateway", "from-log"]);
    await redis.kill();
    await plant.log.addRevocations([named("meanwhile")]);
    await redis.start();
    await expect
      .poll(() => namesIn(redis.store()), PATIENT)
      .toEqual(["ann", "from-gateway", "from-log", "meanwhile"]);
    expect(await namesIn(plant.log)).toEqual(["from-gateway", "from-log", "meanwhile"]);
  });

  test("a server that hangs is given up on, and used again once it answers", async () => {
    const redis = await start();
    const store = redis.store();
    await store.put("key", VALUE, 60_000);
    redis.signal("SIGSTOP");
    expect((await failure(store.peek("key"))).message).toContain("no answer");
    redis.signal("SIGCONT");
    await expect.poll(() => store.peek("key"), PATIENT).toEqual(VALUE);
  });

  test("a server that may evict is refused, with the remedy", async () => {
    const redis = await start("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru");
    expect((await failure(redis.store().peek("key"))).message).toContain("noeviction");
  });

  test("a password works, and no error shows it", async () => {
    const { port } = await start("--requirepass", "hunter2");
    const right = new RedisStore(`redis://:hunter2@127.0.0.1:${port}`);
    expect(await right.add("key", VALUE, 1000)).toBe(true);
    await right.close();
    for (const url of [
      `redis://:hunter3@127.0.0.1:${port}`,
      `redis://:hunter3@127.0.0.1:${await closedPort()}`,
    ]) {
      expect((await failure(new RedisStore(url).peek("key"))).message).toMatch(/^Redis at 127(?!.*hunter)/);
    }
    expect(() => new RedisStore("http://:hunter3@127.0.0.1")).toThrow(/^A store's URL(?!.*hunter)/);
  });
});
