import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { Authority, ItlsCredential, MemoryStore } from "../../ts/node.js";
import {
  authority,
  closedPort,
  dial,
  EPOCH_MS,
  failure,
  gatewayKey,
  sensorKey,
  serve,
  startGateway,
  startProxy,
  storeWithTicket,
} from "../support/fixtures.js";

describe("each fault has its own error, and the handler never runs", () => {
  async function refused(options, gatewayOptions) {
    const [handler, onError] = [vi.fn(), vi.fn()];
    const gateway = await startGateway({ onError, ...gatewayOptions }, handler);
    const error = await failure(dial(gateway.url, { earlyData: { data: "secret" }, ...options }));
    await gateway.close();
    expect(handler).not.toHaveBeenCalled();
    return { ...error, message: error.message };
  }

  test.each([
    [true, "decrypt_error"],
    [false, "bad_certificate"],
  ])("a wrong server name, with hideName: %s", async (hideName, alert) => {
    expect(await refused({ peer: "other", hideName })).toMatchObject({
      code: "wrong-name",
      alert,
      retryable: true,
    });
  });

  test("another authority, though it claims the same domain", async () => {
    const credential = await (await Authority.create({ domain: "plant.example" })).issue("sensor-17", {
      validFor: "40d",
    });
    expect(await refused({ credential })).toMatchObject({
      code: "unknown-authority",
      alert: "unknown_ca",
      retryable: true,
    });
  });

  test("an expired key", async () => {
    const past = { validFor: 1, now: () => Date.now() - 2 * EPOCH_MS };
    expect(await refused({ credential: await authority.issue("old", past) })).toMatchObject({
      code: "credential-expired",
      retryable: false,
    });
    const credential = await authority.issue("gateway", { ...past, role: "server" });
    expect((await failure(startGateway({ credential }))).code).toBe("credential-expired");
  });

  test("a key of the other role", async () => {
    expect(await failure(startGateway({ credential: sensorKey }))).toMatchObject({
      code: "wrong-role",
      message: expect.stringMatching(/role: "server"/),
    });
    expect((await refused({ credential: gatewayKey })).code).toBe("wrong-role");
  });

  test("a key that is found damaged only when its epoch comes", async () => {
    const file = JSON.parse(sensorKey.export());
    file.keys[1].client = file.keys[2].client;
    const credential = await ItlsCredential.import(file);
    expect((await refused({ credential, now: () => Date.now() + EPOCH_MS })).code).toBe("invalid-credential");
  });

  test("a destroyed credential", async () => {
    const credential = await ItlsCredential.import(sensorKey.export());
    credential.destroy();
    expect((await refused({ credential })).code).toBe("destroyed");
  });

  test("no suite in common", async () => {
    const [client, gateway] = [
      { suites: ["TLS_AES_128_CCM_SHA256"] },
      { suites: ["TLS_AES_256_GCM_SHA384"] },
    ];
    expect((await refused(client, gateway)).code).toBe("negotiation-failed");
  });

  test("a changed byte", async () => {
    const gateway = await startGateway();
    const proxy = await startProxy(gateway.urls[1], (chunk, direction, forward) =>
      forward(chunk.map((byte, i) => (direction === "down" && i === chunk.length - 1 ? byte ^ 1 : byte))),
    );
    expect((await failure(dial(proxy.url))).code).toBe("authentication-failed");
  });
});

describe("a URL that is no iTLS gateway", () => {
  const http = (status) => createHttpServer((_request, response) => response.writeHead(status).end());
  const webSocket = (options, onConnection = () => {}) => {
    const server = createHttpServer();
    new WebSocketServer({ server, ...options }).on("connection", onConnection);
    return server;
  };
  const banner = () => createServer((socket) => socket.write("SSH-2.0-OpenSSH\r\n"));

  test.each([
    ["a web page", "ws", () => http(200), "not-itls", /HTTP 200/],
    ["a missing page", "ws", () => http(404), "not-itls", /HTTP 404/],
    ["a proxy with nothing behind it", "ws", () => http(502), "connect-failed", /HTTP 502/],
    [
      "another subprotocol",
      "ws",
      () => webSocket({ handleProtocols: () => false }),
      "not-itls",
      /subprotocol/,
    ],
    [
      "a WebSocket that greets in text",
      "ws",
      () => webSocket({}, (ws) => ws.send("hello")),
      "not-itls",
      /text/,
    ],
    [
      "a WebSocket echo",
      "ws",
      () => webSocket({}, (ws) => ws.on("message", (m) => ws.send(m))),
      "not-itls",
      /not speak iTLS/,
    ],
    ["SSH, by WebSocket", "ws", banner, "not-itls", /not speak WebSocket/],
    ["SSH", "tcp", banner, "not-itls", /not speak iTLS/],
    ["HTTP", "tcp", () => http(200), "not-itls", /not speak iTLS/],
    ["plain TLS", "tcp", () => createTlsServer(), /not-itls|negotiation-failed/, /plain TLS|TLS 1.3/],
    [
      "one that hangs up",
      "tcp",
      () => createServer((socket) => socket.resume().end()),
      "connection-lost",
      /handshake/,
    ],
  ])("%s", async (_name, scheme, makeServer, code, message) => {
    const error = await failure(dial(`${scheme}://127.0.0.1:${await serve(makeServer())}`));
    expect([error.code, error.message, error.retryable]).toEqual([
      expect.stringMatching(code),
      expect.stringMatching(message),
      true,
    ]);
  });

  test.each(["ws", "tcp"])("a closed port, by %s, whose error shows no secret of the URL", async (scheme) => {
    const error = await failure(
      dial(`${scheme}://user:hunter2@127.0.0.1:${await closedPort()}/?token=hunter2`),
    );
    expect(error).toMatchObject({
      code: "connect-failed",
      retryable: true,
      message: expect.stringMatching(/ECONNREFUSED/),
    });
    expect(error.message).not.toContain("hunter2");
  });

  test.each(["ws", "tcp"])("a silent server, by %s, until the deadline or the signal", async (scheme) => {
    const url = `${scheme}://127.0.0.1:${await serve(createServer())}`;
    expect((await failure(dial(url, { handshakeTimeoutMs: 100 }))).code).toBe("timeout");
    expect(await failure(dial(url, { signal: AbortSignal.timeout(100) }))).toMatchObject({
      code: "aborted",
      retryable: false,
    });
    expect((await failure(dial(url, { signal: AbortSignal.abort() }))).code).toBe("aborted");
  });

  test.each([
    ["gateway", "invalid-argument"],
    ["tcp://127.0.0.1", "invalid-argument"],
    ["ftp://127.0.0.1", "unsupported"],
    [undefined, "invalid-argument"],
  ])("%s", async (target, code) => {
    expect(await failure(dial(target))).toMatchObject({ code, retryable: false });
  });
});

test("the signal has no hold on a connection that has been returned", async () => {
  const attempt = new AbortController();
  const connection = await dial((await startGateway()).url, { signal: attempt.signal });
  attempt.abort();
  await connection.send("alive");
  expect((await connection.receive()).data).toBe("alive");
});

describe("several URLs", () => {
  test("are tried in order, and the next at once when one fails", async () => {
    const { urls } = await startGateway();
    const patient = { headStartMs: 60_000 };
    expect((await dial(urls, patient)).carrier).toBe("websocket");
    const dead = ["ftp://127.0.0.1", `ws://127.0.0.1:${await closedPort()}`];
    expect((await dial([...dead, urls[1]], patient)).carrier).toBe("tcp");
  });

  test("do not wait for one that hangs, which is then let go", async () => {
    const hanging = createServer((socket) => socket.resume());
    const url = `ws://127.0.0.1:${await serve(hanging)}`;
    const accepted = once(hanging, "connection").then(([socket]) => once(socket, "close"));
    await (await dial([url, (await startGateway()).url])).confirmed;
    await accepted;
  });

  test("may come from a function", async () => {
    const { urls } = await startGateway();
    expect((await dial(async () => urls.toReversed())).carrier).toBe("tcp");
  });

  test("fail with every reason, or with the signal's", async () => {
    const error = await failure(dial(["ftp://127.0.0.1", `tcp://127.0.0.1:${await closedPort()}`]));
    expect(error).toMatchObject({ code: "connect-failed", retryable: true });
    expect(error.message).toMatch(/not ftp:.*ECONNREFUSED/);

    const hanging = Array(2).fill(`ws://127.0.0.1:${await serve(createServer())}`);
    expect((await failure(dial(hanging, { handshakeTimeoutMs: 400 }))).code).toBe("timeout");
    expect((await failure(dial(hanging, { signal: AbortSignal.timeout(50) }))).code).toBe("aborted");
    expect((await failure(dial([]))).code).toBe("invalid-argument");
  });
});

describe("the store", () => {
  const earlyData = { data: "x", idempotent: true };

  test("keeps a ticket that never left the device", async () => {
    const { url } = await startGateway();
    const store = await storeWithTicket(url);
    await failure(dial(`ws://127.0.0.1:${await closedPort()}`, { store, earlyData }));
    expect((await dial(url, { store, earlyData })).handshake.mode).toBe("ticket");
  });

  test("gives a ticket to one of several connections made at once", async () => {
    const { url } = await startGateway();
    const store = await storeWithTicket(url);
    const connections = await Promise.all([1, 2, 3].map(() => dial(url, { store, earlyData })));
    expect(connections.map(({ handshake }) => handshake.earlyData).sort()).toEqual([
      "accepted",
      "none",
      "none",
    ]);
  });

  test("has the ticket before close resolves, however slow it is", async () => {
    const store = new MemoryStore();
    const put = store.put.bind(store);
    store.put = (...args) => new Promise((resolve) => setTimeout(resolve, 200)).then(() => put(...args));
    await storeWithTicket((await startGateway()).url, { store });
    expect(store.size).toBe(1);
  });

  test("may fail for tickets, but not for a clockless device's epoch", async () => {
    const { url } = await startGateway();
    const fail = () => Promise.reject(new Error("read-only"));
    const options = {
      store: { put: fail, peek: fail, take: fail, add: fail },
      onWarning: vi.fn(),
      earlyData,
    };
    await (await dial(url, options)).close();
    expect(options.onWarning).toHaveBeenCalledTimes(2);
    expect((await failure(dial(url, { ...options, clock: "untrusted" }))).code).toBe("store-failed");
  });

  test("keeps a clockless device from going back to an earlier epoch", async () => {
    const later = await startGateway({ now: () => Date.now() + EPOCH_MS, onWarning() {} });
    const options = { store: new MemoryStore(), clock: "untrusted", now: () => 0 };
    await (await dial(later.url, options)).close();
    expect((await failure(dial((await startGateway()).url, options))).code).toBe("epoch-mismatch");
  });
});
