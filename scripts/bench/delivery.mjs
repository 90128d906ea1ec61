// What acknowledgements cost: throughput on a long path beside `ws`, which has none, and an echo's CPU beside an
// earlier build of itls, if ITLS_BASELINE names its folder.
import { once } from "node:events";
import { connect as connectTcp, createServer } from "node:net";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { WebSocket, WebSocketServer } from "ws";
import * as itls from "../../dist/node.js";
import { printTable, takeTurns } from "./report.mjs";

const MIB = 2 ** 20;
const ROUND_TRIP_MS = 200;
const BYTES_PER_MS = 100e6 / 8 / 1000;

/** Passes on what `from` sends, as a link of 100 Mbit/s with half the round trip's delay would. */
function delay(from, to) {
  let [freeAt, last] = [0, Promise.resolve()];
  from.on("data", (chunk) => {
    freeAt = Math.max(freeAt, performance.now()) + chunk.length / BYTES_PER_MS;
    const arrival = sleep(freeAt + ROUND_TRIP_MS / 2 - performance.now());
    last = Promise.all([last, arrival]).then(() => to.write(chunk));
  });
  from.on("error", () => {}).on("close", () => last.then(() => to.end()));
}

async function startPath(port) {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connectTcp({ host: "127.0.0.1", port, noDelay: true });
    delay(near, far);
    delay(far, near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `ws://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

/** With `answer`, the gateway replies to each message. */
async function startItls({ Authority, listen }, answer) {
  const authority = await Authority.create({ domain: "plant.example" });
  const credential = await authority.issue("gateway", { role: "server" });
  const gateway = await listen({ credential, port: 0 }, async (connection) => {
    for await (const { data } of connection) if (answer) await connection.send(data);
  });
  return { gateway, options: { credential: await authority.issue("sensor-17"), peer: "gateway" } };
}

async function uploadOverItls(message, count) {
  const { gateway, options } = await startItls(itls, false);
  const path = await startPath(Number(new URL(gateway.url).port));
  const client = itls.createClient(path.url, options);
  await client.send("warm");
  await client.flush();
  const start = performance.now();
  for (let sent = 0; sent < count; sent++) await client.send(message);
  await client.flush();
  const ms = performance.now() - start;
  await client.close();
  await gateway.close();
  path.close();
  return { ms };
}

/** The server says when it has had the last message, which stands for a flush. */
async function uploadOverWs(message, count) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  let received = 0;
  server.on("connection", (socket) => socket.on("message", () => ++received === count && socket.send("all")));
  await once(server, "listening");
  const path = await startPath(server.address().port);
  const socket = new WebSocket(path.url);
  await once(socket, "open");
  const start = performance.now();
  for (let sent = 0; sent < count; sent++) await new Promise((resolve) => socket.send(message, resolve));
  await once(socket, "message");
  const ms = performance.now() - start;
  socket.close();
  server.close();
  path.close();
  return { ms };
}

async function throughput(size, count) {
  const message = new Uint8Array(size);
  const contenders = { ours: () => uploadOverItls(message, count), ws: () => uploadOverWs(message, count) };
  const { ours, ws } = await takeTurns(contenders, { rounds: 3 });
  return {
    "message, bytes": size,
    "messages a second": Math.round((1000 * count) / ours.ms),
    "Mbit/s": ((8 * size * count) / ours.ms / 1000).toFixed(1),
    "of the rate of unencrypted ws": (ws.ms / ours.ms).toFixed(2),
  };
}

async function echoer(library, size, count) {
  const { gateway, options } = await startItls(library, true);
  const connection = await library.connect(gateway.url, options);
  const message = new Uint8Array(size);
  async function measure() {
    const before = process.cpuUsage();
    for (let sent = 0; sent < count; sent++) {
      await connection.send(message);
      await connection.receive();
    }
    const { user, system } = process.cpuUsage(before);
    return { us: (user + system) / count };
  }
  return { measure, close: () => connection.close().then(() => gateway.close()) };
}

async function echo(baseline, size, count) {
  const [ours, theirs] = [await echoer(itls, size, count), await echoer(baseline, size, count)];
  const cpu = await takeTurns({ ours: ours.measure, theirs: theirs.measure }, { rounds: 41, warmUp: 10 });
  await Promise.all([ours.close(), theirs.close()]);
  return {
    "echo, bytes": size,
    "CPU of both ends, µs": cpu.ours.us.toFixed(1),
    "of the baseline's": (cpu.ours.us / cpu.theirs.us).toFixed(2),
  };
}

export async function run() {
  const folder = process.env.ITLS_BASELINE;
  if (folder !== undefined) {
    const baseline = await import(pathToFileURL(resolve(folder, "dist/node.js")));
    printTable([await echo(baseline, 64, 1000), await echo(baseline, MIB, 8)]);
    console.log();
  }
  printTable([await throughput(64, 60_000), await throughput(1024, 30_000), await throughput(MIB, 32)]);
}
