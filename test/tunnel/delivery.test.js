// A gateway accepts nothing that its backend has not taken.
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { joinStream } from "../../ts/cli/tunnel/join-stream.js";
import { Connection } from "../../ts/connection/connection.js";
import { createClient, MemoryStore } from "../../ts/node.js";
import { firstFlight, play } from "../fleet/flights.js";
import { PATIENT } from "../fleet/shell.js";
import { closedPort, dial, failure, sensorKey, storeWithTicket } from "../support/fixtures.js";
import { call, openPlant, startBackend } from "./support.js";

vi.setConfig({ testTimeout: 90_000 });

test("a client's messages wait for a backend that is down, or has restarted", async () => {
  const port = await closedPort();
  const gateway = await openPlant().serve(`--forward ${port}`);
  const client = createClient(gateway.urls[0], {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff: { minMs: 50, maxMs: 200 },
  });
  onTestFinished(() => client.close().catch(() => {}));
  const refusals = () => gateway.output.stderr.match(/Cannot reach/g)?.length ?? 0;
  const sent = Array.from({ length: 200 }, (_, i) => `${i},`);
  let got = "";
  for (const half of [sent.slice(0, 100), sent.slice(100)]) {
    const before = refusals();
    await expect.poll(refusals, PATIENT).toBeGreaterThan(before);
    for (const message of half) client.send(message);
    await expect.poll(refusals, PATIENT).toBeGreaterThan(before + 1);
    const sockets = [];
    const backend = createServer((socket) => sockets.push(socket.on("data", (data) => (got += data))));
    await once(backend.listen(port, "127.0.0.1"), "listening");
    await client.flush();
    await expect.poll(() => got, PATIENT).toContain(half.at(-1));
    backend.close();
    for (const socket of sockets) socket.end();
  }
  expect(got).toBe(sent.join(""));
});

test.each(["--forward raw=PORT", "--mqtt PORT"])(
  "with %s down, a byte stream is never accepted",
  async (flags) => {
    const { urls } = await openPlant().serve(flags.replace("PORT", await closedPort()));
    const connection = await dial(urls[0], { alpn: ["raw", "mqtt"] });
    expect(await failure(connection.confirmed)).toMatchObject({ retryable: true });
  },
);

test("a message that the backend's socket has not taken is not acknowledged", async () => {
  const sockets = [];
  const { urls } = await openPlant().serve(
    `--forward ${await startBackend((socket) => sockets.push(socket))}`,
  );
  const connection = await dial(urls[0], { maxMessageSize: 2 ** 24 });
  await connection.send("small");
  await connection.flush();
  // No system's buffers hold this much for a socket that is not read.
  connection.send(new Uint8Array(2 ** 24));
  await expect.poll(() => sockets[0].readableLength, PATIENT).toBeGreaterThan(5);
  sockets[0].resetAndDestroy();
  expect((await connection.closed).undelivered).toHaveLength(1);
});

test("a handshake that is never finished leaves no socket at the backend", async () => {
  const sockets = [];
  const backend = await startBackend((socket) => sockets.push(socket.resume().on("end", () => socket.end())));
  const { urls } = await openPlant().serve(`--forward ${backend} --tcp-port 0`);
  await play(urls[1], await firstFlight("x", { store: await storeWithTicket(urls[0]) }));
  await expect.poll(() => sockets.map(({ destroyed }) => destroyed), PATIENT).toEqual([true, true]);
});

test("a caller that stops reading while it sends is waited for, as in TCP", async () => {
  const { urls } = await openPlant().serve(
    `--forward ${await startBackend((socket) => socket.pipe(socket))}`,
  );
  const connection = await dial(urls[0], { closeTimeoutMs: 200 });
  const socket = call(await startBackend((accepted) => joinStream(connection, accepted)));
  // More than the windows and the system's buffers hold.
  const size = 2 ** 26;
  socket.write(Buffer.alloc(size));
  await expect.poll(() => Connection.driverOf(connection).channel.isPeerBlocked, PATIENT).toBe(true);
  await setTimeout(1500);
  expect(connection.canSend).toBe(true);
  await once(socket.resume(), "data");
});
