// Publishes the readings of sensors that are awake too briefly to hold an MQTT session.
// Usage: node bridge.js CREDENTIAL_FILE BROKER_URL [PORT]
import { readFile } from "node:fs/promises";
import { ItlsCredential } from "itls";
import { mqttUsername } from "itls/mqtt";
import { listen } from "itls/node";
import mqtt from "mqtt";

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

async function serve(connection) {
  // The topic comes from the handshake, never from the message.
  const topic = `devices/${mqttUsername(connection.peer)}/readings`;
  // A reading is acknowledged when the loop asks for the next, so only after its PUBACK. If this throws, it is not.
  for await (const { id, bytes } of connection) {
    await broker.publishAsync(topic, Buffer.from(bytes), { qos: 1, properties: { userProperties: { id } } });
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
