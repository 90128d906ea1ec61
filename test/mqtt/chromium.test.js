// MQTT.js's own browser build, with no bundler, through the gateway to a real Mosquitto.
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { openTab, useChromium, watchProblems } from "../browser/chromium.js";
import { startMosquitto } from "./mosquitto.js";
import { eventually, SENSOR, startMqttGateway } from "./support.js";

const newProfile = useChromium();

const LOADER = `
  import * as itlsMqtt from "/dist/mqtt.js";
  import mqtt from "/mqtt.esm.js";
  Object.assign(globalThis, itlsMqtt, { mqtt });
`;

test.for([4, 5])(
  "a page publishes, subscribes and reconnects with protocol version %i, until it is revoked",
  { timeout: 120_000 },
  async (protocolVersion) => {
    const broker = await startMosquitto();
    const [gateway, observer] = [await startMqttGateway(broker), await broker.observe()];
    const page = await openTab(await newProfile());
    const problems = watchProblems(page);
    await page.route("**/mqtt.esm.js", (route) =>
      route.fulfill({ path: join(root, "node_modules/mqtt/dist/mqtt.esm.js") }),
    );
    await page.addScriptTag({ type: "module", content: LOADER });
    await page.waitForFunction(() => globalThis.mqtt);

    const isEchoed = await page.evaluate(
      async ([url, protocolVersion]) => {
        const credential = await itls.ItlsCredential.import(credentialFile);
        const transport = mqttTransport(itls.connect, url, { credential, peer: "gateway" });
        const client = new mqtt.MqttClient(transport, {
          protocolVersion,
          reconnectPeriod: 50,
          username: "observer",
        });
        const events = [];
        Object.assign(globalThis, { client, events });
        client.on("connect", () => events.push("connect")).on("end", () => events.push("end"));
        client.on("error", ({ code }) => events.push(code));

        const own = `devices/${mqttUsername(credential)}`;
        await client.subscribeAsync(`${own}/#`, { qos: 1 });
        await client.publishAsync("devices/other/t", "forged", { qos: 1 }).catch(() => {});
        const echo = new Promise((resolve) => client.once("message", (_topic, payload) => resolve(payload)));
        const large = "°".repeat(200_000);
        await client.publishAsync(`${own}/large`, large);
        return String(await echo) === large;
      },
      [gateway.url, protocolVersion],
    );
    expect(isEchoed).toBe(true);
    await eventually(() => observer.seen.map(([topic]) => topic)).toEqual([`devices/${SENSOR}/large`]);

    await observer.publishAsync(`devices/${SENSOR}/setting`, "kept", { qos: 1, retain: true });
    await page.evaluate(() => {
      client.once("connect", () => client.on("message", (_topic, payload) => events.push(String(payload))));
    });
    await [...gateway.connections][0].close();
    await eventually(() => page.evaluate(() => events)).toEqual(["connect", "connect", "kept"]);
    expect([...gateway.connections][0].handshake).toMatchObject({ mode: "ticket", earlyData: "accepted" });

    await gateway.revoke({ name: "sensor-17", domain: "plant.example" });
    await eventually(() => page.evaluate(() => events.slice(3))).toEqual(["revoked", "end"]);
    expect([problems, gateway.errors]).toEqual([[], []]);
  },
);
