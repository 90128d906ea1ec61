// An echo server, in a process of its own so that it shares no cache with its clients.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { WebSocketServer } from "ws";
import { ItlsCredential, listen } from "../../../dist/node.js";
import { answer, cpuMs, keys } from "./part.mjs";

async function serveWebSocket(scheme, server) {
  new WebSocketServer({ server }).on("connection", (socket) => {
    socket.on("message", (data) => socket.send(data)).on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

answer({
  // One client at full speed would be given puzzles.
  async itls() {
    const credential = await ItlsCredential.import(keys.gateway);
    const gateway = await listen({ credential, port: 0, puzzles: false }, async (connection) => {
      for await (const { data } of connection) await connection.send(data);
    });
    return gateway.url;
  },
  tls: () => serveWebSocket("wss", https.createServer({ ...keys.tlsServer, requestCert: true })),
  plain: () => serveWebSocket("ws", http.createServer()),
  cpu: cpuMs,
  // `external` has the module's memory.
  memory() {
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  },
});
