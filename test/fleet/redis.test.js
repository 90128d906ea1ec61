import { expect, test } from "vitest";
import { RedisStore } from "../../ts/stores/redis.js";
import { authority, closedPort, failure } from "../support/fixtures.js";
import { startPlant } from "./plant.js";
import { startRedis } from "./servers.js";

const PATIENT = { timeout: 20_000 };
const VALUE = Uint8Array.of(0, 255, 1);
const named = (name) => ({ domain: "plant.example", name, lastGeneration: 0 });
const namesIn = async (source) => (await source.readRevocations()).revocations.map(({ name }) => name).sort();

test("each operation is atomic between connections, and entries expire", async () => {
  const redis = await startRedis();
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
  const redis = await startRedis();
  const store = redis.store();
  await store.put("ticket", VALUE, 60_000);
  await redis.command("SAVE");
  await store.take("ticket");
  await redis.kill();
  expect(await failure(store.peek("ticket"))).toMatchObject({ code: "store-failed", retryable: true });
  await redis.start();
  expect(await redis.command("DBSIZE")).toBe(1);
  await expect
    .poll(() => store.take("ticket").then((value) => ({ value })), PATIENT)
    .toEqual({ value: undefined });
});

test("revocations are read from a cursor, and written back after a loss", async () => {
  const redis = await startRedis();
  const [writer, reader] = [redis.store(), redis.store()];
  await writer.addRevocations([named("a"), named("a")]);
  const first = await reader.readRevocations();
  await writer.addRevocations([named("a"), named("b")]);
  const second = await reader.readRevocations(first.cursor);
  expect([first.revocations, second.revocations]).toEqual([[named("a")], [named("b")]]);
  expect((await reader.readRevocations(second.cursor)).revocations).toEqual([]);

  await redis.command("FLUSHALL");
  await reader.readRevocations(second.cursor);
  expect(await namesIn(redis.store())).toEqual(["a", "b"]);

  await redis.kill();
  await failure(writer.addRevocations([named("c")]));
  await redis.start();
  await expect.poll(() => namesIn(writer), PATIENT).toEqual(["a", "b", "c"]);
  expect(await namesIn(redis.store())).toEqual(["a", "b", "c"]);
});

test("a revocation whose epochs are long past is swept out", async () => {
  const redis = await startRedis();
  const lapsed = { domain: "plant.example", name: "old", authority: authority.params, lastEpoch: 1 };
  await redis.command("ZADD", "itls:1:revocations", "1", JSON.stringify(lapsed));
  await redis.store().readRevocations();
  expect(await redis.command("ZCARD", "itls:1:revocations")).toBe(0);
});

test("the authority service copies revocations both ways, and again after Redis has lost them", async () => {
  const redis = await startRedis();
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
  const redis = await startRedis();
  const store = redis.store();
  await store.put("key", VALUE, 60_000);
  redis.signal("SIGSTOP");
  expect((await failure(store.peek("key"))).message).toContain("no answer");
  redis.signal("SIGCONT");
  await expect.poll(() => store.peek("key"), PATIENT).toEqual(VALUE);
});

test("a server that may evict is refused, with the remedy", async () => {
  const redis = await startRedis("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru");
  expect((await failure(redis.store().peek("key"))).message).toContain("noeviction");
});

test("a password works, and no error shows it", async () => {
  const { port } = await startRedis("--requirepass", "hunter2");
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
