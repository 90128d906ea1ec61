// The scalar kernel with the 32-bit words of a microcontroller, whichever kernel this program is built on.
#ifndef ITLS_TEST_NARROW_KERNEL_H
#define ITLS_TEST_NARROW_KERNEL_H

#include "crypto/field/fp.h"

void narrow_add(fp *out, const fp *a, const fp *b);
void narrow_subtract(fp *out, const fp *a, const fp *b);
void narrow_negate(fp *out, const fp *a);
void narrow_halve(fp *out, const fp *a);
void narrow_multiply(fp *out, const fp *a, const fp *b);
void narrow_square(fp *out, const fp *a);
void narrow_fp2_multiply(fp2 *out, const fp2 *a, const fp2 *b);
void narrow_fp2_square(fp2 *out, const fp2 *a);

#endif
