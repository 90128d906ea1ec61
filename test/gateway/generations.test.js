// A generation gives a client's name other keys (protocol section 2).
import { expect, test } from "vitest";
import { mqttUsername } from "../../ts/mqtt/gateway.js";
import { ItlsCredential, MemoryStore } from "../../ts/node.js";
import { newOpener, newSealer, outcome } from "../onepass/support.js";
import {
  authority,
  dial,
  failure,
  sensorKey,
  startGateway,
  startManualGateway,
} from "../support/fixtures.js";

const NAME = { domain: "plant.example", name: "sensor-17" };
const ofGeneration = (generation) => authority.issue("sensor-17", { validFor: "90d", generation });
const keys = [sensorKey, await ofGeneration(1), await ofGeneration(2)];
const earlyData = { data: "reading", idempotent: true };

async function visit(url, options) {
  const connection = await dial(url, { earlyData, ...options });
  await connection.receive();
  await connection.close();
  return connection.handshake.mode;
}

test.each(["sck", "yuan-li"])("a gateway sees the bare name and the generation under %s", async (scheme) => {
  const gateway = await startManualGateway();
  const client = await dial(gateway.url, { credential: await ofGeneration(2 ** 32 - 1), scheme });
  const { peer } = await gateway.next();
  expect(peer).toEqual({ kind: "identity", ...NAME, generation: 2 ** 32 - 1 });
  expect([client.peer.generation, mqttUsername(peer)]).toEqual([0, "sensor-17@plant.example"]);
});

test.each([
  ["tickets", {}, {}],
  ["stateless tickets", { tickets: { stateless: true } }, {}],
  ...["compact", "gateway-offload", "client-offload"].map((kind) => [
    kind,
    {},
    { resumption: { kinds: [kind] } },
  ]),
])("%s keep their generation, and end with its revocation", async (_, gatewayOptions, clientOptions) => {
  const seen = [];
  const gateway = await startGateway({
    ...gatewayOptions,
    authorize: ({ generation }) => seen.push(generation),
  });
  const store = new MemoryStore();
  const as = (generation) => visit(gateway.url, { credential: keys[generation], store, ...clientOptions });
  const modes = [await as(1), await as(2), await as(1), await as(2)];
  expect(modes.map((mode) => mode === "full")).toEqual([true, true, false, false]);
  expect(seen).toEqual([1, 2, 1, 2]);
  await gateway.revoke({ ...NAME, lastGeneration: 1 });
  expect((await failure(as(1))).code).toBe("revoked");
  expect(await as(2)).toBe(modes[3]);
});

test.each([
  ["a name covers every generation", (target) => target.revoke(NAME), 3],
  [
    "a name and a last generation cover those up to it",
    (target) => target.revoke({ ...NAME, lastGeneration: 1 }),
    2,
  ],
  ["a credential covers its generation and earlier ones", (target) => target.revoke(keys[1]), 2],
])("revoking %s, at a gateway and at an opener", async (_, revoke, count) => {
  const [gateway, opener] = [await startGateway(), await newOpener()];
  await Promise.all([revoke(gateway), revoke(opener)]);
  for (const credential of keys) {
    const results = [
      await visit(gateway.url, { credential }).catch(({ code }) => code),
      await outcome(opener, newSealer({ credential }).seal("hello")),
    ];
    expect(results).toEqual(credential.generation < count ? ["revoked", "revoked"] : ["full", "hello"]);
  }
});

test("a stored revocation that names no generation covers generation 0", async () => {
  const revocations = {
    addRevocations() {},
    readRevocations: async () => ({ revocations: [NAME], cursor: "1" }),
  };
  const { url } = await startGateway({ revocations });
  expect((await failure(visit(url))).code).toBe("revoked");
  expect(await visit(url, { credential: keys[1] })).toBe("full");
});

test("a one-pass header carries the generation, which a thief cannot raise", async () => {
  const opener = await newOpener();
  const packet = Buffer.from(newSealer({ credential: keys[1] }).seal("hello"));
  const raised = Buffer.from(packet);
  raised.write("2", packet.indexOf("sensor-17\x1f1") + 10);
  expect(await outcome(opener, raised)).toBe("authentication-failed");
  expect((await opener.open(packet)).peer).toEqual({ kind: "identity", ...NAME, generation: 1 });
});

test("a credential file keeps its generation, and editing that voids its keys", async () => {
  const file = JSON.parse(keys[1].export());
  expect([JSON.parse(sensorKey.export()).version, file.version]).toEqual([1, 2]);
  expect(await ItlsCredential.import(file)).toMatchObject({ name: "sensor-17", generation: 1 });
  for (const generation of [0, 2, "1", -1, 1.5, undefined]) {
    expect((await failure(ItlsCredential.import({ ...file, generation }))).code).toBe("invalid-credential");
  }
});

test.each([
  ["gateway", { role: "server", generation: 1 }, "Only a client"],
  ["gateway", { role: "both", generation: 1 }, "Only a client"],
  ["a", { generation: 2 ** 32 }, "whole number"],
  ["a\x1f1", {}, "control character"],
  ["a".repeat(253), { generation: 10 }, "too long"],
])("a bad generation is not issued: %#", async (name, options, words) => {
  expect((await failure(authority.issue(name, options))).message).toContain(words);
});
