// The fields and extensions of the handshake messages.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { EARLY_TEXT, SCK } from "./harness/modes.js";
import {
  all,
  doubling,
  editing,
  replacing,
  SERVED,
  saying,
  withExtensions,
  withFields,
} from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { TIME } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { TLS_1_2, TLS_1_3 } from "./scripted/messages.js";

// RFC 8446 forbids a duplicate without naming its alert.
const DUPLICATE = ["illegal_parameter", "decode_error"];
const X25519_SHARE = join([0, 29, 0, 32], Buffer.alloc(32, 9));
const PSK_OFFER = join([0, 7, 0, 1, 7, 0, 0, 0, 0], [0, 33, 32], Buffer.alloc(32));

const reversing = (message) =>
  editing(message, (value) => {
    value.extensions = Object.fromEntries(Object.entries(value.extensions).reverse());
  });

describe("a server", () => {
  const extensions = (more) => withExtensions("ClientHello", more);
  const fields = (more) => withFields("ClientHello", more);

  test.each([
    ["an unknown extension", extensions({ unknown: join("anything") })],
    ["unknown versions", extensions({ supported_versions: [0x7a7a, TLS_1_3, TLS_1_2] })],
    ["unknown suites", fields({ suites: [0x7a7a, 0xc02f, 0x1301] })],
    ["the order of extensions", reversing("ClientHello")],
    [
      "the extensions of a client with fallback",
      extensions({
        supported_groups: join([0, 2, 0, 29]),
        signature_algorithms: join([0, 2, 4, 3]),
        server_name: join([0, 10, 0, 0, 7], "gateway"),
        key_share: join([0, 36], X25519_SHARE),
      }),
    ],
    [
      "a pre-shared key that it does not know",
      extensions({ psk_key_exchange_modes: join([1, 1]), pre_shared_key: PSK_OFFER }),
    ],
  ])("ignores %s", (_, plan) => {
    const run = duel(SCK.full, "server", plan);
    expectEnd(run, "closed", SERVED.server);
    expect(Object.keys(run.link.received[0].extensions)).toEqual(["supported_versions", "identity_share"]);
  });

  test.each([
    ["two supported_versions", doubling("ClientHello", "supported_versions"), DUPLICATE],
    ["two identity_share", doubling("ClientHello", "identity_share"), DUPLICATE],
    ["an unknown extension twice", extensions({ unknown: EMPTY, "unknown again": EMPTY }), DUPLICATE],
    ["no supported_versions", extensions({ supported_versions: undefined }), "protocol_version"],
    ["TLS 1.2 alone", extensions({ supported_versions: [TLS_1_2] }), "protocol_version"],
    ["an empty list of versions", extensions({ supported_versions: [] }), "decode_error"],
    ["no identity_share", extensions({ identity_share: undefined }), "missing_extension"],
    ["early_data alone", extensions({ early_data: EMPTY }), "missing_extension"],
    ["early_key alone", extensions({ early_key: { time: TIME, ticket: EMPTY } }), "missing_extension"],
    [
      "early_data with a body",
      extensions({ early_data: join([0]), early_key: { time: TIME, ticket: EMPTY } }),
      "decode_error",
    ],
    [
      "pre_shared_key that is not last",
      extensions({ pre_shared_key: PSK_OFFER, psk_key_exchange_modes: join([1, 1]) }),
      "illegal_parameter",
    ],
    ["the legacy version of SSL 3.0", fields({ version: 0x0300 }), "protocol_version"],
    ["a session id of 33 bytes", fields({ sessionId: Buffer.alloc(33) }), "decode_error"],
    ["no suite in common", fields({ suites: [0xc02f] }), "handshake_failure"],
    ["an empty list of suites", fields({ suites: [] }), "decode_error"],
    ["half a suite", fields({ suites: join([0x13, 1, 0x13]) }), "decode_error"],
    ["a second compression method", fields({ compression: join([1, 0]) }), "illegal_parameter"],
  ])("refuses %s", (_, plan, outcome) => {
    expectEnd(duel(SCK.full, "server", plan), outcome);
  });

  test("selects by the client's order of suites", () => {
    const run = duel(SCK.full, "server", { peer: { suites: [0x1305, 0x1301] } });
    expectEnd(run, "closed", SERVED.server);
    expect(run.link.received[0].suite).toBe(0x1305);
  });
});

describe("a client", () => {
  test("sends a plain hello with nothing to spare", () => {
    const [hello] = duel(SCK.full, "client").link.received;
    expect(hello).toMatchObject({ version: TLS_1_2, sessionId: EMPTY, compression: join([0]) });
    expect(Object.keys(hello.extensions)).toEqual(["supported_versions", "identity_share"]);
    expect(hello.extensions.supported_versions).toEqual([TLS_1_3]);
  });

  test.each([
    ["the order of extensions in a ServerHello", reversing("ServerHello")],
    ["the order of extensions in a ticket", reversing("NewSessionTicket")],
    ["an unknown extension in a ticket", withExtensions("NewSessionTicket", { unknown: join("anything") })],
    ["a ticket's nonce and age_add", withFields("NewSessionTicket", { nonce: join("nonce"), ageAdd: 7 })],
  ])("ignores %s", (_, plan) => {
    const run = duel(SCK.full, "client", plan);
    expectEnd(run, "closed", SERVED.client);
    expect(run.ofType("ticket")).toHaveLength(1);
  });

  test.each([
    ["ServerHello", "an unknown extension", { unknown: EMPTY }, "unsupported_extension"],
    ["ServerHello", "key_share", { key_share: X25519_SHARE }, "illegal_parameter"],
    ["ServerHello", "pre_shared_key", { pre_shared_key: join([0, 0]) }, "illegal_parameter"],
    ["ServerHello", "TLS 1.2 in supported_versions", { supported_versions: TLS_1_2 }, "illegal_parameter"],
    ["ServerHello", "no supported_versions", { supported_versions: undefined }, "protocol_version"],
    ["ServerHello", "no identity_share", { identity_share: undefined }, "missing_extension"],
    ["EncryptedExtensions", "an unknown extension", { unknown: EMPTY }, "unsupported_extension"],
    ["EncryptedExtensions", "unsolicited server_name", { server_name: EMPTY }, "unsupported_extension"],
    ["EncryptedExtensions", "unsolicited ALPN", { alpn: ["mqtt"] }, "unsupported_extension"],
    ["EncryptedExtensions", "unsolicited early_data", { early_data: EMPTY }, "unsupported_extension"],
  ])("refuses %s with %s", (message, _, more, outcome) => {
    expectEnd(duel(SCK.full, "client", withExtensions(message, more)), outcome);
  });

  // The client knows each of these, and has offered all but the cookie. Their fault is their place.
  test.each([
    ["ServerHello", "early_data", EMPTY],
    ["ServerHello", "early_key", EMPTY],
    ["ServerHello", "alpn", join([0, 5, 4], "mqtt")],
    ["ServerHello", "cookie", join([0, 1, 7])],
    ["EncryptedExtensions", "supported_versions", join([3, 4])],
    ["EncryptedExtensions", "hidden_share", EMPTY],
    ["EncryptedExtensions", "early_key", EMPTY],
    ["NewSessionTicket", "supported_versions", join([3, 4])],
    ["NewSessionTicket", "alpn", join([0, 5, 4], "mqtt")],
  ])("refuses %s with a misplaced %s", (message, name, body) => {
    const plan = all(
      { endpoint: { alpn: "mqtt" }, peer: { alpn: "mqtt" } },
      withExtensions(message, { [name]: body }),
    );
    const delivered = message === "NewSessionTicket" ? ["hello"] : [];
    expectEnd(duel(SCK.contact, "client", plan), "illegal_parameter", { delivered });
  });

  test.each([
    ["ServerHello", "supported_versions"],
    ["ServerHello", "identity_share"],
    ["EncryptedExtensions", "early_data"],
    ["NewSessionTicket", "early_data"],
    ["NewSessionTicket", "identity_share"],
  ])("refuses %s with two %s", (message, name) => {
    const delivered = message === "NewSessionTicket" ? ["hello"] : [];
    expectEnd(duel(SCK.contact, "client", doubling(message, name)), DUPLICATE, { delivered });
  });

  test.each([
    ["a session id that it did not send", { sessionId: Buffer.alloc(32, 1) }],
    ["a suite that it did not offer", { suite: 0x1302 }],
    ["compression", { compression: 1 }],
  ])("refuses a ServerHello with %s", (_, fields) => {
    const plan = all({ endpoint: { suites: ["TLS_AES_128_GCM_SHA256"] } }, withFields("ServerHello", fields));
    expectEnd(duel(SCK.full, "client", plan), "illegal_parameter");
  });

  test.each(["HelloRetryRequest", "ServerHello"])(
    "refuses a %s with the legacy version of SSL 3.0",
    (name) => {
      expectEnd(duel(SCK.retry, "client", withFields(name, { version: 0x0300 })), "protocol_version");
    },
  );

  test("keeps no ticket whose lifetime is zero", () => {
    const run = duel(SCK.full, "client", withFields("NewSessionTicket", { lifetime: 0 }));
    expectEnd(run, "closed", SERVED.client);
    expect(run.ofType("ticket")).toEqual([]);
  });

  test("refuses an empty ticket", () => {
    const run = duel(SCK.full, "client", withFields("NewSessionTicket", { ticket: EMPTY }));
    expectEnd(run, "decode_error", { delivered: ["hello"] });
  });
});

describe("messages that have no place in the handshake", () => {
  const CERTIFICATE_MESSAGES = [
    ["Certificate", { context: EMPTY, entries: EMPTY }],
    ["CertificateRequest", { context: EMPTY, extensions: { signature_algorithms: join([0, 2, 4, 3]) } }],
    ["CertificateVerify", { algorithm: 0x0403, signature: Buffer.alloc(64) }],
  ];

  describe.each(["client", "server"])("a %s refuses", (role) => {
    test.each([...CERTIFICATE_MESSAGES, ["EndOfEarlyData", {}]])("%s before the Finished", (name, value) => {
      const plan = replacing("Finished", (item, link) => [link.message(name, value), item]);
      expectEnd(duel(SCK.full, role, plan), "unexpected_message");
    });

    test.each([...CERTIFICATE_MESSAGES, ["Finished", { verifyData: Buffer.alloc(32) }]])(
      "%s after the handshake",
      (name, value) => {
        const run = duel(
          SCK.full,
          role,
          saying((link) => link.send(name, value)),
        );
        expectEnd(run, "unexpected_message", { authenticated: true });
      },
    );
  });

  test("a server refuses a NewSessionTicket", () => {
    const plan = saying(function* (link) {
      link.send("NewSessionTicket", yield* link.receive("NewSessionTicket"));
    });
    expectEnd(duel(SCK.full, "server", plan), "unexpected_message", { authenticated: true });
  });

  test("a server refuses renegotiation", () => {
    const plan = saying((link) => link.push({ ...link.sent[0], key: link.writeKey }));
    expectEnd(duel(SCK.full, "server", plan), "unexpected_message", { authenticated: true });
  });
});

describe("ALPN", () => {
  test.each([
    ["no protocol", undefined, "no_application_protocol"],
    ["one that it did not offer", ["http/1.1"], "illegal_parameter"],
    ["a prefix of one that it offered", ["mqt"], "illegal_parameter"],
    ["two protocols", ["mqtt", "coap"], ["decode_error", "illegal_parameter"]],
    ["an empty name", [""], "decode_error"],
    ["an empty list", [], "decode_error"],
  ])("a client refuses %s", (_, alpn, outcome) => {
    expectEnd(duel(SCK.alpn, "client", withExtensions("EncryptedExtensions", { alpn })), outcome);
  });

  test("a client takes its second choice", () => {
    const run = duel(SCK.alpn, "client", { peer: { alpn: "coap" } });
    expectEnd(run, "closed", SERVED.client);
    expect(run.endpoint.alpn).toBe("coap");
  });

  test.each([
    ["no protocol in common", ["http/1.1"], "no_application_protocol"],
    ["an empty name", ["mqtt", ""], "decode_error"],
    ["an empty list", [], "decode_error"],
  ])("a server refuses %s", (_, alpn, outcome) => {
    expectEnd(duel(SCK.alpn, "server", { peer: { alpn } }), outcome);
  });

  test("early data is a byte stream too", () => {
    const run = duel(SCK.contact, "server", { endpoint: { alpn: "mqtt" }, peer: { alpn: ["mqtt"] } });
    expectEnd(run, "closed", { delivered: [EARLY_TEXT, "ping"] });
    expect(String(run.link.data())).toBe(`${EARLY_TEXT}ping`);
  });
});
