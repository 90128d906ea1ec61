// More records than a header's 16 bits can number, and more key updates than a connection has messages.
import { expect, test } from "vitest";
import { scene } from "./scene.js";

function lose(endpoint, count) {
  for (let sent = 0; sent < count; sent++) {
    endpoint.send("lost");
    while (endpoint.outputSize > 0) endpoint.takeOutput();
  }
}

test.each([
  ["client", 0, 40_000],
  ["client", 30_000, 70_000],
  ["server", 0, 140_000],
])("a %s that has sent %i messages and then loses %i is heard again", (from, before, lost) => {
  const link = scene().run();
  lose(link[from], before);
  link[from].send("before");
  lose(link.run(1000)[from], lost);
  link.run(1000)[from].send("after");
  expect([link.run().delivered(from === "client" ? "server" : "client"), link.errors()]).toEqual([
    ["before", "after"],
    [],
  ]);
});

test("a sender that goes on through a long outage is heard within a second of its end", () => {
  const link = scene().run();
  link.tamper = () => [];
  lose(link.client, 62_000);
  const sendFor = (ms) => {
    for (let at = 0; at < ms; at += 100) link.run(100).client.send("reading");
  };
  sendFor(60_000);
  link.tamper = undefined;
  sendFor(1000);
  expect(link.delivered("server")).toContain("reading");
});

test("a key that the peer never agrees to replace ends the connection", () => {
  const link = scene({ client: { datagram: { retransmission: "aggressive" } } }).run();
  link.tamper = () => [];
  lose(link.client, 62_000);
  expect(link.run().errors()).toMatchObject([{ code: "connection-lost", retryable: true }]);
});

test("key updates in a loop are spaced out before they use up the connection's messages", () => {
  const link = scene({ rttMs: 2 }).run();
  for (let round = 0; round < 4200; round++) link.run(5).client.updateKeys();
  const before = link.run(5).sent.length;
  for (let round = 0; round < 250; round++) link.run(100).client.updateKeys();
  // Each update is a request, an answer and their two ACKs, of which two share a datagram.
  expect(link.sent.length - before).toBe(2 * 3);
});
