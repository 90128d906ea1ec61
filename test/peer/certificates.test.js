// The protocol's section 7, and RFC 8446 on certificates.
import { describe, expect, test } from "vitest";
import { CA, certified, FALLBACK, HOLDERS } from "./harness/certificates.js";
import { duel, ROLES } from "./harness/duel.js";
import { CERTIFICATES, EXTERNAL, RESUMED, SCK } from "./harness/modes.js";
import {
  all,
  editing,
  replacing,
  SERVED,
  saying,
  varying,
  withExtensions,
  withFields,
} from "./harness/plans.js";
import { PLANT } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { ACCEPTED_SIGNATURES, SIGNATURES, signature } from "./scripted/certificates.js";
import { keyShare, P256, X25519 } from "./scripted/groups.js";

const OTHER = { client: "server", server: "client" };
const KEYS = {};
for (const role of ROLES) {
  KEYS[role] = {
    ed25519: HOLDERS[role],
    p256: await certified(role, "p256"),
    rsa: await certified(role, "rsa"),
  };
}

const REQUEST = { context: EMPTY, extensions: { signature_algorithms: ACCEPTED_SIGNATURES } };
const RETRY_SHARE = { authorityId: PLANT.id, epoch: EPOCH };
const ENTRY = keyShare(X25519, Buffer.alloc(32, 1));
const WITH_SHARE = { endpoint: { fallback: { ...FALLBACK, keyShare: true } } };

const plain = (role, change) => varying(CERTIFICATES, role, "certificates", change);
const without = (...names) => ({ peer: { tamper: ({ name }) => (names.includes(name) ? [] : undefined) } });
const namesOf = (messages) => messages.map(({ name }) => name);

describe.each(ROLES)("as %s", (role) => {
  const run = (...plans) => duel(CERTIFICATES, role, all(...plans));
  const theirs = KEYS[OTHER[role]];

  test.each(Object.keys(theirs))("signs and verifies with %s", (keyType) => {
    const own = KEYS[role][keyType];
    const endpoint =
      role === "client" ? { fallback: { ...FALLBACK, ...own.pem } } : { certificate: { ...own.pem, ca: CA } };
    const result = run({ endpoint }, plain(role, { holder: theirs[keyType] }));
    expectEnd(result, "closed", SERVED[role]);
    expect(result.link.last("Certificate").entries.map(({ der }) => new Uint8Array(der))).toEqual(own.chain);
    expect(result.link.last("CertificateVerify").algorithm).toBe(own.scheme);
  });

  test("refuses a Finished with neither Certificate nor CertificateVerify", () => {
    expectEnd(run(without("Certificate", "CertificateVerify")), "unexpected_message");
  });

  // Each signature is good under the key's own algorithm, or under the one named.
  test.each([
    ["rsa", "rsa_pkcs1_sha256"],
    ["rsa", "rsa_pss_pss_sha256"],
    ["rsa", "ecdsa_secp256r1_sha256"],
    ["p256", "ecdsa_secp384r1_sha384"],
    ["p256", "rsa_pss_rsae_sha256"],
    ["p256", "ed25519"],
    ["ed25519", "ecdsa_secp256r1_sha256"],
  ])("refuses a key of %s signing as %s", (keyType, scheme) => {
    const holder = { ...theirs[keyType], scheme: SIGNATURES[scheme] };
    expectEnd(run(plain(role, { holder })), ["illegal_parameter", "decrypt_error"]);
  });

  test("refuses a signature by another key", () => {
    const holder = { ...theirs.ed25519, key: HOLDERS[role].key };
    expectEnd(run(plain(role, { holder })), "decrypt_error");
  });

  test("refuses a signature made for the other role", () => {
    const plan = editing("CertificateVerify", (message, link) => {
      message.signature = signature(link, theirs.ed25519, role);
    });
    expectEnd(run(plan), "decrypt_error");
  });

  test("refuses a certificate made for the other role", () => {
    const result = run(plain(role, { holder: HOLDERS[role] }));
    expectEnd(result, ["unsupported_certificate", "bad_certificate"]);
    expect(result.error.code).toMatch(/^certificate-wrong-(purpose|host)$/);
  });

  test("refuses a Certificate with a context", () => {
    expectEnd(run(withFields("Certificate", { context: join([1]) })), ["illegal_parameter", "decode_error"]);
  });

  test("refuses a certificate of no bytes", () => {
    expectEnd(
      run(withFields("Certificate", { entries: [{ der: EMPTY, extensions: EMPTY }] })),
      "decode_error",
    );
  });

  test("refuses a certificate's extension that it did not ask for", () => {
    const plan = editing("Certificate", ({ entries }) =>
      Object.assign(entries[0], { extensions: join([0, 5, 0, 0]) }),
    );
    expectEnd(run(plan), "unsupported_extension");
  });
});

describe("a client", () => {
  const run = (...plans) => duel(CERTIFICATES, "client", all(...plans));
  const atOnce = plain("client", { group: X25519 });

  test("changes only its key_share for a plain retry, and keeps its x", () => {
    const [first, second] = run().link.received;
    expect(first.extensions.key_share).toEqual([]);
    expect(second.extensions.key_share.map(({ group }) => group)).toEqual([P256]);
    expect({ ...second.extensions, key_share: [] }).toEqual(first.extensions);
  });

  test("needs no retry with keyShare", () => {
    const result = run(WITH_SHARE, atOnce);
    expectEnd(result, "closed", SERVED.client);
    expect(namesOf(result.link.sent)).not.toContain("HelloRetryRequest");
  });

  test("with no certificate, answers a request with an empty one", () => {
    const result = run({ endpoint: { fallback: FALLBACK } });
    expectEnd(result, "closed", SERVED.client);
    expect(result.link.last("Certificate").entries).toEqual([]);
  });

  test("sends no first-contact data if it allows fallback", () => {
    const result = duel(SCK.contact, "client", { endpoint: { fallback: FALLBACK } });
    expectEnd(result, "closed", SERVED.client);
    expect(result.link.received[0].extensions).not.toHaveProperty("early_data");
  });

  test("refuses a ServerHello for certificates after a retry with identity_share", () => {
    const retry = withExtensions("HelloRetryRequest", { identity_share: RETRY_SHARE });
    const result = run(WITH_SHARE, atOnce, { peer: { puzzle: 1 } }, retry);
    expectEnd(result, "illegal_parameter");
    expect(namesOf(result.link.received)).toEqual(["ClientHello", "ClientHello"]);
  });

  test.each([
    ["both key_share and identity_share", {}, { identity_share: RETRY_SHARE }],
    ["a group that it did not offer", {}, { key_share: 0x0019 }],
    ["the group of the share that it sent", WITH_SHARE, { key_share: X25519 }],
  ])("refuses a retry with %s", (_, plan, more) => {
    const result = run(plan, withExtensions("HelloRetryRequest", more));
    expectEnd(result, "illegal_parameter");
    expect(result.link.received).toHaveLength(1);
  });

  test("refuses a ServerHello in another group than the retry's", () => {
    expectEnd(run(WITH_SHARE, withExtensions("ServerHello", { key_share: ENTRY })), "illegal_parameter");
  });

  test.each([
    ["without fallback", SCK.full, ["missing_extension", "unsupported_extension", "illegal_parameter"]],
    ["with an external PSK", EXTERNAL.dhe, ["handshake_failure", "missing_extension", "illegal_parameter"]],
    [
      "that resumes, without fallback",
      RESUMED.gateway,
      ["handshake_failure", "missing_extension", "illegal_parameter"],
    ],
  ])("%s refuses a ServerHello for certificates", (_, mode, outcome) => {
    const certificates = { holder: HOLDERS.server };
    const result = duel(
      mode,
      "client",
      all({ peer: { certificates } }, withExtensions("ServerHello", { key_share: ENTRY })),
    );
    expectEnd(result, outcome);
    expect(result.keyLog.join()).not.toContain("HANDSHAKE");
  });

  test("refuses an empty Certificate", () => {
    expectEnd(run(plain("client", { holder: undefined })), "decode_error");
  });

  test("refuses a CertificateRequest without signature_algorithms", () => {
    expectEnd(run(withFields("CertificateRequest", { extensions: { unknown: EMPTY } })), "missing_extension");
  });

  test("refuses a CertificateRequest after the handshake", () => {
    const plan = saying((link) => link.send("CertificateRequest", { ...REQUEST, context: join([1]) }));
    expectEnd(run(plan), "unexpected_message", { authenticated: true });
  });

  describe.each([
    ["an external PSK", EXTERNAL.dhe, {}],
    ["resumption, though it has a certificate", RESUMED.gateway, CERTIFICATES.client().endpoint],
    ["names, though it has a certificate", SCK.full, CERTIFICATES.client().endpoint],
  ])("under %s", (_, mode, endpoint) => {
    test.each([
      ["CertificateRequest", REQUEST],
      ["Certificate", { context: EMPTY, entries: [{ der: HOLDERS.server.chain[0], extensions: EMPTY }] }],
    ])("refuses a %s", (name, value) => {
      const plan = replacing("EncryptedExtensions", (item, link) => [item, link.message(name, value)]);
      expectEnd(duel(mode, "client", all({ endpoint }, plan)), "unexpected_message");
    });
  });
});

describe("a server", () => {
  const run = (...plans) => duel(CERTIFICATES, "server", all(...plans));
  const serving = (more) => ({ endpoint: { certificate: { ...HOLDERS.server.pem, ...more } } });
  const OPTIONAL = serving({ ca: CA, requireClientCertificate: false });
  const ANONYMOUS = plain("server", { holder: undefined });

  test("refuses an empty Certificate if it requires one", () => {
    expectEnd(run(ANONYMOUS), "certificate_required");
  });

  test.each([
    ["sends an empty Certificate", all(OPTIONAL, ANONYMOUS)],
    ["is not asked", serving({ requireClientCertificate: false })],
  ])("calls a client anonymous that %s", (_, plan) => {
    const result = run(plan);
    expectEnd(result, "closed", SERVED.server);
    expect(result.endpoint.peer).toEqual({ kind: "anonymous" });
  });

  test.each([
    ["no Certificate", without("Certificate", "CertificateVerify")],
    ["no CertificateVerify", without("CertificateVerify")],
    ["a CertificateVerify after an empty Certificate", withFields("Certificate", { entries: [] })],
  ])("refuses %s even where a certificate is optional", (_, plan) => {
    expectEnd(run(OPTIONAL, plan), "unexpected_message");
  });

  test.each([
    ["with certificates", CERTIFICATES, serving({ requireClientCertificate: false })],
    ["under an external PSK", EXTERNAL.ke, serving({ ca: CA })],
    ["in a resumption", RESUMED.gateway, serving({ ca: CA })],
    ["under names", SCK.full, serving({ ca: CA })],
  ])("refuses a Certificate that it did not ask for, %s", (_, mode, plan) => {
    const entries = HOLDERS.client.chain.map((der) => ({ der, extensions: EMPTY }));
    const unasked = replacing("Finished", (item, link) => [
      link.message("Certificate", { context: EMPTY, entries }),
      item,
    ]);
    expectEnd(duel(mode, "server", all(plan, unasked)), "unexpected_message");
  });

  test("without a certificate refuses a plain client", () => {
    expectEnd(run({ endpoint: { certificate: undefined } }), "missing_extension");
  });

  test("takes identity_share before certificates", () => {
    const offer = {
      supported_groups: [X25519],
      signature_algorithms: ACCEPTED_SIGNATURES,
      key_share: [ENTRY],
    };
    const result = duel(SCK.full, "server", all(serving({ ca: CA }), withExtensions("ClientHello", offer)));
    expectEnd(result, "closed", SERVED.server);
    expect(result.endpoint.peer.kind).toBe("identity");
  });

  test.each([
    ["no share", { key_share: [] }],
    ["a share in another group", { key_share: [ENTRY] }],
    ["early data", { early_data: EMPTY }],
  ])("refuses a second hello with %s", (_, more) => {
    expectEnd(run(withExtensions("SecondClientHello", more)), "illegal_parameter");
  });
});
