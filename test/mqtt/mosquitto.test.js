// MQTT.js in Node, through the gateway, to a real Mosquitto.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { mosquitto } from "../../scripts/toolchain/servers.mjs";
import { mqttTransport, mqttUsername } from "../../ts/mqtt/client.js";
import { Authority, connect, ItlsError } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import { authority, dial, EPOCH_MS, failure, sensorKey, startProxy } from "../support/fixtures.js";
import { createPki } from "../support/pki.js";
import { startMosquitto } from "./mosquitto.js";
import {
  connectClient,
  connectPacket,
  encode,
  eventually,
  next,
  SENSOR,
  startClient,
  startMqttGateway,
} from "./support.js";

const OWN = `devices/${SENSOR}/t`;
const issue = (name) => authority.issue(name, { validFor: "1d" });

async function setUp(handlerOptions, gatewayOptions) {
  const broker = await startMosquitto();
  const gateway = await startMqttGateway(broker, handlerOptions, gatewayOptions);
  return { broker, gateway, observer: await broker.observe() };
}

describe.for([4, 5])("with protocol version %i", (protocolVersion) => {
  test("a client publishes and subscribes under its verified name only, whatever it claims", async () => {
    const { gateway, observer } = await setUp();
    for (const url of gateway.urls) {
      const client = await connectClient(url, { protocolVersion, clientId: "a/+", username: "observer" });
      const heard = [];
      client.on("message", (topic) => heard.push(topic));
      await client.subscribeAsync("#");
      const [other, byId] = ["devices/sensor-18@plant.example/t", `clients/${SENSOR}:a%2F%2B/t`];
      await client.publishAsync(other, "forged", { qos: 1 }).catch(() => {});
      await observer.publishAsync(other, "private", { qos: 1 });
      await client.publishAsync(byId, "°", { qos: 1 });
      await client.publishAsync(OWN, "21.5", { qos: 2 });

      await eventually(() => heard).toEqual([byId, OWN]);
      await eventually(() => observer.seen.length).toBe(3);
      expect(observer.seen.splice(0)).toEqual([
        [other, "private"],
        [byId, "°"],
        [OWN, "21.5"],
      ]);
      await client.endAsync();
    }
    expect(gateway.errors).toEqual([]);
  });

  test("no client evicts another, but one can replace itself", async () => {
    const other = await Authority.create({ domain: "other.example" });
    const { gateway, observer } = await setUp({}, { trust: [other.params] });
    const as = (clientId, itls) => connectClient(gateway.url, { protocolVersion, clientId, itls });
    const [first, nameless] = [await as("a"), await as("")];

    const neighbour = { credential: await issue("Sensor-17") };
    for (const id of ["a", "", `${SENSOR}:a`, observer.options.clientId]) await as(id, neighbour);
    await as("a", { credential: await issue(`${SENSOR}:a`) });
    await as("a", {
      credential: await other.issue("sensor-17"),
      peer: { name: "gateway", authority: authority.params },
    });
    await as("");
    for (const client of [first, nameless, observer]) await client.publishAsync(OWN, "here", { qos: 1 });

    await Promise.all([next(first, "close"), as("a")]);
  });

  test("a will is published at a revocation, within the ACL, and not after a clean end", async () => {
    const { gateway, observer } = await setUp();
    const withWill = (topic, payload) =>
      connectClient(gateway.url, { protocolVersion, will: { topic, payload, qos: 1 } });
    await (await withWill(OWN, "ended")).endAsync();
    const clients = [await withWill("devices/other/t", "forged"), await withWill(OWN, "gone")];
    const ended = clients.map((client) => next(client, "end"));
    await gateway.revoke(sensorKey);
    await Promise.all(ended);

    await eventually(() => observer.seen).toEqual([[OWN, "gone"]]);
    await observer.publishAsync("last", "", { qos: 1 });
    await eventually(() => observer.seen.slice(1)).toEqual([["last", ""]]);
  });

  test("MQTT.js reconnects after a cut, with its CONNECT in the first flight and its session kept", async () => {
    const { gateway, observer } = await setUp();
    const proxy = await startProxy(gateway.url);
    const client = await connectClient(proxy.url, {
      protocolVersion,
      reconnectPeriod: 50,
      clean: false,
      properties: { sessionExpiryInterval: 60 },
    });
    await client.subscribeAsync(OWN, { qos: 1 });
    const [back, heard] = [next(client, "connect"), next(client, "message")];
    proxy.sessions[0].cut();
    await observer.publishAsync(OWN, "meanwhile", { qos: 1 });

    expect(await back).toMatchObject({ sessionPresent: true });
    expect(await heard).toBe(OWN);
    expect([...gateway.connections].at(-1).handshake).toMatchObject({
      mode: "ticket",
      earlyData: "accepted",
    });
  });

  test("MQTT.js waits out a broker that is down, and sends what it queued", async () => {
    const { broker, gateway } = await setUp();
    const client = await connectClient(gateway.url, { protocolVersion, reconnectPeriod: 50 });
    await broker.kill();
    await eventually(() => gateway.errors.length).toBeGreaterThan(1);
    expect(gateway.errors.at(-1)).toEqual(["broker", "connect-failed"]);

    const published = client.publishAsync(OWN, "queued", { qos: 1, retain: true });
    await broker.start();
    await published;
    const observer = await broker.observe();
    await eventually(() => observer.seen).toEqual([[OWN, "queued"]]);
  });

  test("the broker checks the gateway's password, and never the client's", async () => {
    const file = join(scratchFolder({ passwords: `${SENSOR}:right\n` }, 0o600), "passwords");
    const prefix = dirname(dirname(await mosquitto()));
    execFileSync(["bin", "sbin"].map((bin) => join(prefix, bin, "mosquitto_passwd")).find(existsSync), [
      "-U",
      file,
    ]);
    const broker = await startMosquitto({ settings: `password_file ${file}` });
    const through = async (password) =>
      connectClient((await startMqttGateway(broker, { password })).url, {
        protocolVersion,
        username: SENSOR,
        password: password === undefined ? "right" : "wrong",
      });

    expect((await failure(through(undefined))).message).toBe("Connection refused: Not authorized");
    expect((await through("right")).connected).toBe(true);
    expect((await through(async (username) => username === SENSOR && "right")).connected).toBe(true);
  });
});

test("a name with wildcards and separators gets one topic level of its own", async () => {
  const { gateway, observer } = await setUp();
  for (const name of ["#", "+", `${SENSOR}/t`, "%u", "Kühl raum\uffff"]) {
    const credential = await issue(name);
    const client = await connectClient(gateway.url, { protocolVersion: 5, itls: { credential } });
    expect((await failure(client.publishAsync(OWN, "forged", { qos: 1 }))).code).toBe(0x87);
    await client.publishAsync(`devices/${mqttUsername(credential)}/t`, name, { qos: 1 });
  }
  await eventually(() => observer.seen.length).toBe(5);
  for (const [topic, name] of observer.seen)
    expect(decodeURIComponent(topic)).toBe(`devices/${name}@plant.example/t`);
});

test("MQTT 5 assigns an id that brings the session back, for this identity only", async () => {
  const { gateway } = await setUp();
  const kept = { protocolVersion: 5, properties: { sessionExpiryInterval: 60 } };
  const first = await connectClient(gateway.url, { ...kept, clientId: "" });
  const { assignedClientIdentifier: clientId, ...fromBroker } = first.connack.properties;
  await first.publishAsync(`clients/${SENSOR}:${clientId}/t`, "", { qos: 1 });
  await first.endAsync();

  const again = (itls) => connectClient(gateway.url, { ...kept, clientId, clean: false, itls });
  expect((await again({ credential: await issue("sensor-18") })).connack.sessionPresent).toBe(false);
  const { sessionPresent, properties } = (await again()).connack;
  expect([sessionPresent, properties]).toEqual([true, fromBroker]);
});

test("a device may send CONNECT, PUBLISH and DISCONNECT at once, and close", async () => {
  const { gateway, observer } = await setUp();
  const packets = [
    connectPacket(),
    encode({ cmd: "publish", topic: OWN, payload: "1" }),
    encode({ cmd: "disconnect" }),
  ];
  const connection = await dial(gateway.url, { alpn: ["mqtt"] });
  connection.send(Buffer.concat(packets));
  await connection.close();
  await eventually(() => observer.seen).toEqual([[OWN, "1"]]);
});

test("large messages arrive whole and in order, and a publisher is told when to go on", async () => {
  const { gateway } = await setUp();
  const client = await connectClient(gateway.url);
  const [payloads, heard] = [[1, 2, 3].map(() => randomBytes(2 ** 20)), []];
  client.on("message", (_topic, payload) => heard.push(payload));
  await client.subscribeAsync(OWN);
  for (const payload of payloads) await client.publishAsync(OWN, payload);
  await eventually(() => heard.length).toBe(3);
  expect(Buffer.concat(heard).equals(Buffer.concat(payloads))).toBe(true);
});

describe("the transport", () => {
  test("keeps CONNECT out of the first flight if asked to", async () => {
    const { gateway } = await setUp();
    const client = await connectClient(gateway.url, { reconnectPeriod: 50, itls: { earlyConnect: false } });
    [...gateway.connections][0].close();
    await next(client, "connect");
    expect([...gateway.connections].at(-1).handshake.earlyData).toBe("none");
  });

  test("ends the client at an error that no retry can cure", async () => {
    const { gateway } = await setUp({}, { authorize: () => false });
    const client = startClient(gateway.url, { reconnectPeriod: 1 });
    const errors = [];
    await next(
      client.on("error", ({ code }) => errors.push(code)),
      "end",
    );
    expect(errors).toEqual(["access-denied"]);
  });

  test("asks a function for each attempt's options, and gives it one chance after a refusal", async () => {
    let allowed = "sensor-18";
    const { gateway } = await setUp({}, { authorize: ({ name }) => name === allowed });
    const asked = [];
    const itls = async ({ error }) => {
      asked.push(error?.code);
      if (asked.length === 1) throw new Error("offline");
      return { credential: error.code === "access-denied" ? await issue("sensor-18") : sensorKey };
    };
    const client = startClient(gateway.url, { reconnectPeriod: 1, itls });
    await next(client, "connect");
    expect(asked).toEqual([undefined, "connect-failed", "access-denied"]);

    allowed = undefined;
    [...gateway.connections][0].abort();
    await next(client, "end");
    expect(asked.slice(4)).toEqual(["access-denied"]);
  });

  test("has a credential that has ended renewed, however long the service takes to come back", async () => {
    const { gateway } = await setUp();
    const renewer = {
      credential: await authority.issue("sensor-17", {
        validFor: "1d",
        now: () => Date.now() - 3 * EPOCH_MS,
      }),
      failures: 3,
      async refresh() {
        if (this.failures-- > 0) throw new ItlsError("connect-failed", "It is down.", { retryable: true });
        this.credential = sensorKey;
      },
    };
    await next(startClient(gateway.url, { reconnectPeriod: 1, itls: { credential: renewer } }), "connect");
    expect(renewer.credential).toBe(sensorKey);
  });

  test("stops an attempt when the client is ended", async () => {
    let signal;
    const client = startClient((given) => {
      signal = given;
      return new Promise(() => {});
    });
    await eventually(() => signal).toBeDefined();
    await client.endAsync(true);
    expect(signal.aborted).toBe(true);
  });

  test.for([
    [["ws://127.0.0.1:1", {}], "connect of"],
    [[connect, "ws://127.0.0.1:1"], "options of connect"],
    [[connect, "ws://127.0.0.1:1", { earlyData: { data: "" } }], "sets earlyData"],
    [[connect, "ws://127.0.0.1:1", { earlyConnect: "no" }], "earlyConnect must"],
  ])("refuses bad arguments: %#", ([args, advice]) => {
    expect(() => mqttTransport(...args)).toThrow(advice);
  });
});

test("a client with fallback goes straight to Mosquitto's TLS listener, which ignores ALPN", async () => {
  const pki = await createPki();
  const { cert, key } = await pki.server();
  const folder = scratchFolder({ cert, key }, 0o600);
  const settings = `allow_anonymous true\ncertfile ${join(folder, "cert")}\nkeyfile ${join(folder, "key")}`;
  const { port } = await startMosquitto({ settings });
  const itls = { fallback: { servername: "localhost", ca: pki.ca } };
  expect((await connectClient(`tcp://127.0.0.1:${port}`, { itls })).connack.returnCode).toBe(0);
});
