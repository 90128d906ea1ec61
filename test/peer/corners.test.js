// Refusals that no row or column of the matrix reaches, and those that a later check would hide.
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { LOADED } from "./harness/modes/puzzle.js";
import { CERTIFICATES, PUZZLE, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, replacing, varying, withExtensions, withFields } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { join } from "./scripted/bytes.js";
import { P256 } from "./scripted/groups.js";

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
  ])("%s", (_, mode, plan, outcome) => {
    expectEnd(duel(mode, "client", plan), outcome);
  });

  test("its own hello, as from an echo service", () => {
    const echo = replacing("ServerHello", (item, link) => [{ ...item, bytes: link.heard[0].content }]);
    const run = duel(SCK.full, "client", echo);
    expectEnd(run, "unexpected_message");
    expect(run.error.code).toBe("not-itls");
  });
});

describe("a server refuses", () => {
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

test.each(ROLES)("a %s takes a chain of ten certificates, and not of eleven", (role) => {
  const chainOf = (length) =>
    editing("Certificate", (message) => {
      message.entries = Array.from({ length }, (_, at) => message.entries[at] ?? message.entries.at(-1));
    });
  expect(duel(CERTIFICATES, role, chainOf(10)).outcome).toBe("closed");
  expectEnd(duel(CERTIFICATES, role, chainOf(11)), "bad_certificate");
});
