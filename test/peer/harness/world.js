// The keys, clock and randomness that every test shares. All are fixed, so the peer's pairings repeat.
import { createHash } from "node:crypto";
import { Authority } from "../../../ts/keys/authority.js";
import { bigEndian } from "../scripted/bytes.js";
import { epochAt } from "../scripted/curve.js";
import { PLANT, scalarOf, VECTORS, VENDOR } from "./vectors.js";

export const TIME = VECTORS.time;
export const EPOCH = epochAt(PLANT, TIME);
export const OLD_EPOCH = EPOCH - 3;

export const paramsOf = (authority) => authority.params.toString("base64url");

/** A credential for the Endpoint, with a key for each epoch from `first` to `last`. */
export async function issue(authority, name, role, first, last) {
  const secret = bigEndian(authority.s, 32).toString("base64url");
  const issuer = await Authority.import({
    format: "itls-authority",
    version: 1,
    authority: paramsOf(authority),
    secret,
  });
  const { epochSeconds } = authority;
  const span = epochSeconds === 0 ? {} : { validFor: (last - first) * epochSeconds + 1 };
  try {
    return await issuer.issue(name, { role, now: () => (first ?? 0) * epochSeconds * 1000, ...span });
  } finally {
    issuer.destroy();
  }
}

export const CREDENTIALS = {
  sensor: await issue(PLANT, "sensor-17", "client", OLD_EPOCH, EPOCH + 2),
  gateway: await issue(PLANT, "gateway", "server", EPOCH - 1, EPOCH + 1),
  visitor: await issue(VENDOR, "größe-7", "client"),
};

export const bytesFor = (seed, outputLength) =>
  createHash("shake256", { outputLength }).update(seed).digest();

export function seededRandom(seed) {
  let calls = 0;
  return (bytes) => bytes.set(bytesFor(`${seed} ${calls++}`, bytes.length));
}

export const SEALING_KEYS = [bytesFor("sealing key", 36)];

const scalarFor = (seed) => scalarOf(bytesFor(seed, 31).toString("hex"));

/** The Endpoint's options and the peer's config for a plain handshake, by the Endpoint's role. */
export const DEFAULTS = {
  client: (seed) => ({
    endpoint: { credential: CREDENTIALS.sensor, peer: "gateway", hideName: false },
    peer: {
      authority: PLANT,
      name: "gateway",
      trusted: [PLANT, VENDOR],
      time: TIME,
      random: bytesFor(`${seed} random`, 32),
      secret: bytesFor(`${seed} secret`, 32),
      y: scalarFor(`${seed} y`),
      r: scalarFor(`${seed} r`),
      ticketId: bytesFor(`${seed} ticket`, 16),
    },
  }),
  server: (seed) => ({
    endpoint: { credential: CREDENTIALS.gateway, sealingKeys: SEALING_KEYS },
    peer: {
      authority: PLANT,
      epoch: EPOCH,
      name: "sensor-17",
      server: { authority: PLANT, name: "gateway" },
      time: TIME,
      scheme: "sck",
      suites: [0x1301],
      random: bytesFor(`${seed} random`, 32),
      secret: bytesFor(`${seed} secret`, 32),
      scalars: [scalarFor(`${seed} x`), scalarFor(`${seed} second x`)],
    },
  }),
};
