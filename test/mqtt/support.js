import { MqttClient } from "mqtt";
import mqttPacket from "mqtt-packet";
import { expect, onTestFinished } from "vitest";
import { mqttTransport } from "../../ts/mqtt/client.js";
import { mqttHandler } from "../../ts/mqtt/gateway.js";
import { connect, MemoryStore } from "../../ts/node.js";
import { dial, sensorKey, startGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";

export const SENSOR = "sensor-17@plant.example";

export const eventually = (read) => expect.poll(read, PATIENT);

/** Unlike `once` of node:events, this is not rejected by an error on the way. */
export const next = (emitter, event) => new Promise((resolve) => emitter.once(event, resolve));

/** `errors` gets each [source, code] that the handler reports. */
export async function startMqttGateway(broker, handlerOptions = {}, gatewayOptions = {}) {
  const errors = [];
  const onError = ({ code }, { source }) => errors.push([source, code]);
  const handler = mqttHandler({ broker: broker.address, onError, ...handlerOptions });
  return Object.assign(await startGateway({ alpn: ["mqtt"], ...gatewayOptions }, handler), { errors });
}

export function startClient(url, { itls, ...options } = {}) {
  const defaults = { credential: sensorKey, peer: "gateway", store: new MemoryStore() };
  const given =
    typeof itls === "function" ? async (last) => ({ ...defaults, ...(await itls(last)) }) : undefined;
  const transport = mqttTransport(connect, url, given ?? { ...defaults, ...itls });
  const client = new MqttClient(transport, { reconnectPeriod: 0, ...options });
  onTestFinished(() => client.end(true));
  return client;
}

/** Resolves to the client, with its `connack`. */
export function connectClient(url, options) {
  const client = startClient(url, options);
  return new Promise((resolve, reject) => {
    client.once("connect", (connack) => resolve(Object.assign(client, { connack }))).once("error", reject);
  });
}

export function encode(packet, protocolVersion = packet.protocolVersion) {
  return mqttPacket.generate(packet, { protocolVersion });
}

export const connectPacket = (fields) => encode({ cmd: "connect", clientId: "a", ...fields });

/** Sends these chunks as they are. Resolves, at the connection's end, to the packets that came back. */
export async function exchange(url, chunks, { protocolVersion, ...options } = {}) {
  const connection = await dial(url, { alpn: ["mqtt"], ...options });
  const packets = [];
  const parser = mqttPacket.parser({ protocolVersion }).on("packet", (packet) => packets.push(packet));
  for (const chunk of chunks) connection.send(chunk);
  try {
    for await (const { bytes } of connection) parser.parse(Buffer.from(bytes));
  } catch {}
  return { packets, isClean: (await connection.closed).error === undefined };
}
