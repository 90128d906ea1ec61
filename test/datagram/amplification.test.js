// What a server sends to an address that may be forged, and when it asks for a cookie.
import { expect, test } from "vitest";
import { certificateCast, withLabSettings } from "../../ts/lab/contenders.js";
import { Endpoint } from "../../ts/node.js";
import { gatewayKey } from "../support/fixtures.js";
import { SEALING_KEY, scene } from "./scene.js";

const certificates = withLabSettings(await certificateCast("rsa3072", "anonymous"));
const size = (datagrams) => datagrams.reduce((sum, bytes) => sum + bytes.length, 0);
const wasRetried = (link) =>
  link.of("server", "pause").filter(({ question }) => question === "admit").length > 1;
const underLoad = (pause, server) => pause.question === "admit" && pause.canChallenge && !server.challenge(0);
const firstContact = {
  client: { firstContact: true, earlyData: { data: "early", idempotent: true } },
  server: { firstContact: true },
};

test.each([
  ["by name", {}],
  ["with certificates", certificates],
  [
    "with certificates and no cookie",
    { ...certificates, server: { ...certificates.server, sealingKeys: [] } },
  ],
])("a victim of a hello %s gets at most three times its size", (_name, options) => {
  for (const mtu of [99, 1200]) {
    const link = scene({ ...options, mtu }).run(1);
    link.client.destroy();
    link.run();
    expect(size(link.sentBy("server"))).toBeGreaterThan(0);
    expect(size(link.sentBy("server"))).toBeLessThanOrEqual(3 * size(link.sentBy("client")));
    expect(link.server.datagram.pathValidated).toBe(false);
  }
});

test.each([99, 1200])("a cookie is asked for only if the reply would pass that, at an MTU of %i", (mtu) => {
  const retried = (options) => {
    const link = scene({ ...options, mtu }).run();
    expect([link.isConfirmed(), link.server.datagram.pathValidated]).toEqual([true, true]);
    return wasRetried(link);
  };
  const withServer = (more) => ({ ...certificates, server: { ...certificates.server, ...more } });
  expect([{}, { client: { scheme: "yuan-li" } }, firstContact, certificates].map(retried)).toEqual([
    false,
    false,
    false,
    true,
  ]);
  expect(
    [withServer({ datagram: { address: undefined } }), withServer({ sealingKeys: [] })].map(retried),
  ).toEqual([false, false]);
});

test("under load it is asked for on an unproved path alone, and cancels early data", () => {
  const link = scene({ ...firstContact, answer: underLoad }).run();
  expect(link.client.handshake).toMatchObject({ earlyData: "declined", earlyDataReason: "retry" });
  expect(link.of("server", "pause").find(({ question }) => question === "work").proof).toBe("none");
  const server = { ...firstContact.server, datagram: { address: undefined } };
  expect(scene({ ...firstContact, server, answer: underLoad }).run().client.handshake.earlyData).toBe(
    "accepted",
  );
});

test("a large answer to early data waits until the address is proved", () => {
  const link = scene(firstContact).run(150);
  link.server.send(new Uint8Array(1000));
  link.run(100);
  expect(size(link.sentBy("server"))).toBeLessThan(1000);
  expect(link.run().delivered("client")).toEqual([new Uint8Array(1000)]);
});

test.each([
  ["192.0.2.1:5684", true],
  ["192.0.2.2:5684", false],
])("a server that has forgotten its retry takes the second hello from %s: %s", (address, isTaken) => {
  const link = scene({ answer: underLoad }).run(250);
  const fresh = Endpoint.server({
    credential: gatewayKey,
    sealingKeys: [SEALING_KEY],
    datagram: { address },
  });
  fresh.receive(link.sentBy("client")[1]);
  while (fresh.paused) fresh.proceed();
  link.client.receive(fresh.takeOutput());
  expect([fresh.datagram.pathValidated, link.client.canSend]).toEqual([isTaken, isTaken]);
  fresh.destroy();
});

test("a retry is sent again only when the hello is", () => {
  const link = scene({ answer: underLoad, tamper: (from, bytes) => (from === "client" ? [bytes] : []) }).run(
    1000,
  );
  link.client.destroy();
  expect(link.run().sentBy("server").length).toBe(link.sentBy("client").length);
  expect(link.server.datagram.timeoutMs).toBeUndefined();
});
