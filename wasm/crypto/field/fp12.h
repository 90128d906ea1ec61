// Fp12, where a pairing spends its time, kept in limbs from one operation to the next.
//
// Fp12 is Fp2[w] with w^6 = 1 + i. It is built here in two steps: Fp4 is Fp2[s] with s^2 = 1 + i, and Fp12 is
// Fp4[w] with w^3 = s. A number x is held as x * 2^392. `out` may be any of the inputs.
#ifndef ITLS_CRYPTO_FIELD_FP12_H
#define ITLS_CRYPTO_FIELD_FP12_H

#include "crypto/field/limbs.h"

// at[0] + at[1]*s
typedef struct {
  limbs at[2];
} fp4;

// at[0] + at[1]*w + at[2]*w^2
typedef struct {
  fp4 at[3];
} fp12;

// In mcl's form, and its order: the coefficients of 1, w^2, w^4, w, w^3 and w^5.
void fp12_from(fp12 *out, const fp2 coefficients[6]);
void fp12_to(fp2 coefficients[6], const fp12 *a);

void fp12_multiply(fp12 *out, const fp12 *a, const fp12 *b);
void fp12_square(fp12 *out, const fp12 *a);
// Multiplies `value` by near + far*w^2, which is the shape of a line of the Miller loop.
void fp12_multiply_sparse(fp12 *value, const fp4 *near, const limbs *far);
// To the power p^6.
void fp12_conjugate(fp12 *out, const fp12 *a);
// Only for a value whose order divides p^4 - p^2 + 1.
void fp12_square_cyclotomic(fp12 *value);

#endif
