// itls serve, connect and enrol, as processes.
import { execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FleetLog } from "../../ts/fleet/index.js";
import { Authority, createClient, MemoryStore } from "../../ts/node.js";
import { startMosquitto } from "../mqtt/mosquitto.js";
import { connectClient } from "../mqtt/support.js";
import {
  authority,
  closedPort,
  dial,
  gatewayKey,
  sensorKey,
  serve,
  startGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { firstFlight, play } from "./flights.js";
import { startPlant } from "./plant.js";
import { startRedis } from "./servers.js";
import { openShell, PATIENT } from "./shell.js";

vi.setConfig({ testTimeout: 90_000 });

const SERVE = "itls serve --credential gateway.json --port 0 --tcp-port 0 --json";
const connectTo = (url, more = "") => `itls connect ${url} --credential sensor.json --peer gateway ${more}`;

function shellWithKeys() {
  const shell = openShell();
  const write = (name, text) => writeFileSync(join(shell.folder, name), text);
  write("gateway.json", gatewayKey.export());
  write("sensor.json", sensorKey.export());
  return { ...shell, write };
}

async function metric({ metrics }, series) {
  const line = (await (await fetch(metrics)).text())
    .split("\n")
    .find((each) => each.startsWith(`itls_${series} `));
  return Number(line?.split(" ").at(-1) ?? 0);
}

/** A TCP service that echoes, and notes how each connection ended. */
async function startSink() {
  const sink = { ends: [] };
  const server = createServer((socket) => {
    socket
      .on("end", () => sink.ends.push("end"))
      .on("error", ({ code }) => sink.ends.push(code))
      .pipe(socket);
  });
  return Object.assign(sink, { port: await serve(server) });
}

test("connect prints a summary, passes bytes whole, and is 0-RTT the second time", async () => {
  const shell = shellWithKeys();
  const gateway = await shell.start(SERVE);
  await shell.run("head -c 3000000 /dev/urandom > sent");
  const first = await shell.run(`${connectTo(gateway.urls[0], "--tickets t")} < sent | cmp - sent`);
  expect(first).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/Peer +"gateway" of "plant.example"\nHandshake +full, sck/),
  });
  const second = await shell.run(
    `${connectTo(gateway.urls[1], "--tickets t --early-data 21.5 --json")} < /dev/null`,
  );
  expect([second.status, second.stdout]).toEqual([0, "21.5"]);
  expect(JSON.parse(second.stderr)).toMatchObject({
    mode: "ticket",
    earlyData: "accepted",
    peer: { name: "gateway" },
  });

  const waiting = shell.launch(connectTo(gateway.urls[0]));
  await expect.poll(() => waiting.output.stderr, PATIENT).toContain("Handshake");
  gateway.child.kill("SIGTERM");
  expect([(await gateway.exited).status, (await waiting.exited).status]).toEqual([0, 0]);
});

test("forwarding carries a half close, and a revocation resets the service's socket", async () => {
  const [shell, sink] = [shellWithKeys(), await startSink()];
  const log = new FleetLog(join(shell.folder, "plant.log"));
  await log.append([]);
  const { urls } = await shell.start(`${SERVE} --forward ${sink.port} --revocations plant.log`);
  expect(await shell.run(`printf abc | ${connectTo(urls[0])}`)).toMatchObject({ status: 0, stdout: "abc" });

  const connection = await dial(urls[0]);
  await connection.send("d");
  await connection.receive();
  await log.addRevocations([{ domain: "plant.example", name: "sensor-17" }]);
  expect((await connection.closed).error.code).toBe("revoked");
  await expect.poll(() => sink.ends, PATIENT).toEqual(["end", "ECONNRESET"]);
});

test("a service that is down fails the connection, and is named in the gateway's log", async () => {
  const shell = shellWithKeys();
  const gateway = await shell.start(`${SERVE} --forward ${await closedPort()}`);
  expect((await (await dial(gateway.urls[0])).closed).error.code).toBe("peer-error");
  await expect.poll(() => gateway.output.stderr, PATIENT).toContain('"sensor-17" at 127.0.0.1: Cannot reach');
});

test("a client on datagrams is not forwarded, and the gateway goes on", async () => {
  const gateway = await shellWithKeys().start(`${SERVE} --udp-port 0 --forward ${await closedPort()}`);
  expect((await (await dial(gateway.urls[2])).closed).error.code).toBe("access-denied");
  await expect.poll(() => gateway.output.stderr, PATIENT).toContain("no byte stream");
  expect((await (await dial(gateway.urls[0])).closed).error.code).toBe("peer-error");
  gateway.child.kill("SIGTERM");
  expect((await gateway.exited).status).toBe(0);
});

test("connect on UDP sends its input in pieces that fit a datagram", async () => {
  const shell = shellWithKeys();
  const { urls } = await shell.start(`${SERVE} --udp-port 0`);
  const text = "0123456789".repeat(300);
  expect(await shell.run(`printf ${text} | ${connectTo(urls[2])}`)).toMatchObject({
    status: 0,
    stdout: text,
  });
});

test("--mqtt reaches a broker under the verified name", async () => {
  const broker = await startMosquitto();
  const { urls } = await shellWithKeys().start(`${SERVE} --mqtt ${broker.address.port}`);
  const observer = await broker.observe();
  await (await connectClient(urls[0])).publishAsync("devices/sensor-17@plant.example/t", "21.5", { qos: 1 });
  await expect.poll(() => observer.seen, PATIENT).toEqual([["devices/sensor-17@plant.example/t", "21.5"]]);
});

test("a changed credential file is taken up, and a damaged one is not", async () => {
  const shell = shellWithKeys();
  const gateway = await shell.start(SERVE);
  const [url] = gateway.urls;
  const live = await dial(url);
  shell.write("gateway.json", "{");
  await expect.poll(() => gateway.output.stderr, PATIENT).toContain("old keys stay in use");
  await (await dial(url)).confirmed;
  shell.write("gateway.json", (await authority.issue("gateway-2", { role: "server" })).export());
  await expect.poll(() => gateway.output.stderr, PATIENT).toContain("Reloaded");
  expect((await dial(url, { peer: "gateway-2" })).peer.name).toBe("gateway-2");
  await live.send("x");
  expect((await live.receive()).data).toBe("x");
});

test("a gateway whose key has ended renews it before it starts", async () => {
  const [plant, shell] = [await startPlant(), shellWithKeys()];
  await plant.advance(-90 * 86_400_000);
  const old = await plant.enrol("gateway", { role: "both" });
  shell.write("gateway.json", old.export());
  await plant.advance(90 * 86_400_000);
  expect(await shell.run(SERVE)).toMatchObject({ status: 1, stderr: expect.stringContaining("ended at") });
  const { urls } = await shell.start(`${SERVE} --renew ${plant.url}`);
  await (await dial(urls[0], { credential: await plant.enrol("sensor-17") })).confirmed;
  expect(statSync(join(shell.folder, "gateway.json")).mode & 0o777).toBe(0o600);
});

test("enrol overwrites nothing, and leaves the token good when it cannot write", async () => {
  const [plant, shell] = [await startPlant(), shellWithKeys()];
  shell.env.ITLS_TOKEN = await plant.token("sensor-18");
  const enrol = (out) => shell.run(`itls enrol ${plant.url} --out ${out} --json`);
  expect(await enrol("sensor.json")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("already exists"),
  });
  expect(await enrol("no/such.json")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no such"),
  });
  expect(JSON.parse((await enrol("new.json")).stdout)).toMatchObject({
    status: "enrolled",
    name: "sensor-18",
  });
  expect(readFileSync(join(shell.folder, "sensor.json"), "utf8")).toBe(sensorKey.export());
});

test("connect does not accept an authority that its list has only as a predecessor", async () => {
  const [shell, office] = [shellWithKeys(), await Authority.create({ domain: "office.example" })];
  const { url } = await startGateway({ trust: [office.params] });
  const succession = { authority: (await authority.rotate()).params, successorOf: authority.params };
  shell.write("sensor.json", (await office.issue("ann", { validFor: "90d" })).export());
  const statusWith = async (list) => {
    shell.write("plant.json", JSON.stringify(list));
    return (await shell.run(`${connectTo(url, "--peer-authority plant.json")} < /dev/null`)).status;
  };
  expect([await statusWith([authority.params, succession]), await statusWith([succession])]).toEqual([0, 1]);
});

describe("with workers", () => {
  const workersOf = ({ child }) =>
    execFileSync("ps", ["-A", "-o", "ppid=,pid="], { encoding: "utf8" })
      .split("\n")
      .map((line) => line.trim().split(/\s+/).map(Number))
      .filter(([parent]) => parent === child.pid)
      .map(([, pid]) => pid);

  test("a ticket is accepted once by whichever gets it, a dead one is replaced, and metrics are summed", async () => {
    const gateway = await shellWithKeys().start(`${SERVE} --workers 2 --metrics 0`);
    const [url, tcp] = gateway.urls;
    for (let round = 0; round < 3; round++) {
      const flight = await firstFlight("x", { store: await storeWithTicket(url) });
      await Promise.all([1, 2, 3, 4, 5].map(() => play(tcp, flight)));
    }
    await expect.poll(() => metric(gateway, 'handshakes_total{mode="ticket"}'), PATIENT).toBe(3);
    expect(await metric(gateway, 'handshake_duration_seconds_count{mode="full"}')).toBe(3);
    await expect
      .poll(() => metric(gateway, 'handshake_failures_total{code="connection-lost"}'), PATIENT)
      .toBe(12);

    const store = await storeWithTicket(url);
    const open = [await dial(url), await dial(url)];
    await expect.poll(() => metric(gateway, "connections"), PATIENT).toBe(2);
    const [first, second] = workersOf(gateway);
    process.kill(first, "SIGKILL");
    await expect
      .poll(() => workersOf(gateway), PATIENT)
      .toEqual(expect.toSatisfy((pids) => pids.length === 2 && !pids.includes(first)));
    expect(await metric(gateway, "connections")).toBe(open.filter(({ canSend }) => canSend).length);
    expect((await dial(url, { store, earlyData: { data: "x" } })).handshake.mode).toBe("ticket");

    gateway.child.kill("SIGTERM");
    expect((await gateway.exited).status).toBe(0);
    expect(() => process.kill(second, 0)).toThrow();
  });

  test("a worker's failure to start is the command's, said once", async () => {
    const { port } = await startSink();
    const { status, stderr } = await shellWithKeys().run(
      `itls serve --credential gateway.json --workers 2 --port ${port}`,
    );
    expect([status, stderr.match(/Cannot listen/g)]).toEqual([1, ["Cannot listen"]]);
  });
});

test("killing a gateway and Redis in mid-traffic gets no first flight accepted twice, and clients recover", async () => {
  const [shell, redis] = [shellWithKeys(), await startRedis()];
  const start = (ports = "--port 0 --tcp-port 0") =>
    shell.start(`itls serve --credential gateway.json --json ${ports} --store ${redis.url}`);
  const gateways = await Promise.all([start(), start()]);
  const [ws, tcp] = gateways[0].urls.map((url) => new URL(url).port);
  const client = createClient(gateways[0].urls[0], {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff: { minMs: 50, maxMs: 200 },
  });
  onTestFinished(() => client.close().catch(() => {}));

  // Each round catches one new flight, and plays it and the three before it to both gateways at once.
  const flights = [];
  const accepted = [];
  const playAll = (some) =>
    Promise.all(
      some.flatMap((flight) =>
        gateways.map(async ({ urls }) => (await play(urls[1], flight)) && accepted.push(flight)),
      ),
    );
  let isOver = false;
  const traffic = (async () => {
    while (!isOver) {
      const store = await storeWithTicket(gateways[1].urls[0]).catch(() => new MemoryStore());
      flights.push(await firstFlight("x", { store }));
      await playAll(flights.slice(-4));
    }
  })();
  onTestFinished(() => {
    isOver = true;
  });
  const flowing = () => {
    const before = accepted.length;
    return expect.poll(() => accepted.length, PATIENT).toBeGreaterThan(before + 2);
  };

  await flowing();
  await redis.command("SAVE");
  gateways[0].child.kill("SIGKILL");
  await gateways[0].exited;
  await start(`--port ${ws} --tcp-port ${tcp}`);
  await flowing();
  await redis.kill();
  await redis.start();
  await flowing();
  isOver = true;
  await traffic;
  await playAll(flights);
  expect(new Set(accepted).size).toBe(accepted.length);
  await client.send("back");
  expect((await client.receive()).text()).toBe("back");
  await client.close();
});

test.each([
  ["--forward nowhere", 2, "HOST:PORT"],
  ["--mqtt 1883 --forward 80", 2, "cannot be used with"],
  ["--revocations missing.log", 1, "missing.log"],
  ["--store 127.0.0.1", 2, "redis://"],
  ["--trust sensor.json", 2, "DOMAIN="],
  ["--trust office.example=sensor.json", 1, 'is of "plant.example"'],
  ["--renew ws://127.0.0.1:1", 1, '"both"'],
])("serve %s names the cause", async (flags, status, words) => {
  expect(await shellWithKeys().run(`${SERVE} ${flags}`)).toMatchObject({
    status,
    stdout: "",
    stderr: expect.stringContaining(words),
  });
});
