import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mqttHandler } from "../../ts/mqtt/gateway.js";
import { openShell } from "../fleet/shell.js";
import { authority, failure, gatewayKey } from "../support/fixtures.js";
import { startMosquitto } from "./mosquitto.js";
import {
  connectClient,
  connectPacket,
  encode,
  eventually,
  exchange,
  next,
  SENSOR,
  startMqttGateway,
} from "./support.js";

const ROOM = "control-room@plant.example";
const ACL = `pattern readwrite devices/%u/#\nuser ${ROOM}\ntopic read devices/#\n`;
const GROUP = "$share/ingest/devices/#";
const OWN = `devices/${SENSOR}/t`;
const roomKey = await authority.issue("control-room");

/** The codes of the SUBACK. */
async function subscribe(client, filters) {
  const suback = await new Promise((resolve) =>
    client.subscribe(filters, { qos: 1 }, (_error, _granted, packet) => resolve(packet)),
  );
  return suback.granted;
}

async function expectNoDrain(url, broker, protocolVersion) {
  const room = await connectClient(url, { protocolVersion, itls: { credential: roomKey } });
  const [sensor, observer, heard] = [
    await connectClient(url, { protocolVersion }),
    await broker.observe(),
    [],
  ];
  room.on("message", (_topic, payload) => heard.push(Number(payload)));
  expect(await subscribe(room, [GROUP])).toEqual([1]);
  expect(await subscribe(sensor, [GROUP])).toEqual([protocolVersion === 5 ? 0x87 : 0x80]);
  const readings = [1, 2, 3, 4, 5, 6];
  for (const reading of readings) await observer.publishAsync("devices/other/t", `${reading}`, { qos: 1 });
  await eventually(() => heard).toEqual(readings);
}

describe.for([
  [4, 0x80],
  [5, 0x87],
])("with protocol version %i", ([protocolVersion, refused]) => {
  const subscription = (messageId, ...topics) =>
    encode(
      { cmd: "subscribe", messageId, subscriptions: topics.map((topic) => ({ topic, qos: 1 })) },
      protocolVersion,
    );

  test.each([
    ["a list", [ROOM]],
    ["a function", async (username) => username === ROOM || undefined],
  ])("only a name that %s allows joins a group", async (_, allowShared) => {
    const broker = await startMosquitto({ acl: ACL });
    const gateway = await startMqttGateway(broker, { allowShared });
    await expectNoDrain(gateway.url, broker, protocolVersion);
    expect(gateway.errors).toEqual([["client", "access-denied"]]);
  });

  test("each spelling is refused by default, and the filters beside it are served", async () => {
    const gateway = await startMqttGateway(await startMosquitto());
    const client = await connectClient(gateway.url, { protocolVersion });
    const shared = ["$queue/t", "$q/t", "$oshare/g/t", "$SharedSubscription/g/t", "$SHARE/g/t", "$share:g:t"];
    shared.push("$exclusive/t", "$local/$share/g/t");
    const plain = ["$SYS/broker/uptime", "a/$share/b", "share/queue", "x".repeat(200)];
    expect(await subscribe(client, [GROUP, OWN, ...shared, ...plain])).toEqual([
      refused,
      1,
      ...shared.map(() => refused),
      ...plain.map(() => 1),
    ]);
    client.publish(OWN, "21.5");
    expect(await next(client, "message")).toBe(OWN);
  });

  test.each([1, 7, 10_000])(
    "packets that come together, in pieces of %i bytes, each get their answer",
    async (size) => {
      const gateway = await startMqttGateway(await startMosquitto());
      const bytes = Buffer.concat([
        connectPacket({ protocolVersion }),
        subscription(1, OWN),
        subscription(2, GROUP, OWN),
        encode({ cmd: "pingreq" }),
        subscription(3, GROUP),
        subscription(4, GROUP, GROUP),
        encode({ cmd: "disconnect" }),
      ]);
      const pieces = [];
      for (let at = 0; at < bytes.length; at += size) pieces.push(bytes.subarray(at, at + size));
      const { packets } = await exchange(gateway.url, pieces, { protocolVersion });
      const subacks = packets.filter(({ cmd }) => cmd === "suback");
      expect(subacks.map(({ messageId, granted }) => [messageId, ...granted])).toEqual([
        [1, 1],
        [2, refused, 1],
        [3, refused],
        [4, refused, refused],
      ]);
      expect(packets.filter(({ cmd }) => cmd === "pingresp")).toHaveLength(1);
    },
  );

  test.each([
    ["protocol-error", [0x82, 6, 0, 1, 0, 9, 9, 9]],
    ["protocol-error", [0x82, 2, 0, 1]],
    ["message-too-large", [0x82, 0xff, 0xff, 0x7f]],
  ])("a bad SUBSCRIBE ends the session with %s", async (code, bytes) => {
    const gateway = await startMqttGateway(await startMosquitto());
    await exchange(gateway.url, [connectPacket({ protocolVersion }), Buffer.from(bytes)], {
      protocolVersion,
    });
    expect(gateway.errors).toEqual([["client", code]]);
  });
});

test("itls serve --mqtt refuses them too, except to the names that it is given", async () => {
  const [shell, broker] = [openShell(), await startMosquitto({ acl: ACL })];
  writeFileSync(join(shell.folder, "gateway.json"), gatewayKey.export());
  const { urls } = await shell.start(
    `itls serve --credential gateway.json --port 0 --json --mqtt ${broker.port} --mqtt-allow-shared ${ROOM}`,
  );
  await expectNoDrain(urls[0], broker, 5);
});

test.each([true, ["control-room"], ["a b@plant.example"]].map((value) => [value]))(
  "allowShared cannot be %j",
  (allowShared) => {
    expect(() => mqttHandler({ broker: () => {}, allowShared })).toThrow(/name@domain/);
  },
);

test("a password function that finds none refuses, though the broker asks for none", async () => {
  const gateway = await startMqttGateway(await startMosquitto(), { password: () => undefined });
  expect((await failure(connectClient(gateway.url))).message).toBe("Connection refused: Not authorized");
});
