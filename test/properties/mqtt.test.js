import fc from "fast-check";
import mqttPacket from "mqtt-packet";
import { expect } from "vitest";
import { readConnect, ScopedConnect } from "../../ts/mqtt/connect-packet.js";
import { PacketReader } from "../../ts/mqtt/framing.js";
import { mqttUsername, scopedClientId } from "../../ts/mqtt/names.js";
import { attempt, bytes, cuts, edited, edits, names, property, splitAt, unicode } from "./support.js";

const LOGIN = { username: "sensor@plant", password: Buffer.from("the gateway's") };
const REFUSALS = ["protocol-error", "unsupported"];

const buffers = (most, least) => bytes(most, least).map((array) => Buffer.from(array));
const words = unicode(12, 1);
const some = (members, requiredKeys = []) => fc.record(members, { requiredKeys, noNullPrototype: true });
const userProperties = fc.dictionary(fc.constantFrom("a", "b", "__proto__", "constructor"), words, {
  minKeys: 1,
});

const connects = some(
  {
    protocolVersion: fc.constantFrom(4, 5),
    clientId: unicode(12),
    keepalive: fc.nat(0xffff),
    username: words,
    password: buffers(8),
    will: some(
      {
        topic: words,
        payload: buffers(200),
        qos: fc.nat(2),
        retain: fc.boolean(),
        properties: some({ userProperties, willDelayInterval: fc.nat() }),
      },
      ["topic", "payload"],
    ),
    properties: some({
      userProperties,
      sessionExpiryInterval: fc.nat(),
      requestProblemInformation: fc.boolean(),
    }),
  },
  ["protocolVersion", "clientId", "username"],
).map((members) => mqttPacket.generate({ cmd: "connect", clean: true, ...members }));

function parsed(packet) {
  const packets = [];
  mqttPacket
    .parser()
    .on("packet", (each) => packets.push(each))
    .parse(packet);
  expect(packets).toHaveLength(1);
  return packets[0];
}

const rewritten = (packet) => new ScopedConnect(readConnect(packet), LOGIN).bytes;

property(
  "an MQTT name is one level with no wildcard, and can be undone",
  500,
  [names, names, unicode(12)],
  (name, domain, id) => {
    const scoped = scopedClientId(mqttUsername({ name, domain }), id);
    expect(scoped.replace(/%[0-9A-F]{2}/g, "_")).toMatch(/^[\w.~-]+@[\w.~-]+:[\w.~-]*$/);
    expect(scoped.split(/[@:]/).map(decodeURIComponent)).toEqual([name, domain, id]);
  },
);

property("a CONNECT keeps all but its login and its id's scope", 400, [connects], (packet) => {
  const [before, after] = [parsed(packet), parsed(rewritten(packet))];
  const clientId = before.clientId
    ? scopedClientId(LOGIN.username, before.clientId)
    : expect.stringMatching(/^sensor@plant:[\w-]{36}$/);
  expect({ ...after }).toEqual({ ...before, ...LOGIN, clientId, length: after.length });
});

// Independent of mqtt-packet, as a broker is.
function loginOf(packet) {
  let at = 1;
  const take = (size) => {
    at += size;
    return packet.subarray(at - size, at);
  };
  const field = () => take(take(2).readUInt16BE());
  const length = () => {
    const [byte] = take(1);
    return byte < 128 ? byte : byte - 128 + 128 * length();
  };
  expect(length() + at).toBe(packet.length);
  field();
  const [version, flags] = take(4);
  const skipProperties = () => version === 5 && take(length());
  skipProperties();
  const [scope] = `${field()}`.split(":");
  if (flags & 4) [skipProperties, field, field].map((skip) => skip());
  return { scope, flags: flags & 0xc0, username: `${field()}`, password: field(), left: packet.length - at };
}

property(
  "a damaged CONNECT is refused, or reaches the broker in the verified name",
  1500,
  [connects, edits],
  async (packet, changes) => {
    const inPlace = changes.map((change) => ({ ...change, removed: change.added.length }));
    // The reader of packets has seen to the first byte's type.
    const damaged = Buffer.concat([packet.subarray(0, 1), edited(packet.subarray(1), inPlace)]);
    const { value } = await attempt(() => rewritten(damaged), ...REFUSALS);
    if (value) expect(loginOf(value)).toEqual({ scope: LOGIN.username, flags: 0xc0, ...LOGIN, left: 0 });
  },
);

property(
  "any CONNACK is refused or passed on",
  1000,
  [fc.array(fc.constantFrom(0, 0, 1, 2, 3, 5, 0x12, 0x21, 0x26, 0x87))],
  async (rest) => {
    const request = readConnect(mqttPacket.generate({ cmd: "connect", protocolVersion: 5, clientId: "" }));
    const connack = Buffer.of(0x20, rest.length + 3, 0, 0, rest.length, ...rest);
    const { value } = await attempt(
      () => new ScopedConnect(request, LOGIN).answer(connack),
      "protocol-error",
    );
    if (value) expect(value.bytes.toString("latin1")).toMatch(/[\da-f]{8}-[\da-f-]{27}/);
  },
);

const laterPackets = fc.oneof(
  fc.constant({ cmd: "pingreq" }),
  buffers(300).map((payload) => ({ cmd: "publish", topic: "t", payload })),
  fc.constant({ cmd: "publish", topic: "t", payload: Buffer.alloc(20_000, 0xf0) }),
);

property(
  "packets are found across any split",
  300,
  [connects, fc.array(laterPackets), cuts],
  async (first, later, places) => {
    const packets = later.map((packet) => mqttPacket.generate(packet));
    const reader = new PacketReader(ReadableStream.from(splitAt(Buffer.concat([first, ...packets]), places)));
    expect(await reader.first("connect")).toEqual(first);
    const [types, chunks] = [[], []];
    for await (const chunk of reader.rest((type) => void types.push(type))) chunks.push(chunk);
    expect(types).toEqual(packets.map(([byte]) => byte >> 4));
    expect(Buffer.concat(chunks).equals(Buffer.concat(packets))).toBe(true);
  },
);
