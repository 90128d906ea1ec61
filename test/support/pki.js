// Certificates for tests and benchmarks, made at run time. Everything given out is PEM.
import "reflect-metadata";
import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const DAY_MS = 86_400_000;

const ecdsa = (namedCurve) => ({ name: "ECDSA", namedCurve });
const rsa = (modulusLength) => ({
  name: "RSASSA-PKCS1-v1_5",
  modulusLength,
  publicExponent: new Uint8Array([1, 0, 1]),
});

const ALGORITHMS = {
  p256: ecdsa("P-256"),
  p384: ecdsa("P-384"),
  p521: ecdsa("P-521"),
  ed25519: { name: "Ed25519" },
  rsa: rsa(2048),
  rsa1024: rsa(1024),
  rsa3072: rsa(3072),
  rsa4096: rsa(4096),
};

export const KEY_TYPES = ["p256", "p384", "p521", "ed25519", "rsa"];

const PURPOSES = {
  server: x509.ExtendedKeyUsage.serverAuth,
  client: x509.ExtendedKeyUsage.clientAuth,
  email: x509.ExtendedKeyUsage.emailProtection,
};

/** The DER of each certificate in PEM text. */
export function derOf(pem) {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  return blocks.map((block) => new Uint8Array(new X509Certificate(block).raw));
}

/** For the `extensions` option. `value` is DER. */
export function extension(oid, critical, value) {
  return new x509.Extension(oid, critical, new Uint8Array(value));
}

async function generateKeys(keyType) {
  const algorithm = { ...ALGORITHMS[keyType], hash: "SHA-256" };
  const { publicKey, privateKey } = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  return { algorithm, publicKey, pkcs8: Buffer.from(await crypto.subtle.exportKey("pkcs8", privateKey)) };
}

async function signingWith({ algorithm, pkcs8 }, { hash = "SHA-256", pss = false }) {
  const padding = pss
    ? { name: "RSA-PSS", saltLength: hash === "SHA-1" ? 20 : Number(hash.slice(4)) / 8 }
    : {};
  const signingAlgorithm = { ...algorithm, hash, ...padding };
  const signingKey = await crypto.subtle.importKey("pkcs8", pkcs8, signingAlgorithm, false, ["sign"]);
  return { signingAlgorithm, signingKey };
}

function extensionsOf({ isCa = false, pathLength, keyUsage, purposes = [], hosts = [], extensions = [] }) {
  const usages = keyUsage ?? (isCa ? ["keyCertSign"] : ["digitalSignature"]);
  const usageBits = usages.reduce((bits, usage) => bits | x509.KeyUsageFlags[usage], 0);
  const names = hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }));
  return [
    new x509.BasicConstraintsExtension(isCa, pathLength, true),
    usages.length > 0 && new x509.KeyUsagesExtension(usageBits, true),
    purposes.length > 0 && new x509.ExtendedKeyUsageExtension(purposes.map((purpose) => PURPOSES[purpose])),
    names.length > 0 && new x509.SubjectAlternativeNameExtension(names),
    ...extensions,
  ].filter(Boolean);
}

/**
 * One certificate, signed by `options.issuer` (an earlier result) or else by itself.
 *
 * Options: `name` (the common name) or `subject`; `keyType`; `isCa` and `pathLength`; the lists `hosts`,
 * `purposes`, `keyUsage` and `extensions`; `now` in ms, and `days`, the validity as [from, to] around it; and
 * `hash` and `pss` for the issuer's signature. `spki` certifies that public key, in DER, and not `key`'s.
 *
 * In the result, `pem` is this certificate alone, and `cert` adds its issuers below the root.
 */
export async function certify(options) {
  const {
    issuer,
    name,
    subject = `CN=${name}`,
    keyType = "p256",
    now = Date.now(),
    days = [-1, 30],
  } = options;
  const keys = await generateKeys(keyType);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore: new Date(now + days[0] * DAY_MS),
    notAfter: new Date(now + days[1] * DAY_MS),
    publicKey: options.spki ?? keys.publicKey,
    ...(await signingWith(issuer?.keys ?? keys, options)),
    extensions: [
      ...extensionsOf(options),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      await x509.AuthorityKeyIdentifierExtension.create((issuer?.keys ?? keys).publicKey),
    ],
  });
  const pem = `${certificate.toString("pem").trimEnd()}\n`;
  const key = createPrivateKey({ key: keys.pkcs8, format: "der", type: "pkcs8" });
  const result = {
    pem,
    cert: pem + (issuer?.issuer ? issuer.cert : ""),
    key: key.export({ format: "pem", type: "pkcs8" }),
  };
  // Not enumerable, so that the result can be spread into the options of node:tls.
  return Object.defineProperties(result, {
    subject: { value: subject },
    keys: { value: keys },
    issuer: { value: issuer },
  });
}

/** What is wrong with each kind of bad leaf, as options for `certify`. */
const FLAWS = {
  expired: async () => ({ days: [-30, -1] }),
  "not-yet-valid": async () => ({ days: [1, 30] }),
  "self-signed": async () => ({ issuer: undefined }),
  untrusted: async ({ now }) => ({ issuer: await certify({ name: "Another Root", isCa: true, now }) }),
  "wrong-host": async () => ({ hosts: ["elsewhere.example"] }),
  "wrong-purpose": async ({ purposes }) => ({ purposes: [purposes[0] === "server" ? "client" : "server"] }),
  "weak-key": async () => ({ keyType: "rsa1024" }),
  "weak-hash": async () => ({ hash: "SHA-1" }),
  "issued-by-leaf": async (good) => ({ issuer: await certify({ ...good, name: "A Leaf", keyUsage: [] }) }),
};

export const FLAW_KINDS = Object.keys(FLAWS);

/**
 * A root and an intermediate of `keyType`, valid for a year around `now`. `ca` is the root. `server` and
 * `client` take the options of `certify`, and `flaw`, one of FLAW_KINDS.
 */
export async function createPki({ keyType = "p256", now = Date.now() } = {}) {
  const authority = { keyType, now, isCa: true, days: [-365, 365] };
  const root = await certify({ ...authority, name: "Test Root" });
  const intermediate = await certify({ ...authority, name: "Test Intermediate", issuer: root });
  const leaf =
    (defaults) =>
    async ({ flaw, ...options } = {}) => {
      const good = { issuer: intermediate, now, ...defaults, ...options };
      return certify({ ...good, ...(flaw && (await FLAWS[flaw](good))) });
    };
  return {
    ca: root.pem,
    root,
    intermediate,
    server: leaf({ name: "localhost", purposes: ["server"], hosts: ["localhost", "127.0.0.1", "::1"] }),
    client: leaf({ name: "device-1", purposes: ["client"] }),
  };
}
