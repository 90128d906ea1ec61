import { readFileSync } from "node:fs";
import { Authority, connect } from "itls";
import { expect, onTestFinished, test } from "vitest";
import { RecentReadings } from "../../examples/mqtt-bridge/recent-readings.js";
import { startMosquitto } from "../mqtt/mosquitto.js";
import { eventually } from "../mqtt/support.js";
import { failure, startProxy } from "../support/fixtures.js";
import { runProgram, setUpKeys, startProgram } from "./programs.js";

const TOPIC = "devices/sensor-17@plant.example/readings";
const PUBACK = 0x40;

function holdFirstPuback() {
  const held = {
    relay(chunk, direction, forward) {
      if (direction === "down" && chunk[0] === PUBACK && !held.release) held.release = () => forward(chunk);
      else forward(chunk);
    },
  };
  return held;
}

/** `relay` sits between the bridge and the broker, as in `startProxy`. */
async function setUp({ relay, acl = "user bridge\ntopic write devices/+/readings\n" } = {}) {
  const [keys, broker] = await Promise.all([setUpKeys(), startMosquitto({ acl })]);
  const proxy = await startProxy(`mqtt://127.0.0.1:${broker.address.port}`, relay);
  const bridge = startProgram("examples/mqtt-bridge/bridge.js", keys.gateway, proxy.url, "0");
  const [url] = await bridge.printed(/tcp:\S+/);
  const authority = await Authority.import(readFileSync(keys.authority));
  const observer = await broker.observe();

  async function send(message, name = "sensor-17") {
    const credential = await authority.issue(name);
    const earlyData = { data: JSON.stringify(message), idempotent: true };
    const connection = await connect(url, { credential, peer: "gateway", earlyData });
    onTestFinished(() => connection.abort());
    return connection;
  }
  const deliver = async (...args) => (await (await send(...args)).receive()).data;
  return { keys, bridge, url, send, deliver, seen: observer.seen };
}

test("a sensor's readings are published, from the second in its first flight", async () => {
  const { keys, bridge, url, seen } = await setUp();
  for (const mode of ["full", "ticket"]) {
    expect(await runProgram("examples/mqtt-bridge/sensor.js", keys.sensor, url, `by ${mode}`)).toEqual({
      status: 0,
      stdout: `The broker has the reading (mode ${mode})\n`,
      stderr: "",
    });
  }
  await eventually(() => seen).toEqual([
    [TOPIC, "by full"],
    [TOPIC, "by ticket"],
  ]);
  expect(await bridge.stop("SIGINT")).toMatchObject({ status: 0, stderr: "" });
});

test("a reading is acknowledged after its PUBACK, and its repeats are dropped, in flight and later", async () => {
  const puback = holdFirstPuback();
  const { bridge, send, deliver, seen } = await setUp(puback);
  const reading = { id: "r1", reading: "21.5" };
  const acknowledged = [];
  const note = (connection) => connection.receive().then(({ data }) => acknowledged.push(data));
  const first = note(await send(reading));
  await eventually(() => puback.release).toBeDefined();
  const repeat = note(await send(reading));
  await bridge.printed(/repeated r1/);

  // The same id from another sensor is no repeat. By its answer, an early one to the others would have come.
  expect(await deliver({ id: "r1", reading: "4" }, "sensor-#/18")).toBe("r1");
  expect(acknowledged).toEqual([]);
  puback.release();
  await Promise.all([first, repeat]);
  expect([...acknowledged, await deliver(reading)]).toEqual(["r1", "r1", "r1"]);

  await deliver({ id: "r2", reading: "22" });
  await eventually(() => seen).toEqual([
    [TOPIC, "21.5"],
    ["devices/sensor-%23%2F18@plant.example/readings", "4"],
    [TOPIC, "22"],
  ]);
});

test("a sensor whose connection is cut before the acknowledgement tries again, and is heard once", async () => {
  const puback = holdFirstPuback();
  const { keys, bridge, url, seen, deliver } = await setUp(puback);
  const radio = await startProxy(url);
  const sensor = runProgram("examples/mqtt-bridge/sensor.js", keys.sensor, radio.url, "21.5");
  await eventually(() => puback.release).toBeDefined();
  radio.sessions[0].cut();
  await bridge.printed(/repeated/);
  puback.release();
  expect((await sensor).status).toBe(0);
  await deliver({ id: "last", reading: "22" });
  await eventually(() => seen.map(([, text]) => text)).toEqual(["21.5", "22"]);
});

test("what the broker refuses, and what is not a reading, is not acknowledged", async () => {
  const { send } = await setUp({ acl: "" });
  for (const [message, closing] of [
    [
      { id: "r1", reading: "21.5" },
      { code: 4001, reason: expect.stringContaining("Not authorized") },
    ],
    [{ id: 1, reading: "21.5" }, { code: 4000 }],
    [null, { code: 4000 }],
  ]) {
    const connection = await send(message);
    expect((await failure(connection.receive())).code).toBe("closed");
    expect(await connection.closed).toMatchObject(closing);
  }
});

test("the record forgets a failure and its oldest reading, and bounds those in flight", async () => {
  const recent = new RecentReadings();
  const failing = [1, 2].map(() => failure(recent.once("a", () => Promise.reject(new Error("refused")))));
  expect(await failing[0]).toBe(await failing[1]);
  expect(recent.has("a")).toBe(false);

  for (let id = 0; id <= 64; id++) await recent.once(id, async () => {});
  expect([recent.has(0), recent.has(1), recent.has(64)]).toEqual([false, true, true]);
  for (let id = 100; id < 164; id++) recent.once(id, () => new Promise(() => {}));
  await expect(recent.once("more", async () => {})).rejects.toThrow("Too many");
});
