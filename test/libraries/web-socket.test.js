// The class with the platform WebSocket's interface, alone and under libraries that take one.
import { once } from "node:events";
import { createRequire } from "node:module";
import { createClient, GRAPHQL_TRANSPORT_WS_PROTOCOL, makeServer } from "graphql-ws";
import { WebSocket as ReconnectingWebSocket } from "partysocket";
import { describe, expect, onTestFinished, test } from "vitest";
import { createWebSocketClass, MemoryStore, toWebSocket } from "../../ts/node.js";
import { closedPort, collect, sensorKey, startGateway, startManualGateway } from "../support/fixtures.js";

// Vitest would import another copy than graphql-ws does.
const { buildSchema } = createRequire(import.meta.url)("graphql");

const classWith = (options) =>
  createWebSocketClass({ credential: sensorKey, peer: "gateway", store: new MemoryStore(), ...options });
const next = (socket, type) =>
  new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));

async function open(url, options) {
  const socket = new (classWith(options))(url);
  await once(socket, "open");
  return socket;
}

/** Resolves, at the close, to the events that ended the socket. */
function ending(socket) {
  const events = [];
  socket.onopen = () => events.push("open");
  socket.onerror = ({ error }) => events.push(error.code);
  return next(socket, "close").then(({ code, reason, wasClean }) => [...events, { code, reason, wasClean }]);
}

const ABNORMAL = { code: 1006, reason: "", wasClean: false };

describe("the interface", () => {
  test("goes through its four states, and carries a close's code both ways", async () => {
    const gateway = await startManualGateway();
    const socket = new (classWith())(gateway.url, "chat");
    const ended = ending(socket);
    expect([socket.readyState, socket.protocol, socket.url]).toEqual([socket.CONNECTING, "", gateway.url]);
    expect(() => socket.send("early")).toThrow(expect.objectContaining({ name: "InvalidStateError" }));
    await once(socket, "open");
    expect([socket.readyState, socket.protocol]).toEqual([socket.OPEN, "chat"]);
    const farEnded = ending(toWebSocket(await gateway.next()));
    socket.close(4001, "done");
    expect(socket.readyState).toBe(socket.CLOSING);
    const close = { code: 4001, reason: "done", wasClean: true };
    expect([await ended, await farEnded, socket.readyState]).toEqual([
      ["open", close],
      [close],
      socket.CLOSED,
    ]);
  });

  test("sends each kind of data in order, all before its close", async () => {
    const gateway = await startManualGateway();
    const socket = await open(gateway.url);
    const reused = Uint8Array.of(3);
    for (const data of ["é", new Blob([Uint8Array.of(2)]), reused, 4, "\ud800"]) socket.send(data);
    reused[0] = 0;
    expect(socket.bufferedAmount).toBe(8);
    socket.close();
    const ended = ending(socket);
    expect(await collect(await gateway.next())).toEqual([
      "é",
      Uint8Array.of(2),
      Uint8Array.of(3),
      "4",
      "\uFFFD",
    ]);
    expect([await ended, socket.bufferedAmount]).toEqual([[{ code: 1005, reason: "", wasClean: true }], 0]);
  });

  test("gives each message to a listener that was added after the last event", async () => {
    const gateway = await startGateway({}, (connection) => {
      for (const data of ["text", Uint8Array.of(1), Uint8Array.of(2)]) connection.send(data);
    });
    const socket = await open(gateway.url);
    const data = async () => (await once(socket, "message"))[0].data;
    expect([await data(), await data()]).toEqual(["text", expect.any(Blob)]);
    socket.binaryType = "arraybuffer";
    expect(await data()).toEqual(Uint8Array.of(2).buffer);
  });

  test("never opens for a client that is refused, unreachable or closed first", async () => {
    const WebSocket = classWith();
    const { url } = await startGateway({ authorize: () => false, onError() {} });
    const sockets = [url, `ws://127.0.0.1:${await closedPort()}`, url].map((each) => new WebSocket(each));
    sockets[2].close();
    expect(await Promise.all(sockets.map(ending))).toEqual(
      ["access-denied", "connect-failed", "aborted"].map((code) => [code, ABNORMAL]),
    );
  });

  test("fails at a message that is too large, and sends none after it", async () => {
    const gateway = await startManualGateway({ onError() {} });
    const socket = await open(gateway.url, { maxMessageSize: 100 });
    socket.send("x".repeat(101));
    socket.send("after the gap");
    expect(await ending(socket)).toEqual(["message-too-large", ABNORMAL]);
    await expect((await gateway.next()).receive()).rejects.toThrow();
  });

  test("checks its options at once", () => {
    expect(() => classWith({ pear: "gateway" })).toThrow(/pear/);
  });
});

test("graphql-ws runs a subscription, with its own client and server", async () => {
  const server = makeServer({
    schema: buildSchema("type Query { unused: Int } type Subscription { reading: String }"),
    context: ({ extra }) => extra,
    roots: {
      subscription: {
        async *reading(_args, peer) {
          for (const value of [21.5, 21.6]) yield { reading: `${value} C for ${peer.name}` };
        },
      },
    },
  });
  const gateway = await startGateway({}, (connection) => {
    const socket = toWebSocket(connection, GRAPHQL_TRANSPORT_WS_PROTOCOL);
    const closed = server.opened(
      {
        protocol: socket.protocol,
        send: (data) => socket.send(data),
        close: (code, reason) => socket.close(code, reason),
        onMessage: (take) => socket.addEventListener("message", ({ data }) => take(data)),
      },
      connection.peer,
    );
    socket.onclose = ({ code, reason }) => closed(code, reason);
  });
  const client = createClient({ url: gateway.url, webSocketImpl: classWith() });
  onTestFinished(() => client.dispose());
  const readings = await collect(client.iterate({ query: "subscription { reading }" }));
  expect(readings).toEqual([{ reading: "21.5 C for sensor-17" }, { reading: "21.6 C for sensor-17" }]);
});

test("PartySocket reconnects, and sends what it had queued", async () => {
  const gateway = await startGateway({ onError() {} }, async (connection) => {
    for await (const { data } of connection) await connection.send(`${data}: ${connection.peer.name}`);
  });
  const options = { WebSocket: classWith(), minReconnectionDelay: 1, connectionTimeout: 30_000 };
  const socket = new ReconnectingWebSocket(gateway.url, [], options);
  onTestFinished(() => socket.close());
  socket.send("one");
  expect((await next(socket, "message")).data).toBe("one: sensor-17");
  for (const connection of gateway.connections) connection.close({ code: 4000 });
  await next(socket, "close");
  socket.send("two");
  expect((await next(socket, "message")).data).toBe("two: sensor-17");
});
