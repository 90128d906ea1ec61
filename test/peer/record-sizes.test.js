// record_size_limit (RFC 8449) and max_fragment_length (RFC 6066).
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { CERTIFICATES, POST_QUANTUM, SCK } from "./harness/modes.js";
import { all, SERVED, saying, withExtensions } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { bigEndian, join } from "./scripted/bytes.js";

const LONG = "x".repeat(5000);
const limitOf = (size) => ({ record_size_limit: bigEndian(BigInt(size), 2) });
const codeOf = (code) => ({ max_fragment_length: join([code]) });
const inHellos = (extensions) => ({
  peer: {
    edit: Object.assign(
      {},
      ...["ClientHello", "SecondClientHello"].map((name) => withExtensions(name, extensions).peer.edit),
    ),
  },
});

/** The peer states its limit, and the Endpoint one of 100 bytes. */
const stating = (role, size) =>
  all(
    { endpoint: { maxRecordSize: 100 } },
    role === "client" ? withExtensions("EncryptedExtensions", limitOf(size)) : inHellos(limitOf(size)),
  );

const largest = ({ link }, counts) =>
  Math.max(...link.heard.filter(counts).map(({ content }) => content.length));
const isProtected = ({ level }) => level !== "plaintext";
const sendingLong = { onOpen: (endpoint) => endpoint.send(LONG) };

describe.each(ROLES)("record_size_limit, as %s", (role) => {
  const statedBy = ({ link }) =>
    link.last(role === "client" ? "ClientHello" : "EncryptedExtensions").extensions;

  test.each([64, 513])("a peer's limit of %i bounds each record, with its type", (size) => {
    const run = duel(CERTIFICATES, role, all(stating(role, size), sendingLong));
    expectEnd(run, "closed", SERVED[role]);
    expect(largest(run, isProtected)).toBe(size - 1);
    expect(String(run.link.data("application"))).toContain(LONG);
    expect(statedBy(run)).toMatchObject(limitOf(101));
  });

  test("on datagrams it bounds the handshake's records, and the size of a message", () => {
    const run = duel(
      CERTIFICATES,
      role,
      all(stating(role, 64), { datagram: true, endpoint: { maxRecordSize: 2000 } }),
    );
    expectEnd(run, "closed", SERVED[role]);
    expect([largest(run, isProtected), run.endpoint.maxMessageSize]).toEqual([63, 63]);
  });

  test("a limit above the protocol's leaves records at 16,384 bytes", () => {
    const sending = { onOpen: (endpoint) => endpoint.send(LONG.repeat(4)) };
    expect(largest(duel(SCK.full, role, all(stating(role, 65_535), sending)), isProtected)).toBe(16_384);
  });

  test("a limit under 64 is refused", () => {
    expectEnd(duel(SCK.full, role, stating(role, 63)), "illegal_parameter");
  });

  describe.each([false, true])("its own limit, with datagram %s", (datagram) => {
    const runWith = (size, plan = stating(role, 16_385)) =>
      duel(
        CERTIFICATES,
        role,
        all(
          plan,
          { datagram },
          saying((link) => link.sendText("x".repeat(size))),
        ),
      );

    test("may be reached", () => {
      expectEnd(runWith(100), "closed", { delivered: ["x".repeat(100), "ping"] });
    });

    test("and not passed", () => {
      expectEnd(runWith(101), "record_overflow", { authenticated: true });
    });

    test("unless the peer does not know the extension", () => {
      const run = runWith(101, { endpoint: { maxRecordSize: 100 } });
      expectEnd(run, "closed", { delivered: ["x".repeat(101), "ping"] });
    });
  });
});

describe("a server", () => {
  test.each([1, 2, 3, 4])("echoes the max_fragment_length %i, and keeps to it", (code) => {
    const run = duel(POST_QUANTUM.full, "server", all(inHellos(codeOf(code)), sendingLong));
    expectEnd(run, "closed", SERVED.server);
    expect(run.link.last("EncryptedExtensions").extensions).toMatchObject(codeOf(code));
    // The ServerHello is over 1,024 bytes.
    expect(largest(run, () => true)).toBe(256 << code);
  });

  test.each([0, 5])("refuses the max_fragment_length %i", (code) => {
    expectEnd(duel(SCK.full, "server", inHellos(codeOf(code))), "illegal_parameter");
  });

  test("that is sent both extensions answers only record_size_limit", () => {
    const run = duel(SCK.full, "server", all(inHellos({ ...codeOf(1), ...limitOf(1025) }), sendingLong));
    const { max_fragment_length, record_size_limit } = run.link.last("EncryptedExtensions").extensions;
    expect({ max_fragment_length, record_size_limit }).toEqual(limitOf(16_385));
    expect(largest(run, isProtected)).toBe(1024);
  });

  test("takes early data that is over its own limit, which the client could not know", () => {
    const early = { ...SCK.contact.server().peer.early, send: (link) => link.sendText(LONG) };
    const run = duel(SCK.contact, "server", all(stating("server", 16_385), { peer: { early } }));
    expectEnd(run, "closed", { delivered: [LONG, "ping"] });
  });
});

test.each([limitOf(512), codeOf(1)])(
  "a client refuses an answer that it has not asked for, case %#",
  (extension) => {
    expectEnd(
      duel(SCK.full, "client", withExtensions("EncryptedExtensions", extension)),
      "unsupported_extension",
    );
  },
);
