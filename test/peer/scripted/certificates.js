// RFC 8446, sections 4.4.2 and 4.4.3. A holder is { chain, key, scheme }: DER certificates, a private
// KeyObject, and the code of its signature scheme.
import { constants, sign, verify, X509Certificate } from "node:crypto";
import { EMPTY, hex, join } from "./bytes.js";
import { memoised } from "./memoised.js";

export const SIGNATURES = {
  rsa_pkcs1_sha256: 0x0401,
  ecdsa_secp256r1_sha256: 0x0403,
  ecdsa_secp384r1_sha384: 0x0503,
  rsa_pss_rsae_sha256: 0x0804,
  ed25519: 0x0807,
  rsa_pss_pss_sha256: 0x0809,
};

export const ACCEPTED_SIGNATURES = [
  SIGNATURES.ed25519,
  SIGNATURES.ecdsa_secp256r1_sha256,
  SIGNATURES.rsa_pss_rsae_sha256,
];

/** The key decides the algorithm, so that a signature can be good but for the scheme that it is sent under. */
function parameters(scheme, key) {
  if (key.asymmetricKeyType === "ed25519") {
    return [null, key];
  }
  const pss = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };
  const isPss = key.asymmetricKeyType === "rsa" && scheme !== SIGNATURES.rsa_pkcs1_sha256;
  return [scheme === SIGNATURES.ecdsa_secp384r1_sha384 ? "sha384" : "sha256", { key, ...(isPss && pss) }];
}

const publicKeyOf = memoised(hex, (der) => new X509Certificate(der).publicKey);

const signedContent = (link, signer) =>
  join(Buffer.alloc(64, 0x20), `TLS 1.3, ${signer} CertificateVerify`, [0], link.schedule.transcriptHash());

export function signature(link, { key, scheme }, signer = link.role) {
  const [hash, options] = parameters(scheme, key);
  return sign(hash, signedContent(link, signer), options);
}

/** Without a holder, an empty Certificate. */
export function sendCertificate(link, holder) {
  const entries = holder?.chain.map((der) => ({ der, extensions: EMPTY })) ?? [];
  link.send("Certificate", { context: EMPTY, entries });
  if (holder !== undefined) {
    link.send("CertificateVerify", { algorithm: holder.scheme, signature: signature(link, holder) });
  }
}

/** Follows a Certificate. The chain is not validated: a test compares it with the one configured. */
export function* receiveSignature(link, { entries }) {
  if (entries.length > 0) {
    const content = signedContent(link, link.otherRole);
    const { algorithm, signature } = yield* link.receive("CertificateVerify");
    const [hash, options] = parameters(algorithm, publicKeyOf(entries[0].der));
    link.check(ACCEPTED_SIGNATURES.includes(algorithm), "The signature's scheme was not offered.");
    link.check(verify(hash, content, options, signature), "The signature is wrong.");
  }
}
