// From its second ticket on, a gateway takes K from powers of a pairing that the ticket's state holds.
import { createCipheriv, createDecipheriv, createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { duel } from "./harness/duel.js";
import { send } from "./harness/modes/row.js";
import { EARLY_TEXT, HIDDEN, SCK, YUAN_LI } from "./harness/modes.js";
import { PLANT } from "./harness/vectors.js";
import { EPOCH, SEALING_KEYS } from "./harness/world.js";
import { hex } from "./scripted/bytes.js";
import { encode, serverKey } from "./scripted/curve.js";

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
    // The module does not count the addon's work.
    expect(second.work < first.work).toBe(engine.addon === undefined);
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

// Such a thief needs only to read a shared store. With a pairing of its own choice, it would need no client's key.
test("a pairing in a stateless ticket that the gateway's own keys have forged is not used", () => {
  const key = createHmac("sha256", SEALING_KEYS[0].subarray(4))
    .update(encode(serverKey(PLANT, EPOCH, "gateway").sk))
    .digest();
  const [HEADER_SIZE, TAG_SIZE] = [17, 16];
  const cipherOf = (create, sealed) => create("chacha20-poly1305", key, sealed.subarray(5, HEADER_SIZE));
  const opened = (sealed) =>
    cipherOf(createDecipheriv, sealed).update(sealed.subarray(HEADER_SIZE, -TAG_SIZE));

  function secondTicket(name) {
    const first = duel(SCK.full, "server", { peer: { name }, seed: "first" });
    const early = { ticket: first.link.last("NewSessionTicket"), time: 0, send };
    const second = duel(SCK.full, "server", { store: first.store, peer: { name, early }, seed: "second" });
    return { message: second.link.last("NewSessionTicket"), sealed: second.ofType("ticket")[0].state };
  }

  const [own, other] = ["sensor-17", "sensor-18"].map(secondTicket);
  const state = Buffer.concat([
    opened(own.sealed).subarray(0, -GT_SIZE),
    opened(other.sealed).subarray(-GT_SIZE),
  ]);
  const cipher = cipherOf(createCipheriv, own.sealed);
  const ticket = Buffer.concat([
    own.sealed.subarray(0, HEADER_SIZE),
    cipher.update(state),
    cipher.final(),
    cipher.getAuthTag(),
  ]);
  const early = { ticket: { ...own.message, ticket }, time: 0, send };
  // The real client's K comes from its name, so it agrees with the gateway only if the gateway's does too.
  expect(duel(SCK.full, "server", { peer: { early } }).delivered).toEqual([EARLY_TEXT, "ping"]);
});
