import { readFileSync } from "node:fs";
import { Authority, connect } from "itls";
import { expect, onTestFinished, test } from "vitest";
import { startMosquitto } from "../mqtt/mosquitto.js";
import { eventually } from "../mqtt/support.js";
import { closedPort, failure, startProxy } from "../support/fixtures.js";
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

  async function send(reading, name = "sensor-17") {
    const connection = await connect(url, { credential: await authority.issue(name), peer: "gateway" });
    onTestFinished(() => connection.abort());
    connection.send(reading);
    return connection.flush();
  }
  const runSensor = (at, reading) => runProgram("examples/mqtt-bridge/sensor.js", keys.sensor, at, reading);
  return { bridge, url, send, runSensor, seen: observer.seen };
}

test("a reading that one run could not deliver is published by the next, before its own", async () => {
  const { bridge, url, runSensor, seen } = await setUp();
  expect(await runSensor(`tcp://127.0.0.1:${await closedPort()}`, "21.5")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^undelivered: /),
  });
  expect(await runSensor(url, "22")).toEqual({
    status: 0,
    stdout: "The broker has the reading.\n",
    stderr: "",
  });
  await eventually(() => seen).toEqual([
    [TOPIC, "21.5"],
    [TOPIC, "22"],
  ]);
  expect(await bridge.stop("SIGINT")).toMatchObject({ status: 0, stderr: "" });
});

test("a reading is acknowledged only after its PUBACK", async () => {
  const puback = holdFirstPuback();
  const { send, seen } = await setUp(puback);
  const acknowledged = [];
  const first = send("21.5").then(() => acknowledged.push("first"));
  await eventually(() => puback.release).toBeDefined();

  // By the time of another sensor's acknowledgement, an early one for the first would have come.
  await send("4", "sensor-#/18");
  expect(acknowledged).toEqual([]);
  puback.release();
  await first;
  await eventually(() => seen).toEqual([
    [TOPIC, "21.5"],
    ["devices/sensor-%23%2F18@plant.example/readings", "4"],
  ]);
});

test("a sensor whose connection is cut before the acknowledgement comes back, and is heard once", async () => {
  const puback = holdFirstPuback();
  const { url, seen, send, runSensor } = await setUp(puback);
  const radio = await startProxy(url);
  const sensor = runSensor(radio.url, "21.5");
  await eventually(() => puback.release).toBeDefined();
  radio.sessions[0].cut();
  puback.release();
  expect((await sensor).status).toBe(0);
  await send("22");
  await eventually(() => seen.map(([, text]) => text)).toEqual(["21.5", "22"]);
});

test("what the broker refuses is not acknowledged", async () => {
  const { send } = await setUp({ acl: "" });
  expect((await failure(send("21.5"))).undelivered).toMatchObject([{ data: "21.5" }]);
});
