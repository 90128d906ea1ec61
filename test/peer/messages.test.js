// The protocol's section 8.
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { SCK } from "./harness/modes.js";
import { all, saying } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { chunks, EMPTY, join } from "./scripted/bytes.js";
import { frame, prefix } from "./scripted/framing.js";

const OPENED = { authenticated: true };
const PINGED = { delivered: ["ping"] };
const PING_ECHO = { kind: "text", payload: join("ping") };

const sending = (...parts) => saying((link) => link.sendBytes(join(...parts)));
const control = (...parts) => frame("control", join(...parts));

/** Sends these bytes, and then nothing but the alert, if one is named. */
function endingWith(bytes, alert) {
  function talk(link) {
    link.sendBytes(bytes);
    if (alert !== undefined) {
      link.sendAlert(alert);
    }
  }
  return { peer: { greet: undefined, talk } };
}

describe.each(ROLES)("as %s", (role) => {
  const run = (plan) => duel(SCK.full, role, plan);

  test("messages keep their kind and size, in both directions", () => {
    const messages = [0, 15, 16, 4095, 4096, 40_000].flatMap((size) => [
      { kind: "binary", payload: Buffer.alloc(size, 0xff) },
      { kind: "text", payload: Buffer.alloc(size, "t") },
    ]);
    const result = run(sending(...messages.map(({ kind, payload }) => frame(kind, payload))));
    expect(result.outcome).toBe("closed");
    expect(
      result.link
        .data()
        .equals(join(...[...messages, PING_ECHO].map(({ kind, payload }) => frame(kind, payload)))),
    ).toBe(true);
  });

  test.each([2, 4, 8])("a prefix of %i bytes need not be the shortest, or lie in one record", (size) => {
    const plan = saying((link) => {
      for (const piece of chunks(join(prefix("text", 3, size), "€"), 1)) {
        link.sendBytes(piece);
      }
    });
    expectEnd(run(plan), "closed", { delivered: ["€", "ping"] });
  });

  test("text keeps its byte order mark", () => {
    expectEnd(run(sending(frame("text", "\ufeffa"))), "closed", { delivered: ["\ufeffa", "ping"] });
  });

  test.each([
    ["a stray continuation byte", [0x80]],
    ["an overlong form", [0xc0, 0xaf]],
    ["a surrogate", [0xed, 0xa0, 0x80]],
    ["a code point past U+10FFFF", [0xf4, 0x90, 0x80, 0x80]],
    ["half a character", [0xe2, 0x82]],
  ])("text with %s is refused, and nothing after it is delivered", (_, bytes) => {
    const plan = sending(frame("text", "good"), frame("text", bytes), frame("text", "later"));
    expectEnd(run(plan), "decode_error", { delivered: ["good"] });
  });

  test("a message of maxMessageSize is delivered", () => {
    const plan = all({ endpoint: { maxMessageSize: 100 } }, sending(frame("text", "m".repeat(100))));
    expectEnd(run(plan), "closed", { delivered: ["m".repeat(100), "ping"] });
  });

  test.each([
    ["binary", 101, 100],
    ["text", 2 ** 24 + 1, undefined],
    ["control", 2 ** 24 + 1, undefined],
    ["reserved", 2 ** 24 + 1, undefined],
    ["binary", 2 ** 32 + 1, undefined],
    ["binary", 2n ** 60n - 1n, undefined],
  ])("a %s message of %s bytes is refused at its prefix", (kind, size, maxMessageSize) => {
    const result = run(all({ endpoint: { maxMessageSize } }, endingWith(prefix(kind, size))));
    expectEnd(result, "record_overflow", OPENED);
    expect(result.error.code).toBe("message-too-large");
  });

  test.each([
    ["a reserved message", frame("reserved", "anything")],
    ["an empty reserved message", frame("reserved", EMPTY)],
    ["a reserved message of several records", frame("reserved", Buffer.alloc(40_000, 1))],
    ["an unknown control message", control([200], "anything")],
    ["an empty control message", control()],
    ["a pong that nobody asked for", control([2], "anything")],
  ])("%s is ignored", (_, bytes) => {
    const result = run(sending(bytes));
    expectEnd(result, "closed", PINGED);
    expect(result.link.messages()).toEqual([PING_ECHO]);
  });

  test.each([0, 5, 1000])("a ping is answered with its payload of %i bytes", (size) => {
    const payload = Buffer.alloc(size, "payload");
    const result = run(sending(control([1], payload)));
    expectEnd(result, "closed", PINGED);
    expect(result.link.messages()).toEqual([{ kind: "control", payload: join([2], payload) }, PING_ECHO]);
  });

  test("ping and close are written as control messages", () => {
    function onOpen(endpoint) {
      endpoint.ping();
      endpoint.close({ code: 4001, reason: "später" });
    }
    const result = run(all({ onOpen }, sending()));
    expectEnd(result, "closed", PINGED);
    expect(result.link.data()).toEqual(join(control([1]), control([3, 0x0f, 0xa1], "später")));
  });

  test.each([
    ["a code and a reason", control([3, 0x0f, 0xa1], "später"), 4001, "später"],
    ["a code alone", control([3, 0xff, 0xff]), 65_535, ""],
    ["half a code", control([3, 7]), undefined, undefined],
    ["neither", EMPTY, undefined, undefined],
  ])("a close with %s is reported and answered", (_, bytes, code, reason) => {
    const result = run(endingWith(bytes, "close_notify"));
    expectEnd(result, "closed", OPENED);
    expect(result.ofType("close")).toEqual([{ type: "close", code, reason }]);
  });

  test("a close code without close_notify is a cut connection", () => {
    const result = run(endingWith(join(frame("text", "last"), control([3, 3, 0xe8]))));
    expectEnd(result, "stall", { delivered: ["last"] });
    expect(result.ofType("close")).toEqual([]);
  });

  test.each([
    ["a payload", join(prefix("text", 9), "half")],
    ["a prefix", prefix("text", 100).subarray(0, 1)],
    ["a reserved message", join(prefix("reserved", 9), "half")],
  ])("close_notify inside %s is an error", (_, half) => {
    const result = run(endingWith(half, "close_notify"));
    expectEnd(result, ["decode_error", "unexpected_message"], OPENED);
    expect(result.ofType("close")).toEqual([]);
  });

  test("what follows close_notify is ignored", () => {
    expectEnd(run(saying((link) => link.sendAlert("close_notify"))), "closed", OPENED);
  });

  test("with ALPN, bytes that look like a ping are only bytes", () => {
    const result = duel(SCK.alpn, role, sending(control([1])));
    expectEnd(result, "closed", { delivered: [String(control([1])), "ping"] });
    expect(result.link.data()).toEqual(join(control([1]), "ping"));
  });
});
