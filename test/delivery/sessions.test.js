// What a reconnecting client and its gateways keep between connections.
import { expect, onTestFinished, test, vi } from "vitest";
import { ClientSession } from "../../ts/client/client-session.js";
import { Connection } from "../../ts/connection/connection.js";
import { startRedis } from "../fleet/servers.js";
import { authority, failure, startGateway, startManualGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { recorder, startClient, startPath, undeliveredOf } from "./support.js";

const QUIET = { onError() {} };

/** The first gateway handles `send`'s messages, its acknowledgements are lost, and the client moves to the second. */
async function moveInDoubt(firstOptions, secondOptions, send) {
  const [before, after] = [recorder(), recorder()];
  const path = await startPath((await startGateway({ ...QUIET, ...firstOptions }, before)).url);
  const second = await startGateway(secondOptions, after);
  let target = path.url;
  const client = startClient(() => target);
  await client.send("acknowledged");
  await client.flush();
  path.lost.add("down");
  await send(client);
  await client.send("last");
  await expect.poll(before.texts, PATIENT).toContain("last");
  target = second.url;
  path.cut();
  return { client, before, after };
}

test("a gateway with no record delivers what is in doubt again, marked, under the same ids", async () => {
  const { client, before, after } = await moveInDoubt({}, {}, (client) => client.send("reading"));
  await client.flush();
  await client.request("new");
  const marks = after.seen.map(({ data, redelivered }) => [data, redelivered]);
  expect(marks).toEqual([
    ["reading", true],
    ["last", true],
    ["new", false],
  ]);
  expect(after.seen.slice(0, 2).map(({ id }) => id)).toEqual(before.seen.slice(1).map(({ id }) => id));
  expect(client.warnings).toEqual(["messages-missed"]);
});

test("a command that must not be repeated is given up instead, and its sender is told", async () => {
  const { client, after } = await moveInDoubt({}, {}, (client) => client.send("dose", { redeliver: false }));
  expect(undeliveredOf(await failure(client.flush()))).toEqual(["dose"]);
  expect([after.texts(), client.warnings[0]]).toEqual([["last"], "undelivered"]);
});

test("gateways that share Redis repeat nothing", async () => {
  const redis = await startRedis();
  const stores = [{ store: redis.store() }, { store: redis.store() }];
  const { client, after } = await moveInDoubt(...stores, (client) =>
    client.send("dose", { redeliver: false }),
  );
  await client.request("new");
  await client.close();
  expect(after.seen.map(({ data, redelivered }) => [data, redelivered])).toEqual([["new", false]]);
});

test("graceful restarts lose and repeat nothing, with no store", async () => {
  const handler = recorder();
  let gateway = await startGateway({}, handler);
  const client = startClient(() => gateway.url);
  const sent = [];
  for (let round = 0; round < 3; round++) {
    await client.flush();
    const old = gateway;
    gateway = await startGateway({}, handler);
    for (let count = 0; count < 100; count++) {
      if (count === 50) old.close();
      sent.push(`${sent.length}`);
      await client.send(sent.at(-1));
    }
    await old.close();
  }
  await client.close();
  expect(handler.texts()).toEqual(sent);
  expect(handler.seen.filter(({ redelivered }) => redelivered)).toEqual([]);
});

test("a gateway keeps what it sent for the client's return", async () => {
  const gateway = await startManualGateway(QUIET);
  const path = await startPath(gateway.url);
  const client = startClient(path.url);
  const server = await gateway.next();
  await server.send("before");
  await client.receive();
  path.lost.add("down");
  await server.send("lost on the way");
  const flushed = server.flush();
  path.cut();
  expect(await client.receive()).toMatchObject({ data: "lost on the way", redelivered: false });
  await client.close();
  await flushed;
});

test("both sides hear when it has stopped keeping them", async () => {
  const onError = vi.fn();
  const gateway = await startManualGateway({ onError, sessionTimeoutMs: 20 });
  const path = await startPath(gateway.url);
  let target = path.url;
  const client = startClient(() => target);
  const server = await gateway.next();
  await server.send("before");
  await client.receive();
  path.lost.add("down");
  await server.send("command");
  const flushed = failure(server.flush());
  target = new Promise((resolve) => flushed.then(() => resolve(gateway.url)));
  path.cut();
  expect(undeliveredOf(await flushed)).toContain("command");
  expect(onError.mock.calls.map(([error]) => error.code)).toContain("undelivered");
  await expect.poll(() => client.warnings, PATIENT).toEqual(["messages-missed"]);
});

test("another identity that uses a session's id gets nothing of that session", async () => {
  const gateway = await startManualGateway(QUIET);
  const credential = await authority.issue("intruder");
  const withFixedId = (options) => {
    const spy = vi.spyOn(crypto, "getRandomValues").mockImplementationOnce((bytes) => bytes.fill(7));
    const client = startClient(gateway.url, options);
    spy.mockRestore();
    return client;
  };
  const owner = withFixedId();
  const toOwner = await gateway.next();
  await owner.send("from the owner");
  const first = await toOwner.receive();
  await toOwner.send("secret");
  const intruder = withFixedId({ credential });
  const toIntruder = await gateway.next();
  await intruder.send("from the intruder");
  await toIntruder.send("for the intruder");
  expect(await toIntruder.receive()).toMatchObject({ id: first.id, data: "from the intruder" });
  expect([(await intruder.receive()).data, (await owner.receive()).data]).toEqual([
    "for the intruder",
    "secret",
  ]);
});

test("a message that is too large for the gateway is given up, and holds up no other", async () => {
  const handler = recorder();
  const client = startClient((await startGateway({ ...QUIET, maxMessageSize: 1000 }, handler)).url);
  for (const text of ["before", "x".repeat(2000), "after"]) client.send(text);
  expect(undeliveredOf(await failure(client.flush()))).toEqual(["x".repeat(2000)]);
  expect(handler.texts()).toEqual(["before", "after"]);
});

test("a withdrawn request behind the message in hand does not make the client start afresh", async () => {
  const ids = [];
  const gateway = await startGateway({ ...QUIET, closeTimeoutMs: 400 }, async (connection) => {
    for await (const { id } of connection) {
      if (ids.push(id) > 1) continue;
      Connection.driverOf(connection).close();
      await connection.closed;
    }
  });
  const client = startClient(gateway.url);
  const stop = new AbortController();
  client.send("slow");
  client.request("withdrawn", { signal: stop.signal }).catch(() => {});
  stop.abort();
  await client.flush();
  expect(new Set(ids).size).toBe(1);
});

test("an open whose attempt is 0 is refused as a fault, before a session is made for it", async () => {
  const onError = vi.fn();
  const gateway = await startGateway({ onError });
  const { nextOpen } = ClientSession.prototype;
  vi.spyOn(ClientSession.prototype, "nextOpen").mockImplementation(function () {
    return nextOpen.call(this).fill(0, 9);
  });
  onTestFinished(() => vi.restoreAllMocks());
  startClient(gateway.url);
  await expect.poll(() => onError.mock.calls[0]?.[0].code, PATIENT).toBe("protocol-error");
});
