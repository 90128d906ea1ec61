// test/webtransport runs it again on a newer Node, which decides in another way what is an upgrade.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { dial, serve, startGateway } from "../support/fixtures.js";
import { createPki } from "../support/pki.js";

const pki = await createPki();
const { cert, key } = await pki.server();
const tls = { ca: pki.ca, servername: "localhost" };
const H2C = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABk" };

describe.each([
  ["HTTP", http, "ws"],
  ["HTTPS", https, "wss"],
])("a lent %s server", (_name, { createServer, request, Agent }, scheme) => {
  async function startSite() {
    const site = createServer({ cert, key }, async (asked, response) =>
      response.end(`${asked.headers.upgrade} ${await text(asked)}`),
    );
    const port = await serve(site);
    const ask = (options, body) => request({ host: "127.0.0.1", port, ...tls, ...options }).end(body);
    const greeting = async (path) =>
      String((await once(new WebSocket(`${scheme}://127.0.0.1:${port}${path}`, tls), "message"))[0]);
    return { site, ask, greeting };
  }

  async function echoOf({ url }) {
    const connection = await dial(url, { webSocket: tls });
    await connection.send("echo");
    const { data } = await connection.receive();
    await connection.close();
    return data;
  }

  test("serves a request that offers h2c, with its body, and then an iTLS upgrade on that socket", async () => {
    const { site, ask } = await startSite();
    const gateway = await startGateway({ httpServer: site });
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    const body = "x".repeat(200_000);
    for (const reused of [false, true]) {
      const asked = ask({ method: "POST", headers: H2C, agent }, body);
      expect(await text((await once(asked, "response"))[0])).toBe(`h2c ${body}`);
      expect(asked.reusedSocket).toBe(reused);
      await new Promise(setImmediate);
    }
    await (await dial(gateway.url, { webSocket: { ...tls, agent } })).confirmed;
  });

  test.each([
    ["before", "/chat"],
    ["before", undefined],
    ["after", "/chat"],
    ["after", undefined],
  ])("shares with a WebSocketServer made %s it, with the path %s", async (order, path) => {
    const { site, greeting } = await startSite();
    const seen = [];
    const addChat = () =>
      new WebSocketServer({ server: site, path }).on("connection", (socket, { url }) => {
        seen.push(url);
        socket.send("chat");
      });
    if (order === "before") addChat();
    const gateway = await startGateway({ httpServer: site, path: "/itls" });
    if (order === "after") addChat();
    expect([await echoOf(gateway), await greeting("/chat")]).toEqual(["echo", "chat"]);
    await gateway.close();
    expect([await greeting("/chat"), seen]).toEqual(["chat", ["/chat", "/chat"]]);
  });

  test("still tunnels CONNECT, and has no listener left once the gateway has closed", async () => {
    const { site, ask } = await startSite();
    site.on("connect", (_request, socket) => socket.end("HTTP/1.1 200 OK\r\n\r\n"));
    const gateway = await startGateway({ httpServer: site });
    const [{ statusCode }] = await once(ask({ method: "CONNECT", path: "plant.example:1" }), "connect");
    await gateway.close();
    expect([statusCode, site.listenerCount("upgrade")]).toEqual([200, 0]);
    expect(await text((await once(ask({ headers: H2C }), "response"))[0])).toBe("h2c ");
    expect(await echoOf(await startGateway({ httpServer: site }))).toBe("echo");
  });
});
