// Puts the field kernel under mcl's Fp, in place of all its own arithmetic.
#ifndef ITLS_CRYPTO_MCL_FIELD_H
#define ITLS_CRYPTO_MCL_FIELD_H

#include "crypto/mcl/overrides.h"

namespace kernel {

using mcl::Unit;

constexpr size_t UNITS = sizeof(fp) / sizeof(Unit);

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
  op.fp_clear = mcl::bint::clearT<UNITS>;
  op.mulSmallUnit = [](const mcl::bint::SmallModP &, Unit *z, const Unit *x, Unit y) {
    fp_multiply(at(z), at(x), at(mcl::Fp(y).getUnit()));
    return true;
  };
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

// In place of Fp::init, which would link mcl's routines for fields of every kind. The pointers that stay null
// are those that mcl calls only from routines which `install` has replaced.
void start_field(const mpz_class &p) {
  mcl::fp::Op &op = *new (&mcl::Fp::getOpNonConst()) mcl::fp::Op;
  install(op);
  op.mp = p;
  op.modp.init(p);
  op.N = op.maxN = UNITS;
  op.bitSize = mcl::gmp::getBitSize(p);
  op.pmod4 = 3;
  op.u = op.xi_a = 1;
  op.isMont = op.isLtQuad = op.ETHserialization_ = true;
  bool fits = true;
  mcl::gmp::getArray(&fits, op.p, UNITS, p);
  mcl::gmp::getArray(&fits, op.half, UNITS, (p + 1) >> 1);
  mcl::gmp::getArray(&fits, op.R2, UNITS, (mpz_class(1) << (2 * 384)) % p);
  op.one[0] = 1;
  op.toMont(op.oneRep, op.one);
}

} // namespace kernel

#endif
