// Groups, authorities and keys: sections 1 and 2 of the protocol.
import { createHash } from "node:crypto";
import { bls12_381 as bls } from "@noble/curves/bls12-381.js";
import { bigEndian, hex, join } from "./bytes.js";
import { memoised } from "./memoised.js";

export const { Fp, Fp2, Fp12 } = bls.fields;
export const G1 = bls.G1.Point;
export const G2 = bls.G2.Point;
export const P1 = G1.BASE;
export const P2 = G2.BASE;

export const encode = memoised(
  (point) => point,
  (point) => Buffer.from(point.toBytes()),
);
const label = (point) => hex(encode(point));

export const decode = memoised(hex, (bytes) => (bytes.length === 48 ? G1 : G2).fromBytes(bytes));

export const times = memoised(
  (scalar, point) => `${scalar} ${label(point)}`,
  (scalar, point) => point.multiplyUnsafe(scalar),
);

export const plus = memoised(
  (a, b) => label(a) + label(b),
  (a, b) => a.add(b),
);

/** The encoded product of the pairings of each [G1, G2] pair. */
export const pairing = memoised(
  (...pairs) => pairs.flat().map(label).join(),
  (...pairs) => Buffer.from(Fp12.toBytes(bls.pairingBatch(pairs.map(([g1, g2]) => ({ g1, g2 }))))),
);

const hashToGroup = memoised(
  (role, group, id) => role + group + hex(id),
  (role, group, id) =>
    bls[group].hashToCurve(id, { DST: `ITLS-V01-${role}-BLS12381${group}_XMD:SHA-256_SSWU_RO_` }),
);

export function makeAuthority(s, domain, epochSeconds) {
  const [ppub1, ppub2] = [times(s, P1), times(s, P2)];
  const params = join(
    [1, Buffer.byteLength(domain)],
    domain,
    bigEndian(epochSeconds, 4),
    encode(ppub1),
    encode(ppub2),
  );
  const hash = createHash("sha256").update("itls1 authority").update(params).digest();
  return { s, domain, epochSeconds, ppub1, ppub2, params, hash, id: hash.subarray(0, 8) };
}

export const epochAt = ({ epochSeconds }, time) => (epochSeconds === 0 ? 0 : Math.floor(time / epochSeconds));

export const idOf = (authority, epoch, name) => join(authority.hash, bigEndian(epoch, 4), name);

/** What anyone can compute about a client. */
export function publicClient(authority, epoch, name) {
  const id = idOf(authority, epoch, name);
  const { ppub1, ppub2 } = authority;
  return { ppub1, ppub2, C1: hashToGroup("CLIENT", "G1", id), C2: hashToGroup("CLIENT", "G2", id) };
}

/** What anyone can compute about a server. */
export function publicServer(authority, epoch, name) {
  const { ppub1, ppub2 } = authority;
  return { ppub1, ppub2, S: hashToGroup("SERVER", "G2", idOf(authority, epoch, name)) };
}

export function clientKey(authority, epoch, name) {
  const { C1, C2 } = publicClient(authority, epoch, name);
  return { c1: times(authority.s, C1), c2: times(authority.s, C2) };
}

export function serverKey(authority, epoch, name) {
  return { sk: times(authority.s, publicServer(authority, epoch, name).S) };
}
