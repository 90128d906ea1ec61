// Fp12, where a pairing spends its time, kept in the kernel's own form from one operation to the next.
//
// Fp12 is Fp2[w] with w^6 = 1 + i. It is built here in two steps: Fp4 is Fp2[s] with s^2 = 1 + i, and Fp12 is
// Fp4[w] with w^3 = s. `out` may be any of the inputs.
#ifndef ITLS_CRYPTO_FIELD_FP12_H
#define ITLS_CRYPTO_FIELD_FP12_H

#include "crypto/field/fp.h"

// A coefficient is a number of Fp2, and a weight is a number of Fp by which one is multiplied.
#ifdef ITLS_FIELD_SIMD
#include "crypto/field/simd/limbs.h"
typedef limbs coefficient;
typedef limbs weight;
#else
typedef fp2 coefficient;
typedef fp weight;
#endif

// at[0] + at[1]*s
typedef struct {
  coefficient at[2];
} fp4;

// at[0] + at[1]*w + at[2]*w^2
typedef struct {
  fp4 at[3];
} fp12;

// Whether at[i].at[j], the coefficient of w^(i + 3j), changes sign with w.
static inline bool is_odd_power(int i, int j) { return (i + j) % 2 == 1; }

// mcl keeps the coefficients in the order 1, w^2, w^4, w, w^3 and w^5.
static inline int place_in_mcl(int i, int j) { return ((i + (3 * j)) / 2) + (is_odd_power(i, j) ? 3 : 0); }

// From and to mcl's form.
void fp12_from(fp12 *out, const fp2 in_mcl[6]);
void fp12_to(fp2 in_mcl[6], const fp12 *a);

// These three are right only up to a fixed factor in Fp, which a pairing's final power removes.
void fp12_set_one(fp12 *out);
void weight_from(weight *out, const fp *value);
void coefficient_from_product(coefficient *out, const fp2 *value, const weight *by);

void fp12_multiply(fp12 *out, const fp12 *a, const fp12 *b);
void fp12_square(fp12 *out, const fp12 *a);
// Multiplies `value` by near + far*w^2, which is the shape of a line of the Miller loop.
void fp12_multiply_sparse(fp12 *value, const fp4 *near, const coefficient *far);
// To the power p^6.
void fp12_conjugate(fp12 *out, const fp12 *a);
// Only for a value whose order divides p^4 - p^2 + 1.
void fp12_square_cyclotomic(fp12 *value);

#endif
