// An echo server, with default options.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { WebSocketServer } from "ws";
import { ItlsCredential, listen } from "../../../dist/node.js";
import { answer, contender, cpuMs, isItls, keys } from "./role.mjs";

let puzzles = 0;

// Node 26 does not count a module's memory as it grows, so the modules are noted as they are made.
const memories = [];
const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...args) => {
  const instance = await instantiate(...args);
  memories.push(instance.exports.memory);
  return instance;
};

function observe({ type }) {
  puzzles += Number(type === "puzzle");
}

async function listenItls(port) {
  const credential = await ItlsCredential.import(keys.gateway);
  const gateway = await listen({ credential, port, observe }, async (connection) => {
    for await (const { data } of connection) await connection.send(data);
  });
  return gateway.url;
}

async function listenWebSocket(port) {
  const isTls = contender === "tls";
  const server = isTls ? https.createServer({ ...keys.tlsServer, requestCert: true }) : http.createServer();
  new WebSocketServer({ server }).on("connection", (socket) => {
    socket.on("message", (data) => socket.send(data)).on("error", () => {});
  });
  // The backlog is the gateway's.
  await once(server.listen({ port, host: "127.0.0.1", backlog: 4096 }), "listening");
  return `${isTls ? "wss" : "ws"}://127.0.0.1:${server.address().port}`;
}

answer({
  listen: (port = 0) => (isItls ? listenItls(port) : listenWebSocket(port)),
  puzzles: () => puzzles,
  cpu: () => ({ all: cpuMs(), main: cpuMs(process.threadCpuUsage()) }),
  memory() {
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return memories.reduce((sum, { buffer }) => sum + buffer.byteLength, heapUsed + arrayBuffers);
  },
});
