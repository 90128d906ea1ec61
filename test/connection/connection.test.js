import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { connect, Endpoint } from "../../ts/node.js";
import { SUITES } from "../../ts/options/algorithms.js";
import {
  collect,
  dial,
  failure,
  sensorKey,
  startGateway,
  startManualGateway,
  startProxy,
} from "../support/fixtures.js";

const MIB = 2 ** 20;
const sha = (bytes) => createHash("sha256").update(bytes).digest("hex");

test("the design's example, with default options, is 0-RTT the second time", async () => {
  const gateway = await startGateway();
  const options = { credential: sensorKey, peer: "gateway", earlyData: { data: "21.5 C", idempotent: true } };
  const first = await connect(gateway.url, options);
  expect((await first.receive()).text()).toBe("21.5 C");
  expect(first.peer).toEqual({ kind: "identity", name: "gateway", generation: 0, domain: "plant.example" });
  expect(first.handshake).toEqual({
    mode: "full",
    earlyData: "none",
    earlyDataReason: "no-ticket",
    scheme: "sck",
    suite: "TLS_AES_128_GCM_SHA256",
    postQuantum: false,
  });
  await first.close();

  const second = await connect(gateway.url, options);
  expect((await second.receive()).data).toBe("21.5 C");
  expect(second.handshake).toMatchObject({ mode: "ticket", earlyData: "accepted" });
  await second.close();
  expect((await failure(second.receive())).code).toBe("closed");
  expect((await failure(second.send("late"))).code).toBe("closed");
});

test.each(SUITES)("%s carries small and large records", async (suite) => {
  const connection = await dial((await startGateway()).url, { suites: [suite] });
  for (const size of [1, 300, 100_000]) {
    const data = randomBytes(size);
    await connection.send(data);
    expect(sha((await connection.receive()).bytes)).toBe(sha(data));
  }
  expect(connection.handshake.suite).toBe(suite);
});

describe.each([
  ["WebSocket", 0],
  ["TCP", 1],
])("over %s", (_name, which) => {
  async function manualPair(gatewayOptions, clientOptions) {
    const gateway = await startManualGateway(gatewayOptions);
    const client = await dial(gateway.urls[which], clientOptions);
    return { client, server: await gateway.next() };
  }

  test("messages keep their kind, their bounds and their order", async () => {
    const connection = await dial((await startGateway()).urls[which]);
    const words = new Uint16Array([0, 258, 0]).subarray(1, 2);
    for (const data of ["", "\uFEFFgröße 🌡", new Uint8Array(0), words, Uint8Array.of(255).buffer]) {
      connection.send(data);
    }
    const [received] = await Promise.all([collect(connection), connection.close()]);
    expect(received).toEqual([
      "",
      "\uFEFFgröße 🌡",
      new Uint8Array(0),
      Uint8Array.of(2, 1),
      Uint8Array.of(255),
    ]);
  });

  test("16 MiB passes, and a byte more is refused without harm", async () => {
    const connection = await dial((await startGateway()).urls[which]);
    expect((await failure(connection.send(new Uint8Array(16 * MIB + 1)))).code).toBe("message-too-large");
    const data = randomBytes(16 * MIB);
    const expected = sha(data);
    connection.send(data);
    data.fill(0);
    expect(sha((await connection.receive()).bytes)).toBe(expected);
  });

  test("a message over the receiver's limit ends the connection", async () => {
    const { client, server } = await manualPair({ maxMessageSize: 10 });
    await client.send("0123456789");
    await client.send("0123456789!");
    expect((await server.receive()).data).toBe("0123456789");
    expect((await failure(server.receive())).code).toBe("message-too-large");
    expect((await failure(client.receive())).code).toBe("message-too-large");
  });

  test("send waits for a peer that does not read, and goes on when it does", async () => {
    const { client, server } = await manualPair();
    const total = 600;
    let sent = 0;
    const sending = (async () => {
      for (; sent < total; sent++) {
        await client.send(new Uint8Array(128 * 1024).fill(sent));
      }
      await client.close();
    })();
    for (let before = -1; before !== sent; await sleep(300)) {
      before = sent;
    }
    expect(sent).toBeLessThan(total / 2);
    let received = 0;
    for await (const { bytes } of server) {
      expect(bytes[0]).toBe(received++ % 256);
    }
    await sending;
    expect(received).toBe(total);
  });

  test("a sender that never waits is stopped at maxQueuedBytes", async () => {
    const { client } = await manualPair({}, { maxQueuedBytes: MIB });
    const results = await Promise.allSettled(
      Array.from({ length: 60 }, () => client.send(new Uint8Array(MIB))),
    );
    expect(results.at(-1).reason).toMatchObject({ code: "queue-full", retryable: true });
    expect((await client.closed).error.code).toBe("queue-full");
  });

  test("the peer learns the code and reason, after the messages before them", async () => {
    const { client, server } = await manualPair();
    server.send("last");
    const closed = server.close({ code: 4000, reason: "maintenance ✓" });
    expect(await collect(client)).toEqual(["last"]);
    await closed;
    expect(await client.closed).toEqual({ code: 4000, reason: "maintenance ✓" });
  });

  test("a slow handler's reply still goes out after the client has closed", async () => {
    const gateway = await startGateway({}, async (connection) => {
      for await (const { data } of connection) {
        await sleep(50);
        await connection.send(data);
      }
    });
    const connection = await dial(gateway.urls[which]);
    connection.send("a");
    connection.send("b");
    const [received] = await Promise.all([collect(connection), connection.close()]);
    expect(received).toEqual(["a", "b"]);
  });

  test("a cut is an error and not a close, after the whole messages before it", async () => {
    const gateway = await startManualGateway();
    let allowance = Infinity;
    const proxy = await startProxy(gateway.urls[which], (chunk, direction, forward) => {
      forward(direction === "down" ? chunk.subarray(0, Math.max(0, allowance)) : chunk);
      allowance -= direction === "down" ? chunk.length : 0;
      if (allowance < 0) {
        proxy.sessions[0].near.end();
      }
    });
    const client = await dial(proxy.url);
    const server = await gateway.next();
    await client.confirmed;
    allowance = 200_000;
    server.send("whole");
    server.send(new Uint8Array(MIB));
    expect((await client.receive()).data).toBe("whole");
    expect(await failure(collect(client))).toMatchObject({ code: "connection-lost", retryable: true });
    expect((await failure(client.close())).code).toBe("connection-lost");
  });

  test("a close that the peer never answers times out", async () => {
    let drops = false;
    const gateway = await startGateway();
    const proxy = await startProxy(
      gateway.urls[which],
      (chunk, _direction, forward) => drops || forward(chunk),
    );
    const connection = await dial(proxy.url, { closeTimeoutMs: 100 });
    await connection.confirmed;
    drops = true;
    expect((await failure(connection.close())).code).toBe("timeout");
  });

  test("a connection whose peer is gone ends even if nobody reads it", async () => {
    const liveness = { intervalMs: 50, timeoutMs: 5000 };
    const { client, server } = await manualPair({ closeTimeoutMs: 100, liveness });
    await client.send(new Uint8Array(2 * MIB));
    await client.send(new Uint8Array(100_000));
    client.abort();
    expect((await server.closed).error).toMatchObject({ retryable: true });
    expect((await server.receive()).bytes.length).toBe(2 * MIB);
  });
});

test("close drops what nobody is reading, and is not held up by it", async () => {
  const gateway = await startGateway({}, async (connection) => {
    for (let i = 0; i < 8; i++) {
      connection.send(new Uint8Array(MIB));
    }
  });
  const connection = await dial(gateway.url);
  await connection.receive();
  await connection.close();
  expect((await failure(connection.receive())).code).toBe("closed");
});

test("close can be awaited from inside the reading loop, with much unread", async () => {
  const gateway = await startGateway({}, (connection) =>
    Promise.all([1, 2, 3, 4].map(() => connection.send(new Uint8Array(MIB)))),
  );
  const connection = await dial(gateway.url);
  for await (const _message of connection) {
    await connection.close();
    break;
  }
  expect((await connection.closed).error).toBeUndefined();
});

describe("a client closes while the handler is still at work", () => {
  async function sendThreeAndClose(stepMs, options) {
    const stored = [];
    const gateway = await startGateway({ onError() {}, ...options }, async (connection) => {
      for await (const { data } of connection) {
        await sleep(data === "a" ? stepMs : 0);
        await connection.send("stored");
        stored.push(data);
      }
    });
    const connection = await dial(gateway.url);
    await Promise.all(["a", "b", "c"].map((data) => connection.send(data)));
    return { stored, error: await connection.close().catch((error) => error) };
  }

  test("the close waits until all is taken", async () => {
    expect(await sendThreeAndClose(1300)).toEqual({ stored: ["a", "b", "c"], error: undefined });
  });

  test("and fails if it never is", async () => {
    const { error } = await sendThreeAndClose(3000, { closeTimeoutMs: 1000 });
    expect([error.code, error.undelivered.map(({ data }) => data)]).toEqual(["undelivered", ["a", "b", "c"]]);
  });
});

test("a peer that pings and reads too little is cut off", async () => {
  const gateway = await startManualGateway();
  const socket = connectTcp(Number(new URL(gateway.urls[1]).port), "127.0.0.1").on("error", () => {});
  const endpoint = Endpoint.client({ credential: sensorKey, peer: "gateway" });
  socket.write(endpoint.takeOutput());
  while (!endpoint.canSend) {
    endpoint.receive((await once(socket, "data"))[0]);
  }
  socket.pause().write(endpoint.takeOutput());
  const server = await gateway.next();
  server.send(new Uint8Array(16 * MIB));
  for (let i = 0; i < 60_000; i++) {
    endpoint.ping();
  }
  socket.write(endpoint.takeOutput());
  expect((await server.closed).error.code).toBe("queue-full");
  socket.destroy();
});

test("an aborted receive loses no message", async () => {
  const connection = await dial((await startGateway()).url);
  expect((await failure(connection.receive({ signal: AbortSignal.timeout(5) }))).code).toBe("aborted");
  await connection.send("kept");
  expect((await connection.receive()).data).toBe("kept");
});

test("bad data and bad close options are refused, and the connection goes on", async () => {
  const connection = await dial((await startGateway()).url);
  for (const wrong of [[{ a: 1 }], ["\ud800"], [undefined], ["x", { redelivr: false }]]) {
    expect(() => connection.send(...wrong)).toThrow(expect.objectContaining({ code: "invalid-argument" }));
  }
  for (const attempt of [
    connection.close({ code: 70_000 }),
    connection.close({ reason: "x".repeat(2000) }),
  ]) {
    expect((await failure(attempt)).code).toBe("invalid-argument");
  }
  await connection.send("still here");
  expect((await connection.receive()).data).toBe("still here");
});

test("keys are updated on request and after the set number of records", async () => {
  const updates = { sent: 0, received: 0 };
  const trace = ({ name, direction }) => name === "KeyUpdate" && updates[direction]++;
  const connection = await dial((await startGateway()).url, { keyUpdateAfterRecords: 2, trace });
  connection.updateKeys();
  for (let i = 0; i < 5; i++) {
    await connection.send(`message ${i}`);
    expect((await connection.receive()).data).toBe(`message ${i}`);
  }
  expect(updates).toEqual({ sent: 3, received: 1 });
});

test("both ends export the same keys and log the same lines", async () => {
  const lines = { client: [], server: [] };
  const gateway = await startManualGateway({ keyLog: (line) => lines.server.push(line) });
  const client = await dial(gateway.url, { keyLog: (line) => lines.client.push(line) });
  const server = await gateway.next();
  const key = client.exportKeyingMaterial(40, "EXPORTER-test", Uint8Array.of(1));
  expect(server.exportKeyingMaterial(40, "EXPORTER-test", Uint8Array.of(1))).toEqual(key);
  expect(server.exportKeyingMaterial(40, "EXPORTER-test")).not.toEqual(key);
  expect(lines.client).toEqual(lines.server);
  expect(lines.client).toHaveLength(5);
  expect(lines.client[0]).toMatch(/^CLIENT_HANDSHAKE_TRAFFIC_SECRET [0-9a-f]{64} [0-9a-f]{64}$/);
});

test("an idle connection is closed, and pings do not count as use", async () => {
  const gateway = await startGateway({ idleTimeoutMs: 200, liveness: { intervalMs: 20 } });
  const connection = await dial(gateway.url);
  expect(await connection.closed).toEqual({ code: 1001, reason: "idle timeout" });
});
