// Key shares that RFC 8446, sections 4.2.8.2 and 7.4.2, refuses.
import { ED25519_TORSION_SUBGROUP, ed25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { bigEndian, flipped, join } from "../scripted/bytes.js";
import { answerShare, HYBRID, keyShare, P256, X25519 } from "../scripted/groups.js";

const SECRET = Buffer.alloc(32, 5);

function badX25519() {
  const { Fp } = ed25519.Point;
  const write = (u) => bigEndian(u, 32).reverse();
  const { share } = keyShare(X25519, SECRET);
  // RFC 7748, section 4.1: u = (1 + y) / (1 - y).
  const ofOrder8 = ED25519_TORSION_SUBGROUP.map((text) => ed25519.Point.fromHex(text))
    .filter((point) => !point.double().double().is0())
    .map(({ y }) => Fp.div(Fp.add(1n, y), Fp.sub(1n, y)));
  const [first, second] = new Set(ofOrder8);
  return {
    "of order 2": write(0n),
    "of order 4": write(1n),
    "of order 8": write(first),
    "the other of order 8": write(second),
    "of order 4, off the curve": write(Fp.ORDER - 1n),
    "of order 2, with p added": write(Fp.ORDER),
    "of order 4, with p added": write(Fp.ORDER + 1n),
    "of order 8, with the top bit set": write(first + 2n ** 255n),
    "one byte short": share.subarray(0, -1),
    "one byte long": join(share, [0]),
    "a point of P-256": keyShare(P256, SECRET).share,
  };
}

function badP256() {
  const { share } = keyShare(P256, SECRET);
  const write = (x, y) => join([4], bigEndian(x, 32), bigEndian(y, 32));
  const { Fp } = p256.Point;
  const yAtZero = Fp.sqrt(p256.Point.CURVE().b);
  return {
    infinity: join([0]),
    "infinity at full length": Buffer.alloc(65),
    "(0, 0)": write(0n, 0n),
    "of order 2, off the curve": join(share.subarray(0, 33), Buffer.alloc(32)),
    "off the curve": flipped(share, 64),
    "with p added to x": write(Fp.ORDER, yAtZero),
    compressed: Buffer.from(p256.getPublicKey(SECRET, true)),
    hybrid: join([6 + (share[64] & 1)], share.subarray(1)),
    "without its form": share.subarray(1),
    "one byte short": share.subarray(0, -1),
    "one byte long": join(share, [0]),
    "an X25519 share": keyShare(X25519, SECRET).share,
  };
}

const HYBRID_SHARES = { client: keyShare(HYBRID, SECRET).share };
HYBRID_SHARES.server = answerShare({ group: HYBRID, share: HYBRID_SHARES.client }, SECRET).entry.share;

/** FIPS 203, section 7.2, has a server check each 12-bit coefficient against q = 3329. */
function badHybrid(sender) {
  const share = HYBRID_SHARES[sender];
  return {
    "one byte short": share.subarray(0, -1),
    "one byte long": join(share, [0]),
    "without its X25519 share": share.subarray(0, -32),
    "only its X25519 share": share.subarray(-32),
    "with an X25519 share of order 2": join(share.subarray(0, -32), Buffer.alloc(32)),
    "the other role's": HYBRID_SHARES[sender === "client" ? "server" : "client"],
    ...(sender === "client" && {
      "with a first coefficient of q": join([0x01, 0x0d, 0], share.subarray(3)),
      "with a last coefficient of 4095": join(share.subarray(0, 1149), [0, 0xf0, 0xff], share.subarray(1152)),
    }),
  };
}

const BAD_SHARES = { [X25519]: badX25519(), [P256]: badP256() };
export const badShares = (group, sender) => (group === HYBRID ? badHybrid(sender) : BAD_SHARES[group]);
export const goodShare = (group, sender) =>
  group === HYBRID ? HYBRID_SHARES[sender] : keyShare(group, SECRET).share;
