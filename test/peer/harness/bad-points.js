// Encodings that section 1 of the protocol refuses, each as close to a good one as it can be.
import { bigEndian, join, toBigInt } from "../scripted/bytes.js";
import { encode, Fp, Fp2, G1, G2, P1, P2, times } from "../scripted/curve.js";

const COMPRESSED = 0x80;
const INFINITY = 0x40;
const LARGER_Y = 0x20;
const X_LIMIT = 1n << 381n;

const coordinates = (value) => (typeof value === "bigint" ? [value] : [value.c1, value.c0]);
const hasRoom = (point) => coordinates(point.toAffine().x)[0] + Fp.ORDER < X_LIMIT;

function first(test) {
  let n = 2n;
  while (!test(n)) {
    n++;
  }
  return n;
}

/** Its multiples of P1 and P2 have an x so small that x + p can be written too. */
export const GOOD_SCALAR = first((n) => hasRoom(times(n, P1)) && hasRoom(times(n, P2)));

function withFlags(bytes, flags) {
  return join([bytes[0] | flags], bytes.subarray(1));
}

const writeX = (x) => withFlags(join(...coordinates(x).map((each) => bigEndian(each, 48))), COMPRESSED);

// The library will not encode a point outside the subgroup.
function compress(point) {
  const { x, y } = point.toAffine();
  return withFlags(writeX(x), 2n * coordinates(y)[0] > Fp.ORDER ? LARGER_Y : 0);
}

function badEncodings(Point, field, xOf) {
  const point = times(GOOD_SCALAR, Point.BASE);
  const good = encode(point);
  const zeros = Buffer.alloc(good.length);
  const ySquared = (x) => field.add(field.mul(field.sqr(x), x), Point.CURVE().b);
  function yOf(x) {
    try {
      return field.sqrt(ySquared(x));
    } catch {
      return undefined;
    }
  }
  const x = xOf(first((n) => yOf(xOf(n)) !== undefined));
  const stray = Point.fromAffine({ x, y: yOf(x) });
  // q times a point of the curve has an order that divides the cofactor.
  const torsion = stray.multiplyUnsafe(Point.Fn.ORDER - 1n).add(stray);
  const plusP = (start) =>
    join(
      good.subarray(0, start),
      bigEndian(toBigInt(good.subarray(start, start + 48)) + Fp.ORDER, 48),
      good.subarray(start + 48),
    );

  return {
    infinity: withFlags(zeros, COMPRESSED | INFINITY),
    "infinity with a sign": withFlags(zeros, COMPRESSED | INFINITY | LARGER_Y),
    "infinity with an x": withFlags(good, INFINITY),
    "all zeros": zeros,
    "without the compression flag": join([good[0] & ~COMPRESSED], good.subarray(1)),
    "with p added to x": plusP(0),
    ...(Point === G2 && { "with p added to the real part of x": plusP(48) }),
    "off the curve": writeX(xOf(first((n) => yOf(xOf(n)) === undefined))),
    "of an order prime to q": compress(torsion),
    "a good point plus one of an order prime to q": compress(point.add(torsion)),
    "one byte short": good.subarray(0, -1),
    "one byte long": join(good, [0]),
    uncompressed: Buffer.from(point.toBytes(false)),
  };
}

export const BAD_G1 = badEncodings(G1, Fp, (n) => n);
export const BAD_G2 = badEncodings(G2, Fp2, (n) => Fp2.fromBigTuple([n, 1n]));
