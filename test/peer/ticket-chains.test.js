// From its second ticket on, a gateway takes K from powers of a pairing that the ticket's state holds.
import { describe, expect, test } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { duel } from "./harness/duel.js";
import { send } from "./harness/modes/row.js";
import { EARLY_TEXT, HIDDEN, SCK, YUAN_LI } from "./harness/modes.js";
import { hex } from "./scripted/bytes.js";

const engine = await loadEngine();
const GT_SIZE = 576;

/** Three connections after a full one, each with the ticket of the one before. */
function chain(mode, endpoint = {}, name = "sensor-17") {
  let last = duel(mode, "server", { endpoint, peer: { name }, seed: "connection 0" });
  const sizeOf = (run) => (run.ofType("ticket")[0]?.state ?? run.link.last("NewSessionTicket").ticket).length;
  const firstSize = sizeOf(last);
  return [1, 2, 3].map((count) => {
    const store = Object.fromEntries(last.ofType("ticket").map(({ id, state }) => [hex(id), state]));
    const peer = { name, early: { ticket: last.link.last("NewSessionTicket"), time: 0, send } };
    const before = engine.curveOperations;
    last = duel(mode, "server", { endpoint, store, peer, seed: `connection ${count}` });
    expect(last.delivered).toEqual([EARLY_TEXT, "ping"]);
    return { work: engine.curveOperations - before, growth: sizeOf(last) - firstSize };
  });
}

describe.each([
  ["hidden", HIDDEN.full],
  ["in the clear", SCK.full],
])("with the name %s", (_, mode) => {
  test("stored state gains the pairing, and later connections are spared it", () => {
    const [first, second, third] = chain(mode);
    expect([first.growth, second.growth, third.growth]).toEqual([GT_SIZE, GT_SIZE, GT_SIZE]);
    expect(second.work).toBeLessThan(first.work);
    expect(third.work).toBe(second.work);
  });

  test("a stateless ticket does not grow", () => {
    expect(chain(mode, { tickets: { stateless: true } }).map(({ growth }) => growth)).toEqual([0, 0, 0]);
  });
});

test("the longest hidden name leaves room for it", () => {
  expect(chain(HIDDEN.full, {}, "n".repeat(255)).at(-1).growth).toBe(GT_SIZE);
});

test("state does not grow under yuan-li, whose K has no such factor", () => {
  expect(chain(YUAN_LI.full).map(({ growth }) => growth)).toEqual([0, 0, 0]);
});
