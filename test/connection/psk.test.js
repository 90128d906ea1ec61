import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { expect, test, vi } from "vitest";
import { MemoryStore } from "../../ts/node.js";
import { SUITES } from "../../ts/options/algorithms.js";
import { dial, failure, startGateway, startManualGateway, startProxy } from "../support/fixtures.js";

const key = randomBytes(32);
const withPsk = (psk, more) => ({
  credential: undefined,
  peer: undefined,
  psk: { identity: "meter-1", key, ...psk },
  ...more,
});
const knowing = (psk) => ({
  psk: async (identity) => (identity === "meter-1" ? { key, ...psk } : undefined),
});

test.each(SUITES)("a PSK for %s gives a byte stream between peers with no name", async (suite) => {
  const gateway = await startManualGateway({ credential: undefined, ...knowing({ suite }) });
  const client = await dial(gateway.url, withPsk({ suite }));
  const server = await gateway.next();
  await client.send("bytes");
  expect((await server.receive()).data).toEqual(new TextEncoder().encode("bytes"));
  for (const { peer, handshake } of [client, server]) {
    expect(peer).toStrictEqual({ kind: "psk", identity: "meter-1" });
    expect(handshake).toMatchObject({ mode: "psk", suite, scheme: undefined });
  }
});

test.each([
  [["psk_ke"], ["psk_ke", "psk_dhe_ke"], false],
  [["psk_ke", "psk_dhe_ke"], ["psk_ke"], false],
  [["psk_ke", "psk_dhe_ke"], ["psk_ke", "psk_dhe_ke"], true],
])("a client with %j and a gateway with %j: X25519 is %s", async (modes, gatewayModes, hasShare) => {
  const trace = vi.fn();
  await (
    await dial((await startGateway(knowing({ modes: gatewayModes }))).url, withPsk({ modes }, { trace }))
  ).confirmed;
  const [{ fields }] = trace.mock.calls.find(([{ name }]) => name === "ServerHello");
  expect(fields.some(({ name }) => name === "key_share")).toBe(hasShare);
});

test.each([
  ["an unknown identity", { identity: "other" }, knowing(), "unknown-psk"],
  ["another key", { key: randomBytes(32) }, knowing(), "authentication-failed"],
  ["another hash", { suite: "TLS_AES_256_GCM_SHA384" }, knowing(), "unknown-psk"],
  ["psk_ke, unless it is allowed", { modes: ["psk_ke"] }, knowing(), "unknown-psk"],
  ["a gateway without the option", {}, {}, "not-itls"],
  ["a lookup that throws", {}, { psk: () => Promise.reject(new Error("down")), onError() {} }, "peer-error"],
  ["a short key", { key: randomBytes(8) }, knowing(), "invalid-argument"],
])("%s is refused", async (_name, psk, gatewayOptions, code) => {
  const handler = vi.fn();
  expect((await failure(dial((await startGateway(gatewayOptions, handler)).url, withPsk(psk)))).code).toBe(
    code,
  );
  expect(handler).not.toHaveBeenCalled();
});

test("a PSK cannot stand in for a name that was to be checked", async () => {
  const { url } = await startGateway(knowing());
  expect((await failure(dial(url, withPsk({}, { peer: "gateway" })))).message).toMatch(
    /credential is required/,
  );
});

test("a PSK's suite must be one that is allowed", async () => {
  const options = withPsk({}, { suites: ["TLS_CHACHA20_POLY1305_SHA256"] });
  expect((await failure(dial((await startGateway(knowing())).url, options))).message).toMatch(
    /not in suites/,
  );
});

test("early data needs the gateway's consent, and its replay is declined at any gateway on the store", async () => {
  const options = withPsk({ maxEarlyData: 100 }, { earlyData: { data: "early", idempotent: true } });
  const declining = await dial((await startGateway(knowing())).url, options);
  expect([declining.handshake.earlyData, (await declining.receive()).text()]).toEqual(["declined", "early"]);

  const got = [];
  const shared = { ...knowing({ maxEarlyData: 100 }), store: new MemoryStore() };
  const handler = async (connection) => got.push((await connection.receive()).early);
  const [gateway, sibling] = [await startGateway(shared, handler), await startGateway(shared, handler)];
  const proxy = await startProxy(gateway.urls[1]);
  await (await dial(proxy.url, options)).close();
  const socket = connectTcp(Number(new URL(sibling.urls[1]).port), "127.0.0.1");
  socket.write(proxy.sessions[0].up[0]);
  await once(socket, "data");
  await once(socket.end().resume(), "close");
  expect(got).toEqual(["psk"]);
});
