// Certificates for both sides, made at run time for the fixed clock.
import { createPrivateKey } from "node:crypto";
import { createPki, derOf } from "../../support/pki.js";
import { SIGNATURES } from "../scripted/certificates.js";
import { TIME } from "./world.js";

const SCHEMES = {
  ed25519: SIGNATURES.ed25519,
  p256: SIGNATURES.ecdsa_secp256r1_sha256,
  rsa: SIGNATURES.rsa_pss_rsae_sha256,
};

const pki = await createPki({ keyType: "ed25519", now: TIME * 1000 });

export const CA = pki.ca;

/** `pem` is for the Endpoint, and the rest is a holder for the peer. */
export async function certified(role, keyType) {
  const { cert, key } = await pki[role]({ keyType });
  return { pem: { cert, key }, chain: derOf(cert), key: createPrivateKey(key), scheme: SCHEMES[keyType] };
}

// An Ed25519 signature is the same each time, as the matrix needs.
export const HOLDERS = {
  client: await certified("client", "ed25519"),
  server: await certified("server", "ed25519"),
};

export const FALLBACK = { servername: "localhost", ca: CA };
