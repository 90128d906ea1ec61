// The budgets of buffered bytes: for one identity, and for the gateway.
import { expect, test, vi } from "vitest";
import { authority, dial, failure, startGateway, startProxy } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { MIB } from "./support.js";

const otherKey = await authority.issue("sensor-18");

/** A gateway that echoes for sensor-18, and gives other connections to `serve`. */
async function startBudgeted(options, serve = (connection) => connection.closed) {
  const onError = vi.fn();
  const gateway = await startGateway({ onError, closeTimeoutMs: 60_000, ...options }, async (connection) => {
    if (connection.peer.name !== "sensor-18") return serve(connection);
    for await (const message of connection) await message.reply(message.data);
  });
  const witness = await dial(gateway.url, { credential: otherKey });
  async function expectEviction(option) {
    const overloads = () => onError.mock.calls.filter(([{ code }]) => code === "overloaded");
    await expect.poll(() => overloads().length, PATIENT).toBeGreaterThan(0);
    const [[error, { peer }]] = overloads();
    expect([error.retryable, error.message]).toEqual([true, expect.stringContaining(`see ${option}.`)]);
    expect((await witness.request("still served")).data).toBe("still served");
    return peer.name;
  }
  return { gateway, expectEviction };
}

const PER_IDENTITY = { maxBufferedBytesPerIdentity: 4 * MIB };

test("an identity's unread messages count together, over all its connections", async () => {
  const { gateway, expectEviction } = await startBudgeted(PER_IDENTITY);
  const connections = [];
  for (let count = 0; count < 3; count++) connections.push(await dial(gateway.url));
  for (const connection of connections) connection.send(new Uint8Array(1.5 * MIB));
  expect(await expectEviction("maxBufferedBytesPerIdentity")).toBe("sensor-17");
  expect((await Promise.race(connections.map(({ closed }) => closed))).error.retryable).toBe(true);
});

test("so do those of ended connections, while a loop that has outlived its handler may read them", async () => {
  const loops = [];
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function readSlowly(connection) {
    for await (const _ of connection) await released;
  }
  const options = { ...PER_IDENTITY, closeTimeoutMs: 600 };
  const { gateway } = await startBudgeted(options, (connection) => void loops.push(readSlowly(connection)));
  for (let count = 0; count < 3; count++) {
    const connection = await dial(gateway.url);
    await connection.send("first");
    await connection.send(new Uint8Array(1.5 * MIB));
    await failure(connection.close());
  }
  release();
  expect((await Promise.allSettled(loops)).map(({ reason }) => reason?.code)).toContain("overloaded");
});

test("so does what it is sent and does not acknowledge", async () => {
  const { gateway, expectEviction } = await startBudgeted(PER_IDENTITY, (connection) => {
    connection.send(new Uint8Array(3 * MIB));
    return connection.closed;
  });
  await dial(gateway.url);
  await dial(gateway.url);
  expect(await expectEviction("maxBufferedBytesPerIdentity")).toBe("sensor-17");
});

test("so does a message that is never finished", async () => {
  const { gateway, expectEviction } = await startBudgeted(PER_IDENTITY);
  let room = 6 * MIB;
  const proxy = await startProxy(gateway.url, (chunk, direction, forward) => {
    room -= direction === "up" ? chunk.length : 0;
    if (room > 0) forward(chunk);
  });
  (await dial(proxy.url)).send(new Uint8Array(8 * MIB));
  expect(await expectEviction("maxBufferedBytesPerIdentity")).toBe("sensor-17");
});

test("so does a WebSocket frame that is never finished", async () => {
  const { gateway, expectEviction } = await startBudgeted(PER_IDENTITY);
  const proxy = await startProxy(gateway.url);
  await (await dial(proxy.url)).confirmed;
  // A masked binary frame that claims 8 MiB.
  const unfinished = Buffer.alloc(6 * MIB);
  unfinished.set([0x82, 0xff, 0, 0, 0, 0, 0, 0x80]);
  proxy.sessions[0].far.write(unfinished);
  expect(await expectEviction("maxBufferedBytesPerIdentity")).toBe("sensor-17");
});

test("when the gateway's budget is spent, the identity that holds the most gives way", async () => {
  const { gateway, expectEviction } = await startBudgeted({ maxBufferedBytes: 4 * MIB });
  const [greedy, modest] = [
    await dial(gateway.url),
    await dial(gateway.url, { credential: await authority.issue("sensor-19") }),
  ];
  await greedy.send(new Uint8Array(3 * MIB));
  await modest.send(new Uint8Array(1.25 * MIB));
  expect(await expectEviction("maxBufferedBytes")).toBe("sensor-17");
});
