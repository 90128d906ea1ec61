// mcl, with the field kernel in place of its own arithmetic. Its source is included as it is, because setting
// up one curve, and leaving the code for the others out, needs names that its headers do not declare.

#include <new>

#include "crypto/mcl.h"
#include "crypto/mcl/overrides.h"

#include <src/fp.cpp>

#include "crypto/mcl/field.h"

namespace mcl {
namespace {

// Multiplying x by a cube root of 1 multiplies a point by -z^2. G1 and G2 need different roots.
Fp cube_root[2];

void times_cube_root(Fp &x) { x *= cube_root[0]; }
void times_cube_root(Fp2 &x) { Fp2::mulFp(x, x, cube_root[1]); }

template <class G> struct Group {
  static G &at(void *point) { return *static_cast<G *>(point); }
  static const G &at(const void *point) { return *static_cast<const G *>(point); }

  static void from_jacobian(void *out, const void *point) { ec::JacobiToProj(at(out), at(point)); }
  static void to_jacobian(void *out, const void *point) { ec::ProjToJacobi(at(out), at(point)); }
  static void add(void *out, const void *a, const void *b) { ec::addCTProj(at(out), at(a), at(b)); }
  static void twice(void *out, const void *point) { ec::dblCTProj(at(out), at(point)); }

  static void set_infinity(void *out) {
    at(out).clear();
    at(out).y = 1;
  }

  static void negate(void *out, const void *point) {
    at(out) = at(point);
    G::Fp::neg(at(out).y, at(out).y);
  }

  static void times_z_squared(void *out, const void *point) {
    negate(out, point);
    times_cube_root(at(out).x);
  }

  static constexpr mcl_group table() {
    return {sizeof(G), from_jacobian, to_jacobian, set_infinity, add, twice, negate, times_z_squared};
  }
};

// Scott's test. The map f that multiplies x by the cube root has f^2 + f + 1 = 0 on the whole curve. So if
// f(P) is -z^2 * P, then z^4 - z^2 + 1, which is q, sends P to zero.
bool is_in_g1(const G1 &point) {
  G1 multiple;
  G1::mulGeneric(multiple, point, s_param.z);
  G1::mulGeneric(multiple, multiple, s_param.z);
  G1 mapped;
  Group<G1>::times_z_squared(&mapped, &point);
  return multiple == mapped;
}

// G1 lies on y^2 = x^3 + 4, and G2 on its twist by 1 + i.
constexpr int CURVE_B = 4;

// The part of Param::init that points, hashing and lines need. mcl's Fr is left out, as crypto/scalar.c does
// its work. Each object is constructed here, because a firmware does not run mcl's static constructors.
bool start() {
  Param &param = *new (&s_nonConstParam) Param;
  new (&mapTo) MapTo;
  bool ok = true;
  param.isBLS12 = true;
  gmp::setStr(&ok, param.z, "-0xd201000000010000");
  const mpz_class square = param.z * param.z;
  param.r = square * square - square + 1;
  param.p = (param.z - 1) * (param.z - 1) * param.r / 3 + param.z;
  if (!kernel::start_field(param.p)) {
    return false;
  }
  Fp2::init(&ok);
  Fp2::inv(param.g2, Fp2::get_gTbl()[0]);
  Fp2::inv(param.g3, Fp2::get_gTbl()[3]);
  param.twist_b = Fp2(CURVE_B, CURVE_B);
  param.twist_b_type = tb_generic;
  G1::init(0, CURVE_B, ec::Jacobi);
  G2::init(0, param.twist_b, ec::Jacobi);
  param.useNAF = gmp::getNAF(param.siTbl, -param.z);
  param.precomputedQcoeffSize = getPrecomputeQcoeffSize(param.siTbl);
  mapTo.initBLS12(param.z, MCL_BLS12_381);
  cube_root[0] = mapTo.c2_;
  Fp::sqr(cube_root[1], mapTo.c2_);

  G1::setOrder(param.r);
  G2::setOrder(param.r);
  G1::setVerifyOrderFunc(is_in_g1);
  G2::setVerifyOrderFunc(isValidOrderBLS12);
  return ok && !param.useNAF && param.precomputedQcoeffSize == MCL_LINES;
}

} // namespace
} // namespace mcl

bool mcl_start(void) { return mcl::start(); }

const mcl_group MCL_G1 = mcl::Group<mcl::G1>::table();
const mcl_group MCL_G2 = mcl::Group<mcl::G2>::table();

void mcl_lines(mcl_line out[MCL_LINES], const mclBnG2 *q) {
  mcl::precomputeG2(reinterpret_cast<mcl::Fp6 *>(out), *cast(q));
}

void mcl_doubling_line(mcl_line *out, mclBnG2 *t) {
  mcl::dblLineWithoutP(*reinterpret_cast<mcl::Fp6 *>(out), *cast(t));
}

void mcl_addition_line(mcl_line *out, mclBnG2 *t, const mclBnG2 *q) {
  mcl::addLineWithoutP(*reinterpret_cast<mcl::Fp6 *>(out), *cast(t), *cast(q));
}

void mcl_invert(mclBnGT *value) { mcl::Fp12::inv(*cast(value), *cast(value)); }

void mcl_frobenius(mclBnGT *value) { mcl::Fp12::Frobenius(*cast(value), *cast(value)); }
