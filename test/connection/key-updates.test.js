// Key updates on a stream, against the peer's limit on records that carry no data.
import { expect, test } from "vitest";
import { pair } from "../support/endpoints.js";

const updatesSent = (link, role) =>
  link.of(role, "trace").filter(({ trace }) => trace.name === "KeyUpdate" && trace.direction === "sent")
    .length;

test.each([
  ["with a message before each", true],
  ["with nothing between them", false],
])("200 in one second, %s, end nothing", (_name, sendsData) => {
  const nowMs = Date.now();
  const link = pair({ now: () => nowMs }, { now: () => nowMs }).run();
  for (let count = 0; count < 200; count++) {
    if (sendsData) link.client.send("21.5");
    link.client.updateKeys();
    link.run();
  }
  link.client.send("end");
  link.run().server.send("done");
  link.run();
  expect([link.delivered("server").at(-1), link.delivered("client")]).toEqual(["end", ["done"]]);
});

test("those of many seconds end nothing when the peer reads them at once", () => {
  let nowMs = Date.now();
  const link = pair({ now: () => nowMs }, { now: () => nowMs }).run();
  for (let count = 0; count < 200; count++, nowMs += 1000) link.client.updateKeys();
  link.client.send("end");
  expect(link.run().delivered("server")).toEqual(["end"]);
});

test("a side that only listens can go on asking for the peer's", () => {
  let nowMs = Date.now();
  const link = pair({ now: () => nowMs }, { now: () => nowMs, trace: true }).run();
  for (let count = 0; count < 100; count++, nowMs += 1000) {
    link.client.updateKeys();
    link.run().server.send("news");
    link.run();
  }
  expect(updatesSent(link, "server")).toBe(100);
});
