import { describe, expect, test } from "vitest";
import { certificateCast, withLabSettings } from "../../ts/lab/contenders.js";
import { Endpoint } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { authority, EPOCH_MS, sensorKey } from "../support/fixtures.js";
import { BAD_LINK, newMemory, SEALING_KEY, scene } from "./scene.js";

const key = new Uint8Array(32).fill(7);
const earlyData = { data: "early", idempotent: true };
const certificates = withLabSettings(await certificateCast("rsa3072", "genuine"));
const later = () => Date.now() + EPOCH_MS;
const laterKey = await authority.issue("gateway", { role: "server", now: later });
const ids = (...bytes) => ({ datagram: { connectionId: Uint8Array.from(bytes) } });
const puzzle = (pause, endpoint) =>
  pause.question === "admit" && pause.canChallenge && !endpoint.challenge(6);
const resuming = (kind) => ({
  client: { resumption: { kinds: [kind] }, sealingKeys: [SEALING_KEY] },
  again: true,
  expected: { mode: "resumed", resumption: kind },
});

const MODES = {
  full: { expected: { mode: "full", scheme: "sck" } },
  "yuan-li": { client: { scheme: "yuan-li" }, expected: { mode: "full", scheme: "yuan-li" } },
  "connection IDs": { client: ids(1, 2), server: ids(3, 4, 5, 6), expected: { mode: "full" } },
  slow: {
    client: { datagram: { slow: true } },
    server: { datagram: { slow: true } },
    expected: { mode: "full" },
  },
  "no tickets": { server: { tickets: false }, expected: { mode: "full" } },
  ticket: { client: { earlyData }, again: true, expected: { mode: "ticket", earlyData: "accepted" } },
  "stateless ticket": {
    client: { earlyData },
    server: { tickets: { stateless: true } },
    again: true,
    expected: { mode: "ticket", earlyData: "accepted" },
  },
  "first contact": {
    client: { earlyData, firstContact: true },
    server: { firstContact: true },
    expected: { mode: "first-contact", earlyData: "accepted" },
  },
  "first contact declined": {
    client: { earlyData, firstContact: true },
    expected: { mode: "full", earlyData: "declined" },
  },
  compact: resuming("compact"),
  "gateway-offload": resuming("gateway-offload"),
  "client-offload": resuming("client-offload"),
  "offload refused": {
    client: resuming("client-offload").client,
    server: { resumption: false, tickets: false },
    expected: { mode: "full" },
  },
  puzzle: { answer: puzzle, expected: { mode: "full" }, pause: "solve" },
  "epoch retry": {
    client: { clock: "untrusted" },
    server: { credential: laterKey, now: later },
    expected: { mode: "full" },
  },
  PSK: {
    client: { psk: { identity: "meter", key, maxEarlyData: 99 }, earlyData },
    server: { psk: true },
    psk: { key, maxEarlyData: 99 },
    expected: { mode: "psk", earlyData: "accepted" },
  },
  certificates: { ...certificates, expected: { mode: "certificate" } },
};

function connectAndClose(options) {
  const link = scene(options).run();
  expect([link.errors(), link.isConfirmed()]).toEqual([[], true]);
  link.client.close();
  link.run();
  expect([link.errors(), link.of("client", "close").length]).toEqual([[], 1]);
  return link;
}

describe.each(Object.entries(MODES))("%s", (_name, { expected, again, pause, ...options }) => {
  function connect(link) {
    const memory = newMemory();
    if (again) connectAndClose({ ...options, ...link, memory });
    return connectAndClose({ ...options, ...link, memory });
  }

  test.each([64, 1200])("needs no retransmission on a good link with an MTU of %i", (mtu) => {
    const link = connect({ mtu });
    expect(link.client.handshake).toMatchObject(expected);
    expect(link.server.handshake).toMatchObject(expected);
    expect(link.delivered("server").length).toBe(options.client?.earlyData ? 1 : 0);
    expect(
      link.sent.filter(({ bytes, isRetransmission }) => isRetransmission || bytes.length > mtu).length,
    ).toBe(0);
    expect(link.of("client", "pause").some(({ question }) => question === "solve")).toBe(pause === "solve");
  });

  test("gets through a bad link", () => {
    for (let seed = 1; seed <= 4; seed++) {
      const link = connect({ ...BAD_LINK, seed });
      expect(link.client.handshake.mode, `seed ${seed}`).toBe(expected.mode);
      expect(link.delivered("server").length).toBeLessThanOrEqual(1);
    }
  });
});

test.each(["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256", "AES_128_CCM_SHA256"])(
  "TLS_%s carries messages both ways, and both sides export the same keys",
  (name) => {
    const link = scene({ client: { suites: [`TLS_${name}`] } }).run();
    link.client.send("up");
    link.server.send("");
    link.run();
    expect([link.delivered("server"), link.delivered("client")]).toEqual([["up"], [""]]);
    expect(link.client.exportKeyingMaterial(8, "x")).toEqual(link.server.exportKeyingMaterial(8, "x"));
  },
);

test("the suite with a short tag is refused", () => {
  const suite = "TLS_AES_128_CCM_8_SHA256";
  const named = { credential: sensorKey, peer: "gateway", datagram: true };
  expect(() => Endpoint.client({ ...named, suites: [suite] })).toThrow(/not safe on datagrams/);
  expect(() => Endpoint.client({ psk: { identity: "a", key, suite }, datagram: true })).toThrow(/not safe/);
  const link = scene({ client: { suites: [suite, "TLS_AES_128_CCM_SHA256"] } }).run();
  expect(link.server.handshake.suite).toBe("TLS_AES_128_CCM_SHA256");
});

test.each([
  ["a ticket", { earlyData }],
  ["resumption state", { resumption: true }],
])("%s does not cross between TLS and DTLS", (_name, client) => {
  const stream = pair(client).run();
  const memory = { stored: stream.tickets, ticket: stream.of("client", "ticket")[0].state };
  const link = scene({ client, memory }).run();
  expect(link.client.handshake).toMatchObject({ mode: "full", earlyData: "none" });
  const back = pair({ ...client, ticket: memory.ticket }, {}, memory.stored).run();
  expect(back.client.handshake).toMatchObject({ mode: "full", earlyData: "none" });
});
