// Puts the field kernel under mcl's Fp, in place of all its own arithmetic.
#ifndef ITLS_CRYPTO_MCL_FIELD_H
#define ITLS_CRYPTO_MCL_FIELD_H

#ifdef ITLS_FIELD_ASSEMBLY
#include "crypto/mcl/assembly.h"
#else
#include "crypto/mcl/kernel.h"
#endif

namespace kernel {

using mcl::Unit;

constexpr size_t UNITS = sizeof(fp) / sizeof(Unit);

// In place of Fp::init, which would link mcl's routines for fields of every kind. The pointers that stay null
// are those that mcl calls only from routines which have been replaced.
bool start_field(const mpz_class &p) {
  mcl::fp::Op &op = *new (&mcl::Fp::getOpNonConst()) mcl::fp::Op;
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
  if (!install(op)) {
    return false;
  }
  op.fp_isZero = [](const Unit *x) { return fp_is_zero(at(x)); };
  op.fp_mul = [](Unit *z, const Unit *x, const Unit *y, const Unit *) { fp_multiply(at(z), at(x), at(y)); };
  op.fp_clear = mcl::bint::clearT<UNITS>;
  op.mulSmallUnit = [](const mcl::bint::SmallModP &, Unit *z, const Unit *x, Unit y) {
    fp_multiply(at(z), at(x), at(mcl::Fp(y).getUnit()));
    return true;
  };
  op.fp_invOp = [](Unit *z, const Unit *x, const mcl::fp::Op &) { fp_invert(at(z), at(x)); };
  op.one[0] = 1;
  op.toMont(op.oneRep, op.one);
  return true;
}

} // namespace kernel

#endif
