// itls tunnel, and the services of itls serve.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { servicesOf } from "../../ts/cli/serve/services.js";
import { ItlsCredential } from "../../ts/node.js";
import { failure, itls } from "../cli/operator.js";
import { startPlant } from "../fleet/plant.js";
import { PATIENT } from "../fleet/shell.js";
import { closedPort, DAY_MS, dial, startGateway } from "../support/fixtures.js";
import { call, exchange, firstChunk, openPlant, startBackend } from "./support.js";

vi.setConfig({ testTimeout: 90_000 });

/** It answers only when the caller has ended its half. */
const startAnswering = (label) =>
  startBackend(async (socket) => {
    const chunks = [];
    socket
      .on("data", (chunk) => chunks.push(chunk))
      .on("end", () => socket.end(`${label} ${chunks.join("")}`));
  });

async function openUdp() {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  onTestFinished(() => socket.close());
  await once(socket, "listening");
  return socket;
}

test("each service is reached by its name, by those who are allowed", async () => {
  const plant = openPlant();
  const [web, ssh] = [await startAnswering("web"), await startAnswering("ssh")];
  const gateway = await plant.serve(
    `--forward ${web} --forward ssh=${ssh} --allow 'sensor-*' --allow 'ssh=admin-*'`,
  );
  const [url] = gateway.urls;
  const tunnels = await Promise.all([
    plant.tunnel(url),
    plant.tunnel(url, "--service ssh", "admin"),
    plant.tunnel(url, "--service ssh"),
    plant.tunnel(url, "--service shh", "admin"),
  ]);
  const answers = await Promise.all(tunnels.map(({ port }) => exchange(port, "hello")));
  expect(answers).toEqual(["web hello", "ssh hello", "ECONNRESET", "ECONNRESET"]);
  await expect.poll(() => tunnels[2].output.stderr, PATIENT).toContain("does not let this name reach");
  await expect.poll(() => tunnels[3].output.stderr, PATIENT).toContain("no TCP service named shh");
  await expect
    .poll(() => gateway.output.stderr, PATIENT)
    .toMatch(/"sensor-17".*No --allow lets this name reach ssh/);
});

test("nothing goes to a gateway that has no named service, and a plain gateway is reached without a name", async () => {
  const plant = openPlant();
  const { url } = await startGateway();
  const [named, plain] = await Promise.all([plant.tunnel(url, "--service ssh"), plant.tunnel(url)]);
  expect([await exchange(named.port, "x"), await exchange(plain.port, "x")]).toEqual(["ECONNRESET", "x"]);
});

test("a reset at either end is a reset at the other", async () => {
  const [plant, ends] = [openPlant(), []];
  const backend = await startBackend((socket) => {
    socket.on("data", (data) => (`${data}` === "fail" ? socket.resetAndDestroy() : socket.write("ok")));
    socket.on("end", () => ends.push("end")).on("error", ({ code }) => ends.push(code));
  });
  const { port } = await plant.tunnel((await plant.serve(`--forward ${backend}`)).urls[0]);
  const [failing, leaving] = [call(port), call(port)];
  failing.write("fail");
  await expect(text(failing)).rejects.toMatchObject({ code: "ECONNRESET" });
  leaving.write("hello");
  await firstChunk(leaving);
  leaving.resetAndDestroy();
  await expect.poll(() => ends, PATIENT).toEqual(["ECONNRESET"]);
});

test.each([
  ["tcp", 1],
  ["udp", 2],
])("datagrams keep their bounds and their senders over %s", async (_, index) => {
  const [plant, backend, headers] = [openPlant(), await openUdp(), []];
  backend.on("message", (datagram, { port, address }) => {
    const end = 16 + datagram.readUInt16BE(14);
    headers.push(datagram.subarray(0, end));
    backend.send(datagram.subarray(end), port, address);
  });
  const flags = `--forward udp://${backend.address().port} --proxy-protocol --tcp-port 0 --udp-port 0`;
  const tunnel = await plant.tunnel((await plant.serve(flags)).urls[index], "--listen udp://0");
  for (const fill of ["a", "b"]) {
    const [socket, got] = [await openUdp(), []];
    const sent = [1, 0, 1152, 300].map((size) => fill.repeat(size));
    const carried = index === 1 ? sent : sent.filter(Boolean);
    socket.on("message", (datagram) => got.push(`${datagram}`));
    for (const datagram of sent) socket.send(datagram, tunnel.port, "127.0.0.1");
    await expect.poll(() => got, PATIENT).toEqual(carried);
  }
  expect(headers[0].toString("hex", 0, 14)).toBe("0d0a0d0a000d0a515549540a2112");
  expect(headers[0].toString("latin1")).toMatch(/\xe0\0\tsensor-17\xe1\0\rplant.example\xe2\0.0$/s);

  const [socket, got] = [await openUdp(), []];
  socket
    .on("message", (datagram) => got.push(datagram.length))
    .send(Buffer.alloc(8000), tunnel.port, "127.0.0.1");
  await expect
    .poll(() => `${got}${tunnel.output.stderr}`, PATIENT)
    .toMatch(index === 1 ? /^8000$/ : /8000 bytes was dropped/);
});

test("a tunnel renews a credential that has ended, and saves it", async () => {
  const [fleet, plant] = [await startPlant(), openPlant()];
  await fleet.advance(-90 * DAY_MS);
  plant.write("sensor.json", (await fleet.enrol("sensor-17", { validFor: "30d" })).export());
  await fleet.advance(90 * DAY_MS);
  const { url } = await startGateway({ credential: await fleet.enrol("gateway", { role: "server" }) });
  expect(
    await plant.run(`itls tunnel ${url} --credential sensor.json --peer gateway --listen 0`),
  ).toMatchObject(failure(1, /ended at/));
  expect(await exchange((await plant.tunnel(url, `--renew ${fleet.url}`)).port, "x")).toBe("x");
  const saved = await ItlsCredential.import(readFileSync(join(plant.folder, "sensor.json")));
  expect(saved.expiresAt.getTime()).toBeGreaterThan(Date.now());
});

test("with --resumption, a tunnel's later connections are resumed", async () => {
  const plant = openPlant();
  const gateway = await plant.serve("--verbose");
  const { port } = await plant.tunnel(gateway.urls[0], "--resumption");
  await expect
    .poll(() => exchange(port, "x").then(() => gateway.output.stderr), PATIENT)
    .toContain("resumed");
});

test("a handshake that takes too long names the flag that waits longer", async () => {
  const url = `tcp://127.0.0.1:${await startBackend(() => {})}`;
  expect(
    await openPlant().run(
      `itls connect ${url} --credential sensor.json --peer gateway --handshake-timeout 1s`,
    ),
  ).toMatchObject(failure(1, /within 1000 ms.*raise --handshake-timeout/));
});

test("enrol and renew say so when they are given a gateway's URL", async () => {
  const [plant, fleet, { url }] = [openPlant(), await startPlant(), await startGateway()];
  plant.env.ITLS_TOKEN = await fleet.token("sensor-18");
  for (const line of [`itls enrol ${url} --out new.json`, `itls renew ${url} --credential sensor.json`]) {
    expect(await plant.run(line)).toMatchObject(failure(1, /authority service's, and not a gateway's/));
  }
  expect(await plant.run("itls serve --credential sensor.json --port 0")).toMatchObject({
    stderr: expect.stringContaining("Issue one with --role server."),
  });
});

test("a client that names no service is refused when all have names", async () => {
  const { urls } = await openPlant().serve(`--forward web=${await closedPort()}`);
  expect((await (await dial(urls[0])).closed).error.code).toBe("access-denied");
});

test.each([
  ["sensor-*", "sensor-17", "plant.example", true],
  ["sensor-*", "sensor-17", "office.example", false],
  ["sensor-*", "a-sensor-17", "plant.example", false],
  ["sensor.17", "sensor-17", "plant.example", false],
  ["*-1*7", "sensor-17", "plant.example", true],
  ["ab*ba", "aba", "plant.example", false],
  ["*@office.example", "ann", "office.example", true],
  ["*@office.example", "ann@office.example", "plant.example", false],
  ["ann@*", "ann@x", "office.example", false],
  ["jo@home@plant.example", "jo@home", "plant.example", true],
])("--allow %s for %s of %s is %s", (pattern, name, domain, isAllowed) => {
  const [service] = servicesOf({ allow: [pattern], trust: ["office.example=office.json"] }, "plant.example");
  expect(service.allows({ name, domain })).toBe(isAllowed);
});

test.each([
  [{ allow: ["shh=ann"] }, 'No --forward is named "shh"'],
  [{ allow: ["jo@home"] }, 'write "jo@home@plant.example"'],
  [{ allow: [""] }, "has no name"],
  [{ proxyProtocol: ["*"] }, "needs --forward"],
])("%j is refused", (flags, words) => {
  expect(() => servicesOf(flags, "plant.example")).toThrow(words);
});

test.each([
  ["serve --forward 80 --forward 81", /Only one service can be unnamed/],
  ["serve --forward a=80 --forward a=udp://81", /already a service named a/],
  ["serve --forward a/b=80", /service's name/],
  ["tunnel udp://127.0.0.1:1 --peer gateway --listen 0", /cannot carry TCP/],
  ["tunnel localhost:4433 --peer gateway --listen 0", /not a gateway's URL/],
])("%s names the cause", async (line, words) => {
  expect(await itls([...line.split(" "), "--credential", "none.json"])).toMatchObject(failure(2, words));
});
