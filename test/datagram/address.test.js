// A server whose client's records come from a new address.
import { expect, test } from "vitest";
import { scene } from "./scene.js";

const HOME = "192.0.2.1:5684";
const KILOBYTE = "k".repeat(1000);
const key = new Uint8Array(32).fill(7);
const total = (datagrams) => datagrams.reduce((sum, { length }) => sum + length, 0);

/** `link.from(address)` makes the client's datagrams seem to come from there. Only `reachable` hears the server. */
function roaming(reachable, { client, server, psk } = {}) {
  const link = scene({
    client: { ...client, datagram: { connectionId: new Uint8Array(0) } },
    server: { ...server, datagram: { connectionId: Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 8) } },
    psk,
  });
  link.server.datagram.setSource(HOME);
  link.run();
  link.from = (address) => {
    link.server.datagram.setSource(address);
    link.tamper = (from, bytes) => (from === "client" || reachable.includes(address) ? [bytes] : []);
    link.sent.length = 0;
    link.client.send("here");
    return link.run(101);
  };
  return link;
}

function flood(link) {
  for (let count = 0; count < 20; count++) link.server.send(KILOBYTE);
  return link.run(60_000);
}

test.each([
  ["by name", {}],
  ["with a PSK", { client: { psk: { identity: "meter", key } }, server: { psk: true }, psk: { key } }],
])("a client %s that has moved gets all that waited for its answer", (_name, options) => {
  const link = flood(roaming(["new"], options).from("new"));
  expect([link.delivered("client").length, link.server.datagram.pathValidated]).toEqual([20, true]);
});

test("an address that never answers gets under 500 bytes, and the client loses nothing by coming back", () => {
  const link = flood(roaming([HOME]).from("victim"));
  expect(total(link.sentBy("server"))).toBeLessThan(500);
  expect(link.from(HOME).server.datagram.pathValidated).toBe(true);
  expect(link.run().delivered("client")).toHaveLength(20);
});

test("output that was queued for the old address does not go to the new one", () => {
  const link = roaming([HOME]);
  link.client.send("here");
  link.server.send(KILOBYTE);
  link.server.datagram.setSource("victim");
  link.server.receive(link.client.takeOutput());
  expect(link.server.outputSize).toBeLessThan(100);
});

test("a challenge that was read at one address proves no other", () => {
  const link = roaming(["new"]).from("new").run();
  expect(flood(link.from("victim")).server.datagram.pathValidated).toBe(false);
  // The client now reads the victim's challenge, at an address of its own.
  link.from("new").run();
  expect(flood(link.from("victim")).server.datagram.pathValidated).toBe(false);
  expect(total(link.sentBy("server"))).toBeLessThan(500);
});

test("a lost challenge is repeated to a client that only waits", () => {
  const link = roaming([]).from("new");
  link.server.send(KILOBYTE);
  link.run(1200).tamper = undefined;
  expect(link.run().delivered("client")).toEqual([KILOBYTE]);
});

test("a reply and a close both wait for the answer", () => {
  const link = roaming(["new"]).from("new");
  link.server.send(KILOBYTE);
  link.server.close();
  expect([link.run().delivered("client"), link.of("client", "close").length]).toEqual([[KILOBYTE], 1]);
});
