// A client's messages in a store, across its own restart.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { FileStore, MemoryStore } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import { closedPort, failure, startGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { recorder, startClient, startPath, undeliveredOf } from "./support.js";

const nowhere = async () => `ws://127.0.0.1:${await closedPort()}`;

test("what was stored while the gateway was away is sent by the next client, and then removed", async () => {
  const folder = scratchFolder();
  const first = startClient(await nowhere(), { outbox: new FileStore(folder), closeTimeoutMs: 50 });
  await first.send("text");
  const filesWithOne = readdirSync(folder, { recursive: true }).length;
  await first.send(Uint8Array.of(1, 2));
  expect((await failure(first.close())).undelivered).toHaveLength(2);

  const handler = recorder();
  const second = startClient((await startGateway({}, handler)).url, { outbox: new FileStore(folder) });
  await second.send("new");
  await second.close();
  expect(handler.seen.map(({ data }) => data)).toEqual(["text", Uint8Array.of(1, 2), "new"]);
  expect(handler.seen.some(({ redelivered }) => redelivered)).toBe(false);
  expect(readdirSync(folder, { recursive: true }).length).toBeLessThan(filesWithOne);
});

test("what the gateway handled before the sender died is not delivered twice", async () => {
  const [handler, outbox] = [recorder(), new MemoryStore()];
  const gateway = await startGateway({ onError() {} }, handler);
  const path = await startPath(gateway.url);
  const first = startClient(path.url, { outbox });
  await first.request("hello");
  path.lost.add("down");
  await first.send("handled");
  await expect.poll(handler.texts, PATIENT).toContain("handled");
  path.lost.add("up");
  await first.send("lost");

  await startClient(gateway.url, { outbox }).close();
  expect(handler.texts()).toEqual(["hello", "handled", "lost"]);
  const failed = first.reaches("failed");
  path.cut();
  expect((await failed).error).toMatchObject({
    code: "invalid-state",
    message: expect.stringMatching(/taken over/),
  });
});

test("a full outbox says so, and keeps what it has", async () => {
  const options = { outbox: new MemoryStore(), maxQueuedBytes: 70_000, closeTimeoutMs: 50 };
  const client = startClient(await nowhere(), options);
  await client.send("a".repeat(60_000));
  expect(await failure(client.send("b".repeat(60_000)))).toMatchObject({
    code: "queue-full",
    message: expect.stringMatching(/outbox is full/),
  });
  expect(undeliveredOf(await failure(client.close()))).toEqual(["a".repeat(60_000)]);
});

test("a message that cannot be stored is not sent, and the next one is", async () => {
  const [handler, outbox] = [recorder(), new MemoryStore()];
  const client = startClient((await startGateway({}, handler)).url, { outbox });
  await client.request("hello");
  outbox.add = () => Promise.reject(new Error("ENOSPC"));
  expect(await failure(client.send("no room"))).toMatchObject({
    code: "store-failed",
    message: expect.stringMatching(/ENOSPC/),
  });
  delete outbox.add;
  await client.request("room again");
  expect(handler.texts()).toEqual(["hello", "room again"]);
});

test("on a full disk, what is acknowledged is removed, and is not sent again after a restart", async () => {
  const [handler, outbox] = [recorder(), new MemoryStore()];
  const { url } = await startGateway({}, handler);
  let target = await nowhere();
  const first = startClient(() => target, { outbox });
  await Promise.all([first.send("A"), first.send("B")]);
  const { put, take } = MemoryStore.prototype;
  let freed = 0;
  outbox.put = (...args) => (freed > 0 ? put.apply(outbox, args) : Promise.reject(new Error("ENOSPC")));
  outbox.take = async (key) => {
    const value = await take.call(outbox, key);
    freed += Number(value !== undefined);
    return value;
  };
  target = url;
  await first.close();
  expect(freed).toBe(2);
  await startClient(url, { outbox }).request("after");
  expect(handler.texts()).toEqual(["A", "B", "after"]);
});

test("a stored message over the present limit is given up, and the rest keep their numbers", async () => {
  const [handler, outbox] = [recorder(), new MemoryStore()];
  const first = startClient(await nowhere(), { outbox, closeTimeoutMs: 50 });
  await Promise.all([first.send("x".repeat(2000)), first.send("small")]);
  await failure(first.close());
  const second = startClient((await startGateway({}, handler)).url, { outbox, maxMessageSize: 1000 });
  expect(undeliveredOf(await failure(second.flush()))).toEqual(["x".repeat(2000)]);
  expect(handler.seen).toMatchObject([{ data: "small", id: expect.stringMatching(/\.2$/) }]);
});
