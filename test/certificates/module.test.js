import { execFile } from "node:child_process";
import * as node from "node:crypto";
import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { CertificateModule, loadCertificateModule } from "../../ts/engine/certificates.js";
import * as abi from "../../ts/engine/certificates-instance.js";
import { certify, createPki, derOf, extension, FLAW_KINDS, KEY_TYPES } from "../support/pki.js";

const pathOf = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const fromHex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");

const WASM = readFileSync(pathOf("build/itls-certificates.wasm"));
const NOW = Date.UTC(2031, 0, 1);
const NOW_SECONDS = NOW / 1000;
const DAY_SECONDS = 86_400;
const CONTENT = Buffer.from("what a CertificateVerify signs");

/** For each key type, its schemes and their hashes. */
const SCHEMES = {
  p256: [[0x0403, "sha256"]],
  p384: [[0x0503, "sha384"]],
  p521: [[0x0603, "sha512"]],
  ed25519: [[0x0807, null]],
  rsa: [
    [0x0804, "sha256"],
    [0x0805, "sha384"],
    [0x0806, "sha512"],
  ],
};

const FAULTS = {
  expired: "CERTIFICATE_EXPIRED",
  "not-yet-valid": "CERTIFICATE_NOT_YET_VALID",
  "self-signed": "CERTIFICATE_SELF_SIGNED",
  untrusted: "CERTIFICATE_UNTRUSTED",
  "wrong-host": "CERTIFICATE_WRONG_HOST",
  "wrong-purpose": "CERTIFICATE_WRONG_PURPOSE",
  "weak-key": "CERTIFICATE_WEAK",
  "weak-hash": "CERTIFICATE_WEAK",
  "issued-by-leaf": "CERTIFICATE_UNTRUSTED",
};

const byKey = async (keys, make) =>
  Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await make(key)])));

const module = await loadCertificateModule();
const pkis = await byKey(KEY_TYPES, (keyType) => createPki({ keyType, now: NOW }));
const leaves = await byKey(KEY_TYPES, (keyType) => pkis[keyType].server({ keyType }));
const [pki, leaf] = [pkis.p256, leaves.p256];
const flawed = await byKey(FLAW_KINDS, (flaw) => pki.server({ flaw }));

function verify(chain, { ca = pki.ca, using = module, ...check } = {}) {
  const ders = typeof chain === "string" ? derOf(chain) : chain;
  return using.verifyChain(ders, using.roots(ca), {
    purpose: "server",
    host: "localhost",
    nowSeconds: NOW_SECONDS,
    ...check,
  });
}

const outcome = (chain, options) => verify(chain, options).fault ?? "ok";
const authority = (options) => certify({ name: "CA", isCa: true, now: NOW, ...options });
const keyAs = (pem, type, format, more) => node.createPrivateKey(pem).export({ type, format, ...more });
const pss = (key, saltLength = node.constants.RSA_PSS_SALTLEN_DIGEST) => ({
  key,
  padding: node.constants.RSA_PKCS1_PSS_PADDING,
  saltLength,
});
const forNode = (keyType, key) => (keyType === "rsa" ? pss(key) : key);
const refusal = (pattern, code = "invalid-certificate") =>
  expect.objectContaining({ name: "ItlsError", code, message: expect.stringMatching(pattern) });

function changed(bytes, at) {
  const copy = Uint8Array.from(bytes);
  copy[at < 0 ? copy.length + at : at] ^= 1;
  return copy;
}

/** A module of its own, whose memory and blocks no other test touches. */
async function isolated(bytes = WASM) {
  const exports = await abi.instantiate(await WebAssembly.compile(bytes));
  return { exports, fresh: new CertificateModule(exports) };
}

describe("the module", () => {
  test("loads once", async () => {
    expect(await loadCertificateModule()).toBe(module);
  });

  test("imports nothing, not even a clock or randomness", () => {
    expect(WebAssembly.Module.imports(new WebAssembly.Module(WASM))).toEqual([]);
  });

  test("has the same results and sizes in C and TypeScript", () => {
    const header = readFileSync(pathOf("wasm/certificates/certificates.h"), "utf8");
    const values = Object.fromEntries(
      [...header.matchAll(/ITLS_CERT_(\w+) = (\d+)/g)].map(([, name, value]) => [name, +value]),
    );
    expect(abi.RESULTS.map((name) => values[name])).toEqual([...abi.RESULTS.keys()]);
    expect([abi.SEED_SIZE, abi.MAX_CHAIN]).toEqual([values.SEED_SIZE, values.MAX_CHAIN]);
  });
});

describe("roots", () => {
  const bundle = `${pkis.rsa.ca}${pki.ca}`;

  test.each([
    ["a bundle", bundle, 2],
    ["an array of text, bytes and DER", [pkis.rsa.ca, Buffer.from(pkis.p384.ca), derOf(pki.ca)[0]], 3],
    ["a BOM and CRLF", Buffer.from(`\ufeff${bundle.replaceAll("\n", "\r\n")}`), 2],
    ["UTF-16", Buffer.from(`\ufeff${bundle}`, "utf16le"), 2],
    ["text and a key around the blocks", Buffer.from(`0 s:CN=é\n${leaf.key}${pki.ca}the end`), 1],
    ["indented lines", bundle.replaceAll("\n", "\n    "), 2],
    ["Node's roots and one more", [...rootCertificates, pki.ca], rootCertificates.length + 1],
  ])("may be %s", (_name, ca, count) => {
    expect(module.roots(ca).count).toBe(count);
    expect(outcome(leaf.cert, { ca })).toBe("ok");
  });

  test.each([
    ["nothing", [], /holds no certificate/],
    ["a path", "./ca.pem", /not its path/],
    ["only a key", leaf.key, /holds no certificate, only: PRIVATE KEY/],
    ["a number", 7, /must be PEM text/],
    ["a block cut short", pki.ca.slice(0, 200) + pki.ca, /no END line/],
    ["bad base64", pki.ca.replace("\n", "\n!"), /not base64/],
    [
      "a block that is no certificate",
      pki.ca + leaf.key.replaceAll("PRIVATE KEY", "CERTIFICATE"),
      /certificate 2 of 2/,
    ],
    ["DER with a byte after it", Buffer.concat([...derOf(pki.ca), Buffer.of(0)]), /not valid X.509/],
  ])("may not be %s", (_name, ca, message) => {
    expect(() => module.roots(ca)).toThrow(refusal(message));
  });

  test("are cached by content, not by identity", () => {
    expect(module.roots([...rootCertificates])).toBe(module.roots(rootCertificates));
    expect(module.roots(Buffer.from(pki.ca))).toBe(module.roots(pki.ca));
    const [der] = derOf(pki.ca);
    const before = module.roots(der);
    expect(module.roots(der.slice())).toBe(before);
    der[der.length - 1] ^= 1;
    expect(module.roots(der)).not.toBe(before);
  });

  test("leave the cache when unused, and still work", () => {
    const [used, unused] = [module.roots(`used\n${pki.ca}`), module.roots(`unused\n${pki.ca}`)];
    for (let i = 0; i < 20; i++) {
      module.roots(`${i}\n${pki.ca}`);
      expect(module.roots(`used\n${pki.ca}`)).toBe(used);
    }
    expect(module.roots(`unused\n${pki.ca}`)).not.toBe(unused);
    expect(
      module.verifyChain(derOf(leaf.cert), unused, { purpose: "server", nowSeconds: NOW_SECONDS }),
    ).toHaveProperty("info");
  });
});

describe("a chain", () => {
  test.each(KEY_TYPES)("of %s keys is accepted, and described as Node does", (keyType) => {
    const known = new node.X509Certificate(leaves[keyType].pem);
    expect(verify(leaves[keyType].cert, { ca: pkis[keyType].ca })).toEqual({
      info: {
        subject: known.subject,
        issuer: known.issuer,
        dnsNames: ["localhost"],
        fingerprint256: known.fingerprint256,
        expiresAt: new Date(known.validTo),
        der: new Uint8Array(known.raw),
      },
    });
  });

  test.each(FLAW_KINDS)("with the flaw %s is refused by name", (flaw) => {
    expect(verify(flawed[flaw].cert)).toEqual({
      fault: FAULTS[flaw],
      detail: expect.stringMatching(/^\w.* \(CN=.*\)$/),
    });
  });

  test("may be in any order after the leaf, with its root and with strangers", () => {
    expect(outcome(leaf.pem + pki.ca + flawed["weak-key"].pem + pki.intermediate.pem)).toBe("ok");
  });

  test("is untrusted without its intermediate, or under another root that it brings along", () => {
    expect(outcome(leaf.pem)).toBe("CERTIFICATE_UNTRUSTED");
    expect(outcome(leaves.p384.cert + pkis.p384.ca)).toBe("CERTIFICATE_UNTRUSTED");
  });

  test("must end at a self-signed root", () => {
    expect(outcome(leaf.cert, { ca: pki.intermediate.pem })).toBe("CERTIFICATE_UNTRUSTED");
    expect(outcome(leaf.cert, { ca: leaf.pem })).toBe("CERTIFICATE_UNTRUSTED");
  });

  test("is judged at the given time, also past 2038 and 2106", async () => {
    const at = (seconds) => outcome(leaf.cert, { nowSeconds: NOW_SECONDS + seconds });
    expect(
      [-DAY_SECONDS - 1, -DAY_SECONDS, 30 * DAY_SECONDS - 0.5, 30 * DAY_SECONDS + 1, 2 ** 32].map(at),
    ).toEqual(["CERTIFICATE_NOT_YET_VALID", "ok", "ok", "CERTIFICATE_EXPIRED", "CERTIFICATE_EXPIRED"]);
    const now = Date.UTC(2200, 0, 1);
    const later = await createPki({ now });
    const { info } = verify((await later.server()).cert, { ca: later.ca, nowSeconds: now / 1000 });
    expect(info.expiresAt).toEqual(new Date("2200-01-31T00:00:00Z"));
  });

  test.each([[{ nowSeconds: Number.NaN }], [{ nowSeconds: 1e30 }], [{ purpose: "any" }]])(
    "is not judged with %o",
    (check) => {
      expect(() => verify(leaf.cert, check)).toThrow(refusal(/a purpose and a time/, "invalid-argument"));
    },
  );

  // Name constraints that permit only good.example, and policy constraints that require an explicit policy.
  const onlyGoodExample = extension("2.5.29.30", true, fromHex(`3012 a010 300e 820c ${hex("good.example")}`));
  const needsPolicy = extension("2.5.29.36", true, fromHex("3003 800100"));

  test.each([
    ["has expired", { days: [-9, -2] }, "CERTIFICATE_EXPIRED"],
    ["is only for e-mail", { purposes: ["email"] }, "CERTIFICATE_WRONG_PURPOSE"],
    ["may not sign certificates", { keyUsage: ["digitalSignature"] }, "CERTIFICATE_UNTRUSTED"],
    ["has a 1024-bit key", { keyType: "rsa1024" }, "CERTIFICATE_WEAK"],
    ["is signed with SHA-1", { hash: "SHA-1" }, "CERTIFICATE_WEAK"],
    ["is constrained to other names", { extensions: [onlyGoodExample] }, "CERTIFICATE_INVALID"],
    ["requires a policy", { extensions: [needsPolicy] }, "CERTIFICATE_INVALID"],
    [
      "has an unknown critical extension",
      { extensions: [extension("1.2.3.4", true, fromHex("0500"))] },
      "CERTIFICATE_INVALID",
    ],
    ["has an unknown plain extension", { extensions: [extension("1.2.3.4", false, fromHex("0500"))] }, "ok"],
  ])("whose intermediate %s", async (_name, options, expected) => {
    const issuer = await authority({ issuer: pki.root, ...options });
    expect(outcome((await pki.server({ issuer })).cert)).toBe(expected);
  });

  test.each([
    ["is signed with SHA-1", { hash: "SHA-1" }, "ok"],
    ["has a 1024-bit key", { keyType: "rsa1024" }, "CERTIFICATE_WEAK"],
    ["has expired", { days: [-9, -2] }, "CERTIFICATE_EXPIRED"],
  ])("whose root %s", async (_name, options, expected) => {
    const root = await authority({ name: "Root", ...options });
    const { cert } = await pki.server({ issuer: await authority({ issuer: root }) });
    expect(outcome(cert, { ca: root.pem })).toBe(expected);
  });

  test("keeps to an intermediate's path length", async () => {
    const last = await authority({ issuer: pki.root, pathLength: 0 });
    const beyond = await authority({ name: "Beyond", issuer: last });
    expect(outcome((await pki.server({ issuer: last })).cert)).toBe("ok");
    expect(verify((await pki.server({ issuer: beyond })).cert).detail).toMatch(/^path length constraint/);
  });

  test("may have 10 certificates, and neither 11 nor none", async () => {
    let issuer = pki.root;
    for (let i = 0; i < 9; i++) issuer = await authority({ name: `CA ${i}`, issuer });
    const { cert } = await pki.server({ issuer });
    expect(outcome(cert)).toBe("ok");
    const tooMany = { fault: "CERTIFICATE_INVALID", detail: "a chain must have from 1 to 10 certificates" };
    expect([verify(cert + pki.ca), verify([])]).toEqual([tooMany, tooMany]);
  });

  test.each([
    ["a byte after it", (der) => Buffer.concat([der, Buffer.of(0)])],
    ["its last byte missing", (der) => der.subarray(0, -1)],
    ["no bytes", () => new Uint8Array(0)],
    ["a length that is not the shortest", (der) => Buffer.concat([fromHex("308300"), der.subarray(2)])],
    ["a wrong signature", (der) => changed(der, -1)],
  ])("is invalid if a certificate has %s", (_name, change) => {
    const [first, second] = derOf(leaf.cert);
    expect(outcome([change(first), second])).toBe("CERTIFICATE_INVALID");
    expect(outcome([first, change(second)])).toBe("CERTIFICATE_INVALID");
  });
});

describe("a leaf", () => {
  test.each([
    [{ purposes: ["client"] }, "CERTIFICATE_WRONG_PURPOSE", "ok"],
    [{ purposes: ["server"] }, "ok", "CERTIFICATE_WRONG_PURPOSE"],
    [{ purposes: ["email"] }, "CERTIFICATE_WRONG_PURPOSE", "CERTIFICATE_WRONG_PURPOSE"],
    [{ purposes: ["server", "client"] }, "ok", "ok"],
    [{ purposes: [], keyUsage: [] }, "ok", "ok"],
    [{ purposes: [], keyUsage: ["keyAgreement"] }, "CERTIFICATE_WRONG_PURPOSE", "CERTIFICATE_WRONG_PURPOSE"],
  ])("with %j, as a server's and a client's", async (options, ...expected) => {
    const { cert } = await pki.client(options);
    expect(["server", "client"].map((purpose) => outcome(cert, { purpose, host: undefined }))).toEqual(
      expected,
    );
  });

  const named = pki.server({
    name: "common.example",
    hosts: [
      "gw.example",
      "*.wild.example",
      "part*.half.example",
      "*.example",
      "10.0.0.1",
      "2001:db8::1",
      "nul.example\0.x",
    ],
  });

  test.each([
    "gw.example",
    "GW.Example",
    "gw.example.",
    "a.wild.example",
    "10.0.0.1",
    "2001:DB8:0::1",
    "[2001:db8::1]",
  ])("matches the host %j", async (host) => {
    expect(outcome((await named).cert, { host })).toBe("ok");
  });

  test.each([
    ...["", ".", ".example", "*.wild.example", "gw.example\0", "gw.example\0.x", "x".repeat(300)],
    ...["common.example", "a.gw.example", "wild.example", "a.b.wild.example", "party.half.example"],
    ...["nul.example", "10.0.0.2", "2001:db8::2", "::ffff:10.0.0.1"],
  ])("does not match the host %j", async (host) => {
    expect(outcome((await named).cert, { host })).toBe("CERTIFICATE_WRONG_HOST");
  });

  test("is never matched by its common name, nor an address by a DNS name", async () => {
    expect(outcome((await pki.server({ name: "localhost", hosts: [] })).cert)).toBe("CERTIFICATE_WRONG_HOST");
    const addressAsName = extension("2.5.29.17", false, fromHex(`300a 8208 ${hex("10.0.0.1")}`));
    const { cert } = await pki.server({ hosts: [], extensions: [addressAsName] });
    expect(verify(cert, { host: undefined }).info.dnsNames).toEqual(["10.0.0.1"]);
    expect(outcome(cert, { host: "10.0.0.1" })).toBe("CERTIFICATE_WRONG_HOST");
  });

  test("is described in printable text", async () => {
    const subject = [{ O: ["a,CN=admin"] }, { CN: ["é\nb"] }];
    const { info } = verify((await pki.server({ subject, hosts: ["localhost", "a\nb", "c\0d"] })).cert);
    expect(info.subject).toBe(String.raw`CN=\C3\A9\0Ab,O=a\,CN=admin`);
    expect(info.dnsNames).toEqual(["localhost"]);
  });

  test("cannot fill a log with its name", async () => {
    const { detail } = verify((await pki.server({ name: "x".repeat(5000), flaw: "expired" })).cert);
    expect(detail).toBe(`certificate has expired (CN=${"x".repeat(197)}...)`);
  });

  test.each([[["digitalSignature"]], [[]], [["digitalSignature", "keyCertSign"]]])(
    "that is self-signed with the key usage %j is trusted only if it is a root, and is still checked",
    async (keyUsage) => {
      const make = () => pki.server({ flaw: "self-signed", keyUsage });
      const [own, namesake] = [await make(), await make()];
      const ca = [namesake.pem, own.pem];
      expect(outcome(own.cert, { ca })).toBe("ok");
      expect(outcome(own.cert, { ca: namesake.pem })).toBe("CERTIFICATE_SELF_SIGNED");
      expect(outcome([changed(derOf(own.pem)[0], -1)], { ca })).toBe("CERTIFICATE_SELF_SIGNED");
      expect(outcome(own.cert, { ca, host: "a.example" })).toBe("CERTIFICATE_WRONG_HOST");
      expect(outcome(own.cert, { ca, purpose: "client" })).toBe("CERTIFICATE_WRONG_PURPOSE");
      expect(outcome(own.cert, { ca, nowSeconds: 2 * NOW_SECONDS })).toBe("CERTIFICATE_EXPIRED");
      expect(outcome((await pki.server({ name: "Child", issuer: own })).cert, { ca })).toBe(
        "CERTIFICATE_UNTRUSTED",
      );
    },
  );

  test.each([
    [{ pss: true, hash: "SHA-256" }, "ok"],
    [{ pss: true, hash: "SHA-1" }, "CERTIFICATE_WEAK"],
    [{ hash: "SHA-512" }, "ok"],
    [{ hash: "SHA-1" }, "CERTIFICATE_WEAK"],
  ])("signed by RSA with %j", async (options, expected) => {
    expect(outcome((await pkis.rsa.server(options)).cert, { ca: pkis.rsa.ca })).toBe(expected);
  });

  test("signed with MD5 is weak", () => {
    const [sha256WithRsa, md5WithRsa] = ["2a864886f70d01010b", "2a864886f70d010104"];
    const [first, second] = derOf(leaves.rsa.cert);
    const der = fromHex(hex(first).replaceAll(sha256WithRsa, md5WithRsa));
    const signed = der.subarray(4, 8 + der.readUInt16BE(6));
    node.sign("md5", signed, pkis.rsa.intermediate.key).copy(der, der.length - 256);
    expect(new node.X509Certificate(der).verify(node.createPublicKey(pkis.rsa.intermediate.key))).toBe(true);
    expect(outcome([der, second], { ca: pkis.rsa.ca })).toBe("CERTIFICATE_WEAK");
  });

  const curveKey = (namedCurve) => node.generateKeyPairSync("ec", { namedCurve }).publicKey;
  const rsaKey = (bits) => {
    const n = fromHex(((1n << BigInt(bits)) - 1n).toString(16).padStart(2 * Math.ceil(bits / 8), "0"));
    return node.createPublicKey({
      format: "jwk",
      key: { kty: "RSA", e: "AQAB", n: n.toString("base64url") },
    });
  };

  test.each([
    ["RSA of 2047 bits", rsaKey(2047), "CERTIFICATE_WEAK"],
    ["RSA of 8192 bits", rsaKey(8192), "ok"],
    ["RSA of 8193 bits", rsaKey(8193), "CERTIFICATE_INVALID"],
    ["P-224", curveKey("secp224r1"), "CERTIFICATE_WEAK"],
    ["secp256k1", curveKey("secp256k1"), "CERTIFICATE_INVALID"],
    ["X25519", node.generateKeyPairSync("x25519").publicKey, "CERTIFICATE_INVALID"],
    ["Ed448", node.generateKeyPairSync("ed448").publicKey, "CERTIFICATE_INVALID"],
  ])("with a key for %s", async (_name, key, expected) => {
    const { cert } = await pki.server({ spki: key.export({ type: "spki", format: "der" }) });
    expect(outcome(cert)).toBe(expected);
  });
});

describe("a signer", () => {
  test.each([
    ...KEY_TYPES.map((keyType) => [keyType, "pkcs8"]),
    ["p256", "sec1"],
    ["p521", "sec1"],
    ["rsa", "pkcs1"],
  ])("takes a %s key as %s, in PEM and DER, and leaves the caller's bytes alone", (keyType, type) => {
    const { cert, key } = leaves[keyType];
    const der = keyAs(key, type, "der");
    for (const form of [keyAs(key, type, "pem"), der]) {
      const signer = module.signer(cert, form);
      expect(signer.chain).toEqual(derOf(cert));
      expect(signer.schemes).toEqual(SCHEMES[keyType].map(([scheme]) => scheme));
    }
    expect(der).toEqual(keyAs(key, type, "der"));
  });

  test("takes one file that holds parameters, key and chain", () => {
    const parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    const file = parameters + keyAs(leaf.key, "sec1", "pem") + leaf.cert;
    expect(module.signer(file, file).chain).toEqual(derOf(leaf.cert));
  });

  const secret = { cipher: "aes-128-cbc", passphrase: "passphrase" };
  const generated = (type, options) =>
    node.generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });
  const sec1 = keyAs(leaf.key, "sec1", "der");

  test.each([
    ["encrypted PKCS #8", keyAs(leaf.key, "pkcs8", "pem", secret), /is encrypted/],
    ["encrypted PKCS #8 in DER", keyAs(leaf.key, "pkcs8", "der", secret), /is encrypted/],
    ["encrypted SEC 1", keyAs(leaf.key, "sec1", "pem", secret), /is encrypted/],
    ["Ed448", generated("ed448"), /unsupported type/],
    ["X25519", generated("x25519"), /unsupported type/],
    ["secp256k1", generated("ec", { namedCurve: "secp256k1" }), /unsupported type/],
    ["P-192", generated("ec", { namedCurve: "prime192v1" }), /unsupported type/],
    ["RSA for PSS only", generated("rsa-pss", { modulusLength: 1024 }), /unsupported type/],
    ["OpenSSH", leaf.key.replaceAll("PRIVATE", "OPENSSH PRIVATE"), /unsupported type/],
    ["another leaf's key", flawed.expired.key, /does not belong/],
    ["the intermediate's key", pki.intermediate.key, /does not belong/],
    ["a key of another type", leaves.rsa.key, /does not belong/],
    ["the leaf's public half with another private one", changed(sec1, 20), /not a valid/],
    [
      "a key with a byte after it",
      Buffer.concat([keyAs(leaf.key, "pkcs8", "der"), Buffer.of(0)]),
      /not a valid/,
    ],
    ["two keys", leaf.key + leaf.key, /holds 2 private keys/],
    ["a certificate", leaf.cert, /holds no private key, only: CERTIFICATE/],
    ["bad base64", leaf.key.replace("\n", "\n!"), /not base64/],
    ["a key without its armour", leaf.key.replaceAll(/-----.*/g, ""), /holds no private key/],
  ])("refuses %s, and quotes none of it", (_name, key, message) => {
    expect(() => module.signer(leaf.cert, key)).toThrow(refusal(message));
    expect(() => module.signer(leaf.cert, key)).toThrow(refusal(/^(?!.*[\w+/]{16})/s));
  });

  test("says when it is the chain that is wrong", () => {
    expect(() => module.signer(leaf.key, leaf.cert)).toThrow(refusal(/^`cert` holds no certificate/));
  });

  test("offers only the hashes that a small RSA key has room for", () => {
    const { cert, key } = flawed["weak-key"];
    expect(module.signer(cert, key).schemes).toEqual([0x0804, 0x0805]);
  });

  test("refuses a scheme that is not its own, and any once released", () => {
    const signer = module.signer(leaf.cert, leaf.key);
    expect(() => signer.sign(0x0503, CONTENT)).toThrow(refusal(/cannot sign/, "invalid-argument"));
    expect(() => signer.sign(0x0403, CONTENT, () => signer.release())).toThrow(
      refusal(/released/, "destroyed"),
    );
    signer.release();
    expect(() => signer.sign(0x0403, CONTENT)).toThrow(refusal(/released/, "destroyed"));
  });

  test.each(["p256", "rsa"])("takes all the randomness for %s from the host", (keyType) => {
    const signer = module.signer(leaves[keyType].cert, leaves[keyType].key);
    const sign = (random) => hex(signer.sign(signer.schemes[0], CONTENT, random));
    const constant = (byte) => (bytes) => bytes.fill(byte);
    expect(sign(constant(0))).toBe(sign(constant(0)));
    expect(sign(constant(0))).not.toBe(sign(constant(1)));
    expect(sign()).not.toBe(sign());
    const broken = () => {
      throw new Error("no entropy");
    };
    expect(() => sign(broken)).toThrow(refusal(/no entropy/, "internal"));
  });

  test("does not repeat an ECDSA nonce when the host repeats its randomness", () => {
    const signer = module.signer(leaf.cert, leaf.key);
    const rOf = (text) => {
      const signature = signer.sign(0x0403, Buffer.from(text), (bytes) => bytes.fill(0));
      return hex(signature.subarray(4, 4 + signature[3]));
    };
    expect(rOf("one")).not.toBe(rOf("two"));
  });
});

describe("a signature", () => {
  const cases = KEY_TYPES.flatMap((keyType) =>
    SCHEMES[keyType].map(([scheme, hash]) => [keyType, hash, scheme]),
  );

  test.each(cases)("by %s with %s passes to and from node:crypto", (keyType, hash, scheme) => {
    const { cert, key } = leaves[keyType];
    const signer = module.signer(cert, key);
    for (const content of [CONTENT, new Uint8Array(0)]) {
      expect(node.verify(hash, content, forNode(keyType, cert), signer.sign(scheme, content))).toBe(true);
      const theirs = node.sign(hash, content, forNode(keyType, key));
      expect(module.verifySignature(signer.chain[0], scheme, content, theirs)).toBe(true);
    }
  });

  test.each(cases)("by %s with %s fails when anything is changed", (keyType, hash, scheme) => {
    const [der] = derOf(leaves[keyType].pem);
    const good = node.sign(hash, CONTENT, forNode(keyType, leaves[keyType].key));
    const attempts = [
      [der, scheme, changed(CONTENT, 0), good],
      [der, scheme, CONTENT, changed(good, -1)],
      [der, scheme, CONTENT, Buffer.concat([good, Buffer.of(0)])],
      [der, scheme, CONTENT, new Uint8Array(0)],
      [der.subarray(1), scheme, CONTENT, good],
      [derOf(pkis[keyType].ca)[0], scheme, CONTENT, good],
      [der, scheme + 0x10000, CONTENT, good],
      ...cases.filter(([, , other]) => other !== scheme).map(([, , other]) => [der, other, CONTENT, good]),
    ];
    expect(attempts.map((attempt) => module.verifySignature(...attempt))).toEqual(attempts.map(() => false));
  });

  test.each([
    ["the right hash on the wrong curve", "p384", 0x0403, "sha256", (key) => key],
    ["ECDSA with SHA-1", "p256", 0x0203, "sha1", (key) => key],
    ["PKCS #1 v1.5", "rsa", 0x0401, "sha256", (key) => key],
    ["PKCS #1 v1.5 called PSS", "rsa", 0x0804, "sha256", (key) => key],
    ["PSS with a shorter salt", "rsa", 0x0804, "sha256", (key) => pss(key, 20)],
    ["rsa_pss_pss with an ordinary RSA key", "rsa", 0x0809, "sha256", (key) => pss(key)],
  ])("fails as %s", (_name, keyType, scheme, hash, options) => {
    const { pem, key } = leaves[keyType];
    expect(
      module.verifySignature(derOf(pem)[0], scheme, CONTENT, node.sign(hash, CONTENT, options(key))),
    ).toBe(false);
  });
});

describe("P-256", () => {
  const ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
  const scalarOf = (value) => fromHex(value.toString(16).padStart(64, "0"));
  const peer = node.createECDH("prime256v1");
  const point = peer.generateKeys();

  test.each([1n, ORDER / 3n, ORDER - 1n])("agrees with node:crypto for the scalar %s", (value) => {
    const scalar = scalarOf(value);
    const known = node.createECDH("prime256v1");
    known.setPrivateKey(scalar);
    expect(hex(module.p256Public(scalar))).toBe(known.getPublicKey("hex"));
    expect(hex(module.p256Shared(scalar, point))).toBe(hex(peer.computeSecret(known.getPublicKey())));
  });

  test.each([
    ["zero", scalarOf(0n)],
    ["the order", scalarOf(ORDER)],
    ["all ones", Buffer.alloc(32, 255)],
    ["31 bytes", Buffer.alloc(31, 1)],
    ["33 bytes", Buffer.concat([Buffer.of(0), scalarOf(1n)])],
  ])("refuses a scalar of %s", (_name, scalar) => {
    expect([module.p256Public(scalar), module.p256Shared(scalar, point)]).toEqual([undefined, undefined]);
  });

  test.each([
    ["off the curve", changed(point, -1)],
    ["compressed", peer.getPublicKey(null, "compressed")],
    ["hybrid", peer.getPublicKey(null, "hybrid")],
    ["at infinity", Buffer.of(0)],
    ["of zeros", Buffer.concat([Buffer.of(4), Buffer.alloc(64)])],
    ["with a byte after it", Buffer.concat([point, Buffer.of(0)])],
    ["of no bytes", Buffer.alloc(0)],
  ])("refuses a point %s", (_name, bad) => {
    expect(module.p256Shared(scalarOf(2n), bad)).toBeUndefined();
  });
});

describe("memory", () => {
  const scalar = node.createHash("sha256").update("scalar").digest();
  const point = module.p256Public(Buffer.alloc(32, 3));

  function signAndVerify(using, { cert, key }) {
    const signer = using.signer(cert, key);
    try {
      const [scheme] = signer.schemes;
      return using.verifySignature(signer.chain[0], scheme, CONTENT, signer.sign(scheme, CONTENT));
    } finally {
      signer.release();
    }
  }

  test("is all given back, after success and after refusal", async () => {
    const { fresh } = await isolated();
    fresh.roots(pki.ca);
    const before = fresh.liveBlocks;
    for (const each of [...Object.values(leaves), ...Object.values(flawed)]) {
      verify(each.cert, { using: fresh });
      expect(signAndVerify(fresh, each)).toBe(true);
      expect(() => fresh.signer(each.cert, pki.root.key)).toThrow(refusal(/does not belong/));
      expect(() => fresh.roots([each.cert, fromHex("3000")])).toThrow(refusal(/not valid X.509/));
    }
    expect(outcome([...derOf(leaf.cert), CONTENT], { using: fresh })).toBe("CERTIFICATE_INVALID");
    expect(fresh.p256Shared(scalar, fresh.p256Public(scalar))).toHaveLength(32);
    expect(fresh.p256Shared(scalar, changed(point, 9))).toBeUndefined();
    expect(fresh.liveBlocks).toBe(before);
  });

  test("is given back by garbage collection, for signers and for roots that have left the cache", async () => {
    setFlagsFromString("--expose-gc");
    const collectGarbage = runInNewContext("gc");
    const { fresh } = await isolated();
    const fillCache = (tag) => {
      for (let i = 0; i < 16; i++) fresh.roots(`${tag} ${i}\n${pki.ca}`);
    };
    fillCache("first");
    const before = fresh.liveBlocks;
    fillCache("second");
    fresh.signer(leaf.cert, leaf.key);
    expect(fresh.liveBlocks).toBeGreaterThan(2 * before);
    await vi.waitFor(
      () => {
        collectGarbage();
        expect(fresh.liveBlocks).toBe(before);
      },
      { timeout: 20_000 },
    );
  });

  /** Whether either end of the secret is in the module's memory, in either byte order. */
  function holds({ memory }, secret) {
    const ends = [secret.subarray(0, 16), secret.subarray(-16)].map((end) => Buffer.from(end));
    return ends.some((end) =>
      [end, Buffer.from(end).reverse()].some((form) => Buffer.from(memory.buffer).includes(form)),
    );
  }

  test.each(KEY_TYPES)("holds no %s key once it is released or refused", async (keyType) => {
    const { exports, fresh } = await isolated();
    const { cert, key } = leaves[keyType];
    const jwk = node.createPrivateKey(key).export({ format: "jwk" });
    const secrets = ["d", "p", "q", "dp", "dq"]
      .filter((name) => jwk[name])
      .map((name) => Buffer.from(jwk[name], "base64url"));
    const found = () => secrets.filter((secret) => holds(exports, secret)).length;

    const signer = fresh.signer(cert, key);
    signer.sign(signer.schemes[0], CONTENT);
    expect(found()).toBe(secrets.length);
    signer.release();
    expect(found()).toBe(0);
    expect(() => fresh.signer(pki.ca, key)).toThrow(refusal(/does not belong/));
    expect(found()).toBe(0);
  });

  test("holds no seed, scalar or shared secret", async () => {
    const { exports, fresh } = await isolated();
    fresh.signer(leaf.cert, leaf.key).sign(0x0403, CONTENT, (seed) => seed.set(scalar));
    expect(holds(exports, scalar)).toBe(false);
    fresh.p256Public(scalar);
    expect(holds(exports, scalar)).toBe(false);
    const shared = fresh.p256Shared(scalar, point);
    expect([holds(exports, scalar), holds(exports, shared)]).toEqual([false, false]);
  });

  /** The module, with the maximum in its memory section lowered from 2 GiB to 2 MiB. */
  function withSmallMemory() {
    const bytes = Buffer.from(WASM);
    const at = bytes.indexOf(fromHex("05 06 01 01 18 808002"));
    expect(at).toBeGreaterThan(0);
    bytes.set(fromHex("a08000"), at + 5);
    return bytes;
  }

  test.each([
    ["roots and a chain", (using) => outcome(leaf.cert, { using }), "ok"],
    ["a bad chain", (using) => outcome(flawed["wrong-host"].cert, { using }), "CERTIFICATE_WRONG_HOST"],
    ["ECDSA", (using) => signAndVerify(using, leaf), true],
    ["RSA", (using) => signAndVerify(using, leaves.rsa), true],
    ["ECDH", (using) => hex(using.p256Shared(scalar, point)), hex(module.p256Shared(scalar, point))],
  ])(
    "running out during %s is an error, and the right answer follows when there is room",
    async (_name, action, expected) => {
      const { exports, fresh } = await isolated(withSmallMemory());
      const hoard = [];
      for (let block = exports.itls_cert_alloc(64); block !== 0; block = exports.itls_cert_alloc(64))
        hoard.push(block);

      const codes = new Set();
      let answer;
      while (answer === undefined && hoard.length > 0) {
        try {
          answer = action(fresh);
        } catch (error) {
          codes.add(error.code);
        }
        exports.itls_cert_free(hoard.pop());
      }
      expect([answer, ...codes]).toEqual([expected, "overloaded"]);

      const { fresh: untroubled } = await isolated();
      action(untroubled);
      expect(fresh.liveBlocks - hoard.length).toBe(untroubled.liveBlocks);
    },
  );
});

// This compiles AWS-LC once more, so only `npm run test:slow` runs it.
const describeSlow = describe.runIf(process.env.ITLS_SLOW_TESTS);

describeSlow("natively, under ASan and UBSan, with each allocation failing and each byte changed", () => {
  const SIGNING = ["key OK", "sign OK", "verify-signature OK"];

  async function sweep({ cert, key }, ca, host) {
    const inputs = [keyAs(key, "pkcs8", "der"), ...derOf(ca + cert)].map(hex);
    const program = pathOf("build/c-tests-certificates");
    const { stdout } = await promisify(execFile)(program, [String(NOW_SECONDS), host, ...inputs]).catch(
      (error) => {
        throw new Error(`${error.code}: ${error.stdout}${error.stderr}`);
      },
    );
    return stdout
      .trim()
      .split("\n")
      .map((line) => line.replace(/\d+$/, (result) => abi.RESULTS[result]));
  }

  const pinned = flawed["self-signed"];

  test.for([
    ["P-256", leaf, pki.ca, "localhost", "OK", SIGNING],
    ["Ed25519, for an address", leaves.ed25519, pkis.ed25519.ca, "::1", "OK", SIGNING],
    ["RSA", leaves.rsa, pkis.rsa.ca, "localhost", "OK", SIGNING],
    ["a leaf that is its own root", pinned, pinned.pem, "localhost", "OK", SIGNING],
    ["a weak leaf", flawed["weak-hash"], pki.ca, "127.0.0.1", "CERTIFICATE_WEAK", SIGNING],
    [
      "the wrong host and key",
      { ...leaf, key: pki.root.key },
      pki.ca,
      "a.example",
      "CERTIFICATE_WRONG_HOST",
      ["key KEY_MISMATCH"],
    ],
  ])("%s", { timeout: 300_000 }, async ([, subject, ca, host, verdict, signing]) => {
    expect(await sweep(subject, ca, host)).toEqual([
      "roots OK",
      "chain OK",
      `verify-chain ${verdict}`,
      ...signing,
      "p256-public OK",
      "p256-shared OK",
    ]);
  });
});
