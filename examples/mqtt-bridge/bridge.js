// Publishes the readings of sensors that are awake too briefly to hold an MQTT session.
// Usage: node bridge.js CREDENTIAL_FILE BROKER_URL [PORT]
import { readFile } from "node:fs/promises";
import { ItlsCredential } from "itls";
import { mqttUsername } from "itls/mqtt";
import { listen } from "itls/node";
import mqtt from "mqtt";
import { RecentReadings } from "./recent-readings.js";

const [credentialFile, brokerUrl, port = "4433"] = process.argv.slice(2);
if (brokerUrl === undefined) {
  console.error("Usage: node bridge.js CREDENTIAL_FILE BROKER_URL [PORT]");
  process.exit(2);
}

const credential = await ItlsCredential.import(await readFile(credentialFile));

// MQTT 5, because a PUBACK of 3.1.1 cannot say that the broker refused the message.
const broker = mqtt.connect(brokerUrl, {
  protocolVersion: 5,
  username: "bridge",
  reconnectOnConnackError: true,
});
broker.on("error", (error) => console.error(`The broker failed: ${error.message || error.code}`));

function parseReading(text) {
  try {
    const { id, reading } = JSON.parse(text);
    return typeof id === "string" && /^[\w-]{1,64}$/.test(id) && typeof reading === "string"
      ? { id, reading }
      : {};
  } catch {
    return {};
  }
}

const recentBySensor = new Map();

async function serve(connection) {
  // The topic comes from the handshake, never from the message.
  const sensor = mqttUsername(connection.peer);
  const recent = recentBySensor.get(sensor) ?? new RecentReadings();
  recentBySensor.set(sensor, recent);

  for await (const message of connection) {
    const { id, reading } = parseReading(message.text());
    if (id === undefined) return connection.close({ code: 4000, reason: "That is not a reading." });
    if (recent.has(id)) console.log(`${sensor} repeated ${id}`);
    const options = { qos: 1, properties: { userProperties: { id } } };
    try {
      await recent.once(id, () => broker.publishAsync(`devices/${sensor}/readings`, reading, options));
    } catch (error) {
      return connection.close({ code: 4001, reason: error.message });
    }
    // Only now, after the PUBACK, may the sensor forget it.
    if (connection.canSend) await connection.send(id);
  }
}

const gateway = await listen(
  {
    credential,
    tcp: { port: Number(port) },
    maxMessageSize: 16_384,
    authorize: ({ name, domain }) => domain === "plant.example" && name.startsWith("sensor-"),
  },
  serve,
);

process.once("SIGINT", () => gateway.close().then(() => broker.end(true)));
console.log(`Listening at ${gateway.url}`);
