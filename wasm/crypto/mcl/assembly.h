// The field kernel of the Node addon on x86-64: the assembly that mcl generates when it starts, and mcl's
// Fp12, which reduces less often than the scalar kernel's. It takes the place of field/scalar/ and of
// mcl/kernel.h.
//
// The generated code branches on a value in three routines: negation, multiplication by 1 + i, and inversion.
// Those are replaced here, as are the C++ routines that do.
#ifndef ITLS_CRYPTO_MCL_ASSEMBLY_H
#define ITLS_CRYPTO_MCL_ASSEMBLY_H

namespace kernel {

extern "C" {
#include "crypto/field/fp12.h"
#include "crypto/secret.h"
}

template <class Mcl, class Ours> Mcl &as(Ours *value) { return *reinterpret_cast<Mcl *>(value); }
template <class Mcl, class Ours> const Mcl &as(const Ours *value) {
  return *reinterpret_cast<const Mcl *>(value);
}

using mcl::Fp;
using mcl::Fp12;

// False if the processor lacks BMI2 or ADX, or the system forbids generated code.
bool install(mcl::fp::Op &op) {
  // It is never freed, because it holds the code.
  auto *generator = new mcl::fp::FpGenerator;
  if (!generator->init(op) || op.fp2_mulA_ == nullptr) {
    return false;
  }
  op.fp_copy = mcl::bint::copyT<FP_WORDS>;
  op.fp_negA_ = [](mcl::Unit *z, const mcl::Unit *x) { fp_negate(at(z), at(x)); };
  // Fp2::init puts these two together from the routines of Fp.
  op.fp2_negA_ = nullptr;
  op.fp2_mul_xiA_ = nullptr;
  return true;
}

extern "C" {

bool fp_is_zero(const fp *a) {
  uint64_t any = 0;
  for (uint64_t word : a->word) {
    any |= word;
  }
  return any == 0;
}

void fp_add(fp *out, const fp *a, const fp *b) { Fp::add(as<Fp>(out), as<Fp>(a), as<Fp>(b)); }
void fp_double(fp *out, const fp *a) { Fp::mul2(as<Fp>(out), as<Fp>(a)); }
void fp_multiply(fp *out, const fp *a, const fp *b) { Fp::mul(as<Fp>(out), as<Fp>(a), as<Fp>(b)); }
void fp_square(fp *out, const fp *a) { Fp::sqr(as<Fp>(out), as<Fp>(a)); }

void fp_negate(fp *out, const fp *a) {
  static const fp ZERO = {};
  Fp::sub(as<Fp>(out), as<Fp>(&ZERO), as<Fp>(a));
}

void fp_halve(fp *out, const fp *a) {
  const mcl::fp::Op &op = Fp::getOp();
  const uint64_t is_odd = mask_of(a->word[0] & 1);
  mcl::Unit even[FP_WORDS];
  for (size_t i = 0; i < FP_WORDS; i++) {
    even[i] = op.p[i] & is_odd;
  }
  op.fp_addPre(even, even, as<Fp>(a).getUnit());
  op.fp_shr1(reinterpret_cast<mcl::Unit *>(out), even);
}

// The kernel's own form of Fp12 is mcl's.
void fp12_from(fp12 *out, const fp2 in_mcl[6]) { memcpy(out, in_mcl, sizeof *out); }
void fp12_to(fp2 in_mcl[6], const fp12 *a) { memcpy(in_mcl, a, sizeof *a); }
void fp12_set_one(fp12 *out) { as<Fp12>(out) = 1; }
void weight_from(weight *out, const fp *value) { *out = *value; }

void coefficient_from_product(coefficient *out, const fp2 *value, const weight *by) {
  fp_multiply(&out->re, &value->re, by);
  fp_multiply(&out->im, &value->im, by);
}

void fp12_multiply(fp12 *out, const fp12 *a, const fp12 *b) {
  Fp12::mul(as<Fp12>(out), as<Fp12>(a), as<Fp12>(b));
}

void fp12_square(fp12 *out, const fp12 *a) { Fp12::sqr(as<Fp12>(out), as<Fp12>(a)); }
void fp12_conjugate(fp12 *out, const fp12 *a) { Fp12::unitaryInv(as<Fp12>(out), as<Fp12>(a)); }
void fp12_square_cyclotomic(fp12 *value) { mcl::fasterSqr(as<Fp12>(value), as<Fp12>(value)); }

void fp12_multiply_sparse(fp12 *value, const fp4 *near, const coefficient *far) {
  const fp2 line[3] = {near->at[0], near->at[1], *far};
  mcl::mul_041(as<Fp12>(value), as<mcl::Fp6>(&line[0]));
}

} // extern "C"

} // namespace kernel

#endif
