// mcl, with the field kernel in place of its own arithmetic. Its source is included as it is, because setting
// up one curve, and leaving the code for the others out, needs names that its headers do not declare.

// Sends Fp2's operations through function pointers too, as it does for mcl's own x86 code generator.
#define MCL_XBYAK_DIRECT_CALL
#include <mcl/fp_def.hpp>

#include "crypto/mcl.h"

namespace kernel {
// In here, because mcl has an `fp` too.
extern "C" {
#include "crypto/field/fp.h"
}
fp *at(mcl::Unit *units) { return reinterpret_cast<fp *>(units); }
const fp *at(const mcl::Unit *units) { return reinterpret_cast<const fp *>(units); }
} // namespace kernel

namespace mcl {
// The one routine that branches on a value and has no pointer.
template <> inline void Fp::divBy2(Fp &y, const Fp &x) {
  kernel::fp_halve(kernel::at(y.v_), kernel::at(x.v_));
}

// Fields of other sizes.
namespace fp {
template <size_t N> void setOp(Op &);
template <> void setOp<128 / MCL_UNIT_BIT_SIZE>(Op &) {}
template <> void setOp<192 / MCL_UNIT_BIT_SIZE>(Op &) {}
template <> void setOp<320 / MCL_UNIT_BIT_SIZE>(Op &) {}
#if MCL_UNIT_BIT_SIZE == 32
template <> void setOp<224 / MCL_UNIT_BIT_SIZE>(Op &) {}
#endif
} // namespace fp
} // namespace mcl

#include <src/fp.cpp>

namespace kernel {

using mcl::Unit;

void fp2_add_parts(Unit *z, const Unit *x, const Unit *y) {
  fp_add(at(z), at(x), at(y));
  fp_add(at(z) + 1, at(x) + 1, at(y) + 1);
}

void fp2_subtract_parts(Unit *z, const Unit *x, const Unit *y) {
  fp_subtract(at(z), at(x), at(y));
  fp_subtract(at(z) + 1, at(x) + 1, at(y) + 1);
}

void fp2_double_parts(Unit *z, const Unit *x) {
  fp_double(at(z), at(x));
  fp_double(at(z) + 1, at(x) + 1);
}

template <class Pointer, class Function> void point(Pointer &hook, Function *at_function) {
  hook = reinterpret_cast<Pointer>(at_function);
}

void install(mcl::fp::Op &op) {
  point(op.fp_copy, fp_copy);
  point(op.fp_isZero, fp_is_zero);
  point(op.fp_addA_, fp_add);
  point(op.fp_subA_, fp_subtract);
  point(op.fp_negA_, fp_negate);
  point(op.fp_mul2A_, fp_double);
  point(op.fp_mulA_, fp_multiply);
  point(op.fp_sqrA_, fp_square);
  point(op.fp2_mulA_, fp2_multiply);
  point(op.fp2_sqrA_, fp2_square);
  op.fp2_addA_ = fp2_add_parts;
  op.fp2_subA_ = fp2_subtract_parts;
  op.fp2_mul2A_ = fp2_double_parts;
  op.fp_mul = [](Unit *z, const Unit *x, const Unit *y, const Unit *) { fp_multiply(at(z), at(x), at(y)); };
  op.fp_invOp = [](Unit *z, const Unit *x, const mcl::fp::Op &) { fp_invert(at(z), at(x)); };

  // mcl keeps a product unreduced, in twice the room, but looks at it only through these pointers. So the
  // kernel reduces it at once, and uses the first half. That leaves a gap between the parts of one in Fp2.
  point(op.fpDbl_mulPre, fp_multiply);
  point(op.fpDbl_sqrPre, fp_square);
  point(op.fpDbl_modA_, fp_copy);
  point(op.fpDbl_addA_, fp_add);
  point(op.fpDbl_subA_, fp_subtract);
  op.fp_addPre = op.fpDbl_addPre = [](Unit *z, const Unit *x, const Unit *y) {
    fp_add(at(z), at(x), at(y));
    return Unit(0);
  };
  op.fp_subPre = op.fpDbl_subPre = [](Unit *z, const Unit *x, const Unit *y) {
    fp_subtract(at(z), at(x), at(y));
    return Unit(0);
  };
  op.fp2Dbl_mulPreA_ = [](Unit *z, const Unit *x, const Unit *y) {
    fp2_multiply(reinterpret_cast<fp2 *>(z), reinterpret_cast<const fp2 *>(x),
                 reinterpret_cast<const fp2 *>(y));
    fp_copy(at(z) + 2, at(z) + 1);
  };
  op.fp2Dbl_sqrPreA_ = [](Unit *z, const Unit *x) {
    fp2_square(reinterpret_cast<fp2 *>(z), reinterpret_cast<const fp2 *>(x));
    fp_copy(at(z) + 2, at(z) + 1);
  };
}

} // namespace kernel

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

// The part of Param::init that points, hashing and lines need. The kernel goes in before the first power is
// taken, so that it speeds up the start too.
bool start() {
  Param &param = s_nonConstParam;
  bool ok = true;
  param.cp = BLS12_381;
  param.isBLS12 = true;
  gmp::setStr(&ok, param.z, param.cp.z);
  const mpz_class square = param.z * param.z;
  param.r = square * square - square + 1;
  param.p = (param.z - 1) * (param.z - 1) * param.r / 3 + param.z;
  Fr::init(&ok, param.r);
  if (ok) {
    Fp::init(&ok, param.p, param.cp.u, param.cp.xi_a);
  }
  if (!ok) {
    return false;
  }
  kernel::install(Fp::getOpNonConst());
  Fp2::init(&ok);
  Fp2::inv(param.g2, Fp2::get_gTbl()[0]);
  Fp2::inv(param.g3, Fp2::get_gTbl()[3]);
  param.twist_b = Fp2(param.cp.b, param.cp.b);
  param.twist_b_type = tb_generic;
  G1::init(0, param.cp.b, ec::Jacobi);
  G2::init(0, param.twist_b, ec::Jacobi);
  param.useNAF = gmp::getNAF(param.siTbl, -param.z);
  param.precomputedQcoeffSize = getPrecomputeQcoeffSize(param.siTbl);
  mapTo.initBLS12(param.z, MCL_BLS12_381);
  cube_root[0] = mapTo.c2_;
  Fp::sqr(cube_root[1], mapTo.c2_);

  Fp::setETHserialization(true);
  Fr::setETHserialization(true);
  G1::setOrder(param.r);
  G2::setOrder(param.r);
  G1::setVerifyOrderFunc(isValidOrderBLS12);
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
