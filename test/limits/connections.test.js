import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { Endpoint, MemoryStore } from "../../ts/node.js";
import { openShell } from "../fleet/shell.js";
import { authority, dial, gatewayKey, sensorKey, serve, startGateway } from "../support/fixtures.js";
import { createPki } from "../support/pki.js";
import { PATIENT } from "../support/processes.js";
import { rawSocket } from "./support.js";

const otherKey = await authority.issue("sensor-18");

async function open(url, options) {
  const connection = await dial(url, options);
  await connection.confirmed;
  return connection;
}

/** Connects until the gateway refuses, which must be retryable. Gives the connections. */
async function fill(url, options = {}) {
  const [held, store] = [[], new MemoryStore()];
  while (held.length < 300) {
    try {
      held.push(await open(url, { store, resumption: true, ...options }));
    } catch (error) {
      expect(error).toMatchObject({ code: "peer-error", retryable: true });
      break;
    }
  }
  return held;
}

async function expectServed(connection) {
  await connection.send("hello");
  expect((await connection.receive()).text()).toBe("hello");
}

test("an identity holds 128 connections on all ports together, and others are still served", async () => {
  const onError = vi.fn();
  const gateway = await startGateway({ onError, udp: { port: 0 } });
  const held = await fill(gateway.url);
  expect(held).toHaveLength(128);
  for (const url of gateway.urls) {
    expect(await fill(url)).toHaveLength(0);
    await expectServed(await open(url, { credential: otherKey }));
  }
  expect(onError.mock.calls[0]).toMatchObject([
    { code: "overloaded", retryable: true, message: expect.stringContaining("maxConnectionsPerIdentity") },
    { peer: { name: "sensor-17" } },
  ]);
  await held[0].close();
  await expect.poll(() => gateway.connections.size, PATIENT).toBe(127 + 3);
  expect(await fill(gateway.url)).toHaveLength(1);
});

test("clients that wait for authorize count, and those that it refuses stop counting", async () => {
  const [verdicts, onError] = [[], vi.fn()];
  const authorize = () => new Promise((resolve) => verdicts.push(resolve));
  const { url } = await startGateway({ authorize, onError, maxConnectionsPerIdentity: 1 });
  for (const [index, verdict] of [false, true].entries()) {
    const waiting = await dial(url);
    await expect.poll(() => verdicts.length, PATIENT).toBe(index + 1);
    expect(await fill(url)).toHaveLength(0);
    verdicts[index](verdict);
    expect(
      await waiting.confirmed.then(
        () => true,
        () => false,
      ),
    ).toBe(verdict);
  }
});

test("maxConnections bounds them all, and one identity gets a quarter", async () => {
  const onError = vi.fn();
  const { url } = await startGateway({ maxConnections: 8, onError });
  const counts = [];
  for (const name of ["a", "b", "c", "d", "e"]) {
    counts.push((await fill(url, { credential: await authority.issue(name) })).length);
  }
  expect(counts).toEqual([2, 2, 2, 2, 0]);
  await expect.poll(() => onError.mock.calls[4]?.[0].message, PATIENT).toMatch(/see maxConnections\./);
});

test("each certificate is an identity, and anonymous clients leave room for the others", async () => {
  const pki = await createPki();
  const { cert, key } = await pki.server();
  const certificate = { cert, key, ca: pki.ca, requireClientCertificate: false };
  const { url } = await startGateway({ certificate, maxConnections: 8, maxConnectionsPerIdentity: 1 });
  const counts = [];
  for (const { cert, key } of [{}, await pki.client({ name: "a" }), await pki.client({ name: "b" })]) {
    const fallback = { servername: "localhost", ca: pki.ca, cert, key };
    const held = [];
    // A plain client hears that it is in only from what the server sends.
    const attempt = async () => {
      const connection = await dial(url, { credential: undefined, peer: undefined, fallback });
      await expectServed(connection);
      return held.push(connection) < 10;
    };
    while (await attempt().catch(() => false));
    counts.push(held.length);
  }
  expect(counts).toEqual([6, 1, 1]);
});

/** Of its 128 descriptors, 64 are for clients and 48 of those for connections. */
function serveWithFewDescriptors(flags = "") {
  const shell = openShell();
  writeFileSync(join(shell.folder, "gateway.json"), gatewayKey.export());
  const command = `itls serve --credential gateway.json --port 0 --tcp-port 0 --json ${flags}`;
  return shell.start(`bash --norc -c 'ulimit -n 128; exec ${command}'`);
}

test("with few descriptors, neither a greedy device nor silent sockets lock another device out", async () => {
  const { urls } = await serveWithFewDescriptors();
  const held = await fill(urls[0]);
  expect(held).toHaveLength(12);
  for (const url of urls) {
    for (let count = 0; count < 150; count++) await rawSocket(url);
    await expectServed(await open(url, { credential: otherKey }));
  }
  await expectServed(held[0]);
});

test.each([
  ["echoes", 48],
  ["forwards", 24],
])("a gateway that %s stops at %i connections, says why, and serves those", async (what, most) => {
  const port = await serve(createServer((socket) => socket.pipe(socket)));
  const gateway = await serveWithFewDescriptors(what === "forwards" ? `--forward ${port}` : "");
  const held = [];
  for (const name of ["a", "b", "c", "d", "e"]) {
    held.push(...(await fill(gateway.urls[1], { credential: await authority.issue(name) })));
  }
  expect(held).toHaveLength(most);
  await gateway.printed(/all that its descriptor limit allows/, "stderr");
  await Promise.all(held.map(expectServed));
});

test("handshakes that are never finished give way to a new client, and the gateway says why", async () => {
  const gateway = await serveWithFewDescriptors();
  const hello = Endpoint.client({ credential: sensorKey, peer: "gateway" }).takeOutput();
  for (let count = 0; count < 80; count++) {
    const socket = new WebSocket(gateway.urls[0], "itls.v1").on("error", () => {});
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
    socket.send(hello);
    await once(socket, "message");
  }
  await expectServed(await open(gateway.urls[0], { credential: otherKey }));
  await gateway.printed(/near its descriptor limit/, "stderr");
});
