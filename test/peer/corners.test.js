// Refusals that no row or column of the matrix reaches, and those that a later check would hide.
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { LOADED } from "./harness/modes/puzzle.js";
import { CERTIFICATES, EXTERNAL, PUZZLE, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, replacing, saying, varying, withExtensions, withFields } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { flipped, join } from "./scripted/bytes.js";
import { frame } from "./scripted/framing.js";
import { P256 } from "./scripted/groups.js";
import { CONTENT } from "./scripted/records.js";

describe("a client refuses", () => {
  test.each([
    [
      "a ServerHello with no key exchange",
      CERTIFICATES,
      withExtensions("ServerHello", { key_share: undefined }),
      "missing_extension",
    ],
    [
      "a session id of 33 bytes",
      SCK.full,
      withFields("ServerHello", { sessionId: Buffer.alloc(33) }),
      "decode_error",
    ],
    [
      "a CertificateRequest with a context",
      CERTIFICATES,
      withFields("CertificateRequest", { context: join([7]) }),
      "illegal_parameter",
    ],
    [
      "offloaded state in a retry that names no epoch",
      RESUMED.offload,
      withExtensions("HelloRetryRequest", { identity_share: undefined, cookie: { value: join([7]) } }),
      "missing_extension",
    ],
    [
      "a puzzle that its application will not solve",
      PUZZLE,
      { answers: { solve: (endpoint) => endpoint.refuse() } },
      "handshake_failure",
    ],
    [
      "a good share under another group's number",
      EXTERNAL.dhe,
      editing("ServerHello", ({ extensions }) => Object.assign(extensions.key_share, { group: P256 })),
      "illegal_parameter",
    ],
  ])("%s", (_, mode, plan, outcome) => {
    expectEnd(duel(mode, "client", plan), outcome);
  });

  test.each([
    [
      "a lifetime over seven days",
      withFields("NewSessionTicket", { lifetime: 604_801 }),
      "illegal_parameter",
    ],
    ["no early_data", withExtensions("NewSessionTicket", { early_data: undefined }), "missing_extension"],
  ])("a ticket with %s", (_, plan, outcome) => {
    expectEnd(duel(SCK.full, "client", plan), outcome, { delivered: ["hello"] });
  });

  test("its own hello, as from an echo service", () => {
    const echo = replacing("ServerHello", (item, link) => [{ ...item, bytes: link.heard[0].content }]);
    const run = duel(SCK.full, "client", echo);
    expectEnd(run, "unexpected_message");
    expect(run.error.code).toBe("not-itls");
  });
});

describe("a server refuses", () => {
  test.each([
    ["no group in common", { supported_groups: [0x7a7a] }, "handshake_failure"],
    ["no signature_algorithms", { signature_algorithms: undefined }, "missing_extension"],
    ["no signature scheme in common", { signature_algorithms: [0x7a7a] }, "handshake_failure"],
  ])("a hello with %s", (_, more, outcome) => {
    const run = duel(CERTIFICATES, "server", withExtensions("ClientHello", more));
    expectEnd(run, outcome);
    expect(run.link.received).toEqual([]);
  });

  test("resumption with no key share", () => {
    expectEnd(
      duel(RESUMED.gateway, "server", withExtensions("ClientHello", { key_share: [] })),
      "illegal_parameter",
    );
  });

  test("a second hello that has lost its key share on the way through a puzzle", () => {
    const plan = all(
      LOADED,
      varying(CERTIFICATES, "server", "certificates", { shares: [P256] }),
      withExtensions("SecondClientHello", { key_share: [] }),
    );
    expectEnd(duel(CERTIFICATES, "server", plan), "illegal_parameter");
  });
});

test.each(ROLES)("a %s takes a chain of ten certificates, and no more", (role) => {
  const chainOf = (length) =>
    editing("Certificate", (message) => {
      message.entries = Array.from({ length }, (_, at) => message.entries[at] ?? message.entries.at(-1));
    });
  expect(duel(CERTIFICATES, role, chainOf(10)).outcome).toBe("closed");
  expectEnd(duel(CERTIFICATES, role, chainOf(11)), "bad_certificate");
  expectEnd(duel(CERTIFICATES, role, chainOf(30)), "bad_certificate");
});

describe.each(ROLES)("on datagrams, a %s drops", (role) => {
  const run = (plan) => duel(SCK.full, role, { ...plan, datagram: true });
  const hello = role === "client" ? "ServerHello" : "ClientHello";

  test("a hello under another message's type", () => {
    const result = run(replacing(hello, (item) => [{ ...item, bytes: flipped(item.bytes, 0) }]));
    expectEnd(result, "stall");
    expect(result.error.code).toBe("connection-lost");
  });

  test("an alert under another record's type", () => {
    const result = run(replacing(hello, ({ key }) => [{ key, type: 25, bytes: join([2, 40]) }]));
    expectEnd(result, "stall");
    expect(result.error.code).toBe("connection-lost");
  });

  test("a record that is 64 or more behind the newest", () => {
    function say(link) {
      for (const sequence of [200, 137, 136, 100]) {
        link.push({ type: CONTENT.data, bytes: frame("text", `${sequence}`), sequence });
      }
    }
    expectEnd(run(saying(say)), "closed", { delivered: ["200", "137", "ping"] });
  });

  test("a message that is eight ahead of the next", () => {
    function say(link) {
      link.push({ ...link.message("KeyUpdate", { request: 2 }), ahead: 8, forged: true });
      link.updateKeys(0);
    }
    expectEnd(run(saying(say)), "closed", { delivered: ["ping"] });
  });
});

test("on datagrams, a client refuses a ticket under the handshake's key", () => {
  const ticket = { lifetime: 0, ageAdd: 0, nonce: join(), ticket: join([7]), extensions: {} };
  const plan = replacing("Finished", (item, link) => [
    item,
    { ...link.message("NewSessionTicket", ticket), name: item.name, hashed: join() },
  ]);
  const run = duel(SCK.full, "client", { ...plan, datagram: true });
  expectEnd(run, "unexpected_message", { authenticated: true });
});
