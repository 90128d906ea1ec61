import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { listen } from "../../ts/node.js";
import { addressResolver } from "../../ts/transports/addresses.js";
import { dial, echo, failure, gatewayKey, serve, startGateway } from "../support/fixtures.js";

test("it listens on loopback by default, and tells a browser what it is", async () => {
  const gateway = await startGateway();
  expect(gateway.urls).toEqual([
    expect.stringMatching(/^ws:\/\/127\.0\.0\.1:\d+$/),
    expect.stringMatching(/^tcp:\/\/127\.0\.0\.1:\d+$/),
  ]);
  const response = await fetch(gateway.url.replace("ws", "http"));
  expect([response.status, await response.text()]).toEqual([426, expect.stringContaining("iTLS gateway")]);
});

test("a port in use is named, and the other port is given back", async () => {
  const [taken, spare] = [await startGateway(), await startGateway()];
  const [port, tcpPort] = [spare.url, taken.urls[1]].map((url) => Number(new URL(url).port));
  await spare.close();
  expect(await failure(startGateway({ port, tcp: { port: tcpPort } }))).toMatchObject({
    code: "listen-failed",
    message: expect.stringMatching(/EADDRINUSE/),
  });
  expect((await startGateway({ port })).url).toBe(spare.url);
});

test.each([
  [{}, /needs port, httpServer or tcp/],
  [{ port: "8080" }, /port must be a whole number/],
  [{ port: 0, host: "" }, /host/],
  [{ port: 0, path: "itls" }, /path/],
  [{ port: 0, origins: ["*"] }, /origins/],
  [{ port: 0, trustProxy: ["nginx"] }, /trustProxy/],
  [{ tcp: {} }, /tcp.port/],
])("%j is refused", async (options, message) => {
  expect((await failure(listen({ credential: gatewayKey, ...options }, echo))).message).toMatch(message);
});

test("a borrowed server keeps its pages and its other upgrades, also after the gateway has closed", async () => {
  const httpServer = createServer((_request, response) => response.end("page"));
  const chat = new WebSocketServer({ noServer: true });
  httpServer.on("upgrade", (request, socket, head) => {
    if (request.url === "/chat") {
      chat.handleUpgrade(request, socket, head, (ws) => ws.send("chat"));
    }
  });
  const gateway = await startGateway({ httpServer, path: "/itls" });
  expect(gateway.urls).toEqual([]);
  const address = `127.0.0.1:${await serve(httpServer)}`;
  expect(gateway.url).toBe(`ws://${address}/itls`);
  await (await dial(`${gateway.url}?site=7`)).confirmed;
  expect(String((await once(new WebSocket(`ws://${address}/chat`), "message"))[0])).toBe("chat");
  await gateway.close();
  expect(await (await fetch(`http://${address}`)).text()).toBe("page");
});

test("two gateways share a server, and an upgrade for neither is refused", async () => {
  const httpServer = createServer();
  const gateways = [
    await startGateway({ httpServer, path: "/a" }),
    await startGateway({ httpServer, path: "/b" }),
  ];
  const port = await serve(httpServer);
  for (const gateway of gateways) {
    await (await dial(gateway.url)).confirmed;
    expect(gateway.connections.size).toBe(1);
  }
  expect((await failure(dial(`ws://127.0.0.1:${port}/c`))).message).toMatch(/404/);
});

test("another path is no gateway", async () => {
  const { url } = await startGateway({ path: "/itls" });
  expect(await failure(dial(`${url}/other`))).toMatchObject({
    code: "not-itls",
    message: expect.stringMatching(/404/),
  });
});

test("origins keeps out other pages, and not devices", async () => {
  const { url } = await startGateway({ origins: ["https://Dashboard.example/"] });
  await dial(url);
  await dial(url, { webSocket: { origin: "https://dashboard.example" } });
  expect((await failure(dial(url, { webSocket: { origin: "https://other.example" } }))).message).toMatch(
    /403.*origins/,
  );
});

test("a stranger's large WebSocket message is cut off before it is whole", async () => {
  const onError = vi.fn();
  const socket = new WebSocket((await startGateway({ onError })).url, "itls.v1").on("error", () => {});
  await once(socket, "open");
  socket.send(new Uint8Array(2 * 2 ** 20), { fin: false });
  await vi.waitFor(() => expect(onError.mock.calls[0][0].code).toBe("connection-lost"), 10_000);
  expect(onError.mock.calls[0][0].message).toContain("before it had proved");
});

describe("X-Forwarded-For", () => {
  test.each([
    [undefined, "127.0.0.1"],
    [true, "198.51.100.7"],
  ])("with trustProxy %s gives %s", async (trustProxy, expected) => {
    const gateway = await startGateway({ trustProxy }, (connection) =>
      connection.send(connection.remoteAddress),
    );
    const connection = await dial(gateway.url, {
      webSocket: { headers: { "x-forwarded-for": "192.0.2.1, 198.51.100.7" } },
    });
    expect((await connection.receive()).data).toBe(expected);
  });

  test.each([
    [2, "::ffff:192.0.2.9", "203.0.113.1, 198.51.100.7:443, 192.0.2.8", "198.51.100.7"],
    [["192.0.2.0/24"], "192.0.2.9", "203.0.113.1, [2001:db8::1]:80, 192.0.2.8", "2001:db8::1"],
    [["192.0.2.0/24"], "203.0.113.5", "192.0.2.8", "203.0.113.5"],
    [true, "192.0.2.9", "<script>", "192.0.2.9"],
    [true, "::ffff:192.0.2.9", undefined, "192.0.2.9"],
  ])("trusting %j, from %s with %j, is %s", (trust, socket, header, expected) => {
    expect(addressResolver(trust)(socket, header)).toBe(expected);
  });
});
