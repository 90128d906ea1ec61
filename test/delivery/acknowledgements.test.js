// One connection: when a message counts as handled, and what its sender hears if it does not.
import { describe, expect, test, vi } from "vitest";
import { dial, failure, sensorKey, startGateway, startManualGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { MIB, recorder, startClient, startPath, undeliveredOf } from "./support.js";

async function connected(gatewayOptions, clientOptions) {
  const gateway = await startManualGateway({ onError() {}, ...gatewayOptions });
  const client = await dial(gateway.url, clientOptions);
  return { client, server: await gateway.next() };
}

describe.each([
  ["client", ({ client, server }) => [client, server]],
  ["gateway", ({ client, server }) => [server, client]],
])("from the %s", (_, endsOf) => {
  test("flush waits until the receiver asks for the next message", async () => {
    const [sender, receiver] = endsOf(await connected());
    await sender.send("reading");
    const onFlushed = vi.fn();
    const flushed = sender.flush().then(onFlushed);
    await receiver.receive();
    // An acknowledgement would have come before this message, or with it.
    await receiver.send("still at work");
    await sender.receive();
    expect(onFlushed).not.toHaveBeenCalled();
    receiver.receive().catch(() => {});
    await flushed;
  });

  test("close rejects with what the receiver closed without reading", async () => {
    const [sender, receiver] = endsOf(await connected());
    for (const text of ["read", "unread", "unread too"]) await sender.send(text);
    await receiver.receive();
    receiver.close();
    const error = await failure(sender.close());
    expect([error.code, undeliveredOf(error)]).toEqual(["undelivered", ["unread", "unread too"]]);
    expect(undeliveredOf(await sender.closed)).toEqual(["unread", "unread too"]);
  });

  test("the message in the hand of a receiver that aborts is undelivered", async () => {
    const [sender, receiver] = endsOf(await connected());
    await sender.send("handled");
    await sender.send("in hand");
    const flushed = failure(sender.flush());
    await receiver.receive();
    await receiver.receive();
    receiver.abort();
    expect(undeliveredOf(await flushed)).toEqual(["in hand"]);
  });

  test("a side that never reads fails with advice, and its peer gets the messages back", async () => {
    const patience = { closeTimeoutMs: 300 };
    const [sender, receiver] = endsOf(await connected(patience, patience));
    for (let count = 0; count < 6; count++) sender.send(new Uint8Array(MIB));
    expect((await receiver.closed).error).toMatchObject({
      code: "queue-full",
      message: expect.stringMatching(/does not read/),
    });
    expect((await sender.closed).undelivered).toHaveLength(6);
  });

  test("a reply passes a window that unread messages have filled", async () => {
    const [sender, receiver] = endsOf(await connected());
    for (let count = 0; count < 6; count++) sender.send(new Uint8Array(MIB));
    const answer = receiver.request("alive?");
    await (await sender.receive()).reply("yes");
    expect((await answer).text()).toBe("yes");
  });

  test("bytes are copied at the call, also those that wait for the window", async () => {
    const [sender, receiver] = endsOf(await connected());
    const buffer = new Uint8Array(MIB);
    for (let value = 1; value <= 6; value++) sender.send(buffer.fill(value));
    buffer.fill(0);
    for (let value = 1; value <= 6; value++) {
      expect(new Set((await receiver.receive()).bytes)).toEqual(new Set([value]));
    }
  });
});

test("a cut gives the sender what was not acknowledged", async () => {
  const handler = recorder();
  const path = await startPath((await startGateway({ onError() {} }, handler)).url);
  const connection = await dial(path.url);
  await connection.send("arrives");
  await connection.flush();
  path.lost.add("up");
  await connection.send(Uint8Array.of(1, 2));
  const closed = failure(connection.close());
  path.cut();
  expect(await closed).toMatchObject({
    code: "connection-lost",
    undelivered: [{ data: Uint8Array.of(1, 2) }],
  });
  expect(handler.texts()).toEqual(["arrives"]);
});

test("a message whose handler throws comes again, marked, with the same id", async () => {
  const seen = [];
  const gateway = await startGateway({ onError() {} }, async (connection) => {
    for await (const { id, data, redelivered } of connection) {
      if (seen.push({ id, data, redelivered }) === 1) throw new Error("The database is down.");
    }
  });
  const client = startClient(gateway.url);
  await client.send("first");
  await client.send("second");
  await client.close();
  expect(seen.map(({ data, redelivered }) => [data, redelivered])).toEqual([
    ["first", false],
    ["first", true],
    ["second", false],
  ]);
  expect(new Set(seen.map(({ id }) => id)).size).toBe(2);
});

describe("a handler that has sent something and then fails has not handled its message", () => {
  async function expectUndelivered(work) {
    const gateway = await startGateway({ onError() {} }, async (connection) => {
      await connection.receive();
      await connection.send("working");
      await expect.poll(() => connection.canSend, PATIENT).toBe(false);
      await work();
    });
    const connection = await dial(gateway.url);
    await connection.send("reading");
    await connection.receive();
    expect(undeliveredOf(await failure(connection.close()))).toEqual(["reading"]);
  }

  test("long after the client's close", () =>
    expectUndelivered(() => Promise.reject(new Error("No database."))));

  test("with the error of another connection", async () => {
    const upstream = await dial((await startGateway()).url);
    await upstream.close();
    await expectUndelivered(() => upstream.send("reading"));
  });
});

test("a handler that sends until the close has handled its subscription", async () => {
  const gateway = await startGateway({ onError() {} }, async (connection) => {
    await connection.receive();
    await connection.send("tick");
    await expect.poll(() => connection.canSend, PATIENT).toBe(false);
    await connection.send("tick");
  });
  const connection = await dial(gateway.url);
  await connection.send("subscribe");
  await connection.receive();
  await connection.close();
  expect((await connection.closed).undelivered).toBeUndefined();
});

test.each([dial, startClient])(
  "a message that is too large gets a warning, if nobody awaits its send",
  async (open) => {
    const onWarning = vi.fn();
    const sender = await open((await startGateway()).url, { onWarning, maxMessageSize: 1000 });
    await expect(async () => await sender.send("x".repeat(1001))).rejects.toThrow("1001 bytes");
    sender.send("x".repeat(1002));
    await sender.flush();
    await expect
      .poll(() => onWarning.mock.calls)
      .toMatchObject([[{ code: "undelivered", message: expect.stringContaining("1002 bytes") }]]);
  },
);

test("a cancelled stream takes no message", async () => {
  const { client, server } = await connected();
  const reader = server.readable.getReader();
  reader.read();
  await server.send("reading");
  await client.receive();
  client.send("crosses the cancel");
  reader.cancel();
  expect(undeliveredOf(await failure(client.close()))).toEqual(["crosses the cancel"]);
});

test("a flush is not left waiting by a handler that has returned", async () => {
  const seen = [];
  const gateway = await startGateway({ onError() {}, closeTimeoutMs: 100 }, async (connection) => {
    seen.push((await connection.receive()).data);
  });
  const client = startClient(gateway.url);
  await Promise.all([client.send("first"), client.send("second"), client.flush()]);
  expect(seen).toEqual(["first", "second"]);
});

test.each(["open", "cut"])(
  "a revoked peer's unread messages are not delivered, its connection being %s",
  async (state) => {
    const gateway = await startManualGateway({ onError() {} });
    const client = await dial(gateway.url);
    const server = await gateway.next();
    for (const text of ["open", "open again"]) await client.send(text);
    // Its reply comes after those two.
    const answer = server.request("?");
    await (await client.receive()).reply("!");
    await answer;
    await server.receive();
    if (state === "cut") {
      client.abort();
      await server.closed;
    }
    await gateway.revoke(sensorKey);
    expect((await failure(server.receive())).code).toBe("revoked");
  },
);

test("a gateway's close waits for its handlers", async () => {
  const events = [];
  let finishStoring;
  const gateway = await startGateway({}, async (connection) => {
    for await (const _ of connection);
    await new Promise((resolve) => {
      finishStoring = resolve;
    });
    events.push("stored");
  });
  const connection = await dial(gateway.url);
  await connection.confirmed;
  const closed = gateway.close().then(() => events.push("closed"));
  await connection.closed;
  await expect.poll(() => finishStoring, PATIENT).toBeDefined();
  finishStoring();
  await closed;
  expect(events).toEqual(["stored", "closed"]);
});

test.each([
  ["datagrams", (gateway) => dial(gateway.urls.find((url) => url.startsWith("udp:"))), { udp: { port: 0 } }],
  ["a byte stream", (gateway) => dial(gateway.url, { alpn: ["modbus"] }), { alpn: ["modbus"] }],
])("on %s, flush and request say that they are unsupported", async (_, open, options) => {
  const connection = await open(await startGateway({ onError() {}, ...options }));
  const errors = await Promise.all([failure(connection.flush()), failure(connection.request("?"))]);
  expect([connection.acknowledged, ...errors.map(({ code }) => code)]).toEqual([
    false,
    "unsupported",
    "unsupported",
  ]);
});
