import { expect, test } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { pair } from "../support/endpoints.js";

const engine = await loadEngine();

function operationsIn(action) {
  const before = engine.curveOperations;
  action();
  return engine.curveOperations - before;
}

test.for(["sck", "yuan-li"])("a client that works ahead under %s does so once, and agrees", (scheme) => {
  const link = pair({ scheme, hideName: false });
  expect(operationsIn(() => link.client.workAhead())).toBeGreaterThan(0);
  expect(operationsIn(() => link.client.workAhead())).toBe(0);
  link.run().client.send("agreed");
  expect(link.run().delivered("server")).toEqual(["agreed"]);
  expect(operationsIn(() => [link.client.workAhead(), link.server.workAhead()])).toBe(0);
});

test("a client that hides its name has done that work for its hello", () => {
  const { client } = pair();
  expect(operationsIn(() => client.workAhead())).toBe(0);
});

test("work done ahead is dropped when a retry asks for a new share", () => {
  const link = pair({ hideName: false });
  link.client.workAhead();
  link.server.receive(link.client.takeOutput());
  link.server.takeEvents();
  link.server.challenge(1);
  link.run().client.send("after a retry");
  expect(link.run().delivered("server")).toEqual(["after a retry"]);
});
