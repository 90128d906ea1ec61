// Fp2 in vector lanes: the real part in the even lanes and the imaginary part in the odd ones.
//
// A part is 14 signed limbs of 28 bits. Adding is lane by lane, with no carry and no reduction. A product is
// kept `wide`, as its 28 column sums, so that many products can be added before one reduction.
//
// Call 2^27, the most that a reduced limb can be, a limb's unit, and 14 * 2^54 a column's. An operand's limbs
// must stay within 8 units. Columns may wrap on the way, but must be within 34 units when they are reduced.
#ifndef ITLS_CRYPTO_FIELD_SIMD_LIMBS_H
#define ITLS_CRYPTO_FIELD_SIMD_LIMBS_H

#include "crypto/field/simd/lanes.h"

enum { LIMB_BITS = 28, LIMBS = 14, HALF_LIMBS = 7, COLUMNS = 28 };

// Vector i holds limb i of both parts, and then limb i + 7.
typedef struct {
  u32x4 at[HALF_LIMBS];
} limbs;

typedef struct {
  u64x2 at[COLUMNS];
} wide;

// Takes a value between -p and p, in two's complement, to the one between 0 and p.
void fp_lift(fp *value);

// Limbs of up to 2 units.
void limbs_from(limbs *out, const fp *re, const fp *im);
// Of reduced limbs.
void limbs_to(fp2 *out, const limbs *a);

INLINE void limbs_add(limbs *out, const limbs *a, const limbs *b) {
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) { out->at[i] = a->at[i] + b->at[i]; }
}

// Each part by the same part of the other, which is not Fp2's product.
void wide_by_parts(wide *out, const limbs *a, const limbs *b);
void wide_multiply(wide *out, const limbs *a, const limbs *b);
void wide_square(wide *out, const limbs *a);
// Makes `sum` reduce to 3 times what it would have, plus `factor` times `a`, for a factor of 2 or -2.
void wide_triple_and_add(wide *sum, int32_t factor, const limbs *a);
// Divides by 2^392 mod p. The result is within p/2 of the exact quotient.
void wide_reduce(limbs *out, const wide *a);

// Times 1 + i.
INLINE u64x2 column_times_xi(u64x2 a) {
  const u64x2 real = {UINT64_MAX, 0};
  return a + (PICK(a, a, 1, 0) ^ real) - real;
}

#endif
