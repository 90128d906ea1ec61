// Health checks and signals.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { renameSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { PATIENT } from "../fleet/shell.js";
import { openSite } from "../fleet/site.js";
import { dial, EPOCH_MS, startGateway } from "../support/fixtures.js";
import { call, exchange, firstChunk, openPlant, portOf, startBackend } from "./support.js";

vi.setConfig({ testTimeout: 90_000 });

const statusOf = async (url, path) => (await fetch(new URL(path, url.replace("ws", "http")))).status;

/** A caller, through a tunnel, of a service that echoes. */
async function startCall(gatewayFlags, tunnelFlags = "") {
  const plant = openPlant();
  const backend = await startBackend((socket) => socket.pipe(socket));
  const gateway = await plant.serve(`--forward ${backend} --forward echo=${backend} ${gatewayFlags}`);
  const tunnel = await plant.tunnel(gateway.urls[0], tunnelFlags);
  const socket = call(tunnel.port);
  socket.write("first");
  await firstChunk(socket);
  return { gateway, tunnel, socket: socket.pause(), url: gateway.urls[0] };
}

test("a gateway is ready while it can let a name in", async () => {
  let [isDown, offset] = [true, 0];
  const revocations = {
    addRevocations() {},
    readRevocations: async () =>
      isDown ? Promise.reject(new Error("down")) : { revocations: [], cursor: "" },
  };
  const now = () => Date.now() + offset;
  const { url } = await startGateway({ revocations, now, path: "/itls", onWarning() {} });
  expect([await statusOf(url, "/healthz"), await statusOf(url, "/readyz")]).toEqual([200, 503]);
  isDown = false;
  await expect.poll(() => statusOf(url, "/readyz?probe"), PATIENT).toBe(200);
  offset = 3 * EPOCH_MS;
  expect([await statusOf(url, "/readyz"), await statusOf(url, "/other")]).toEqual([503, 426]);
});

test("the service is ready while it can read its log", async () => {
  const site = await openSite();
  const { url } = await site.service();
  expect(await statusOf(url, "/readyz")).toBe(200);
  renameSync(site.path, `${site.path}.1`);
  await expect.poll(() => statusOf(url, "/readyz"), PATIENT).toBe(503);
  expect(await statusOf(url, "/healthz")).toBe(200);
});

test("a probe that connects and leaves is no failure, and one that says something is", async () => {
  const [errors, observed] = [[], []];
  const { urls } = await startGateway({
    onError: ({ code }) => errors.push(code),
    observe: ({ type }) => observed.push(type),
  });
  for (const url of urls) {
    await exchange(portOf(url), "");
    const socket = call(portOf(url));
    await once(socket, "connect");
    socket.resetAndDestroy();
  }
  await exchange(portOf(urls[1]), "GET / HTTP/1.1\r\n\r\n");
  await expect.poll(() => errors, PATIENT).toEqual(["not-itls"]);
  expect(observed).toEqual(["refusal"]);
});

test("after SIGTERM a gateway takes nobody new, and lets a stream finish", async () => {
  const { gateway, socket, url } = await startCall("--shutdown-timeout 1m");
  gateway.child.kill("SIGTERM");
  await expect.poll(() => statusOf(url, "/readyz"), PATIENT).toBe(503);
  expect((await (await dial(url)).closed).error.retryable).toBe(true);
  expect(await text(socket.end("last"))).toBe("last");
  expect((await gateway.exited).status).toBe(0);
});

test.each([
  ["gateway", "--shutdown-timeout 1s", ""],
  ["gateway", "--shutdown-timeout 0 --workers 1", "--service echo"],
  ["tunnel", "", "--shutdown-timeout 0"],
])("a stream that outlasts the deadline of a %s is reset: %s %s", async (side, ...flags) => {
  const { socket, [side]: stopped } = await startCall(...flags);
  stopped.child.kill("SIGTERM");
  await expect(text(socket)).rejects.toMatchObject({ code: "ECONNRESET" });
  expect((await stopped.exited).status).toBe(0);
});

test("a second signal ends the process and its workers", async () => {
  const { gateway, url } = await startCall("--shutdown-timeout 1h --workers 1");
  gateway.child.kill("SIGTERM");
  await expect.poll(() => statusOf(url, "/readyz"), PATIENT).toBe(503);
  gateway.child.kill("SIGINT");
  expect((await gateway.exited).status).toBe(130);
});

test("the only worker comes back on its port, and SIGHUP does not end one that is starting", async () => {
  const gateway = await openPlant().serve("--workers 1");
  const pid = execFileSync("ps", ["-A", "-o", "ppid=,pid="], { encoding: "utf8" }).match(
    new RegExp(`^ *${gateway.child.pid} +(\\d+)`, "m"),
  )[1];
  process.kill(Number(pid), "SIGKILL");
  await gateway.printed(/Starting another/, "stderr");
  gateway.child.kill("SIGHUP");
  await expect.poll(() => statusOf(gateway.urls[0], "/readyz").catch(() => 0), PATIENT).toBe(200);
  expect(gateway.output.stderr.match(/Starting another/g)).toHaveLength(1);
});
