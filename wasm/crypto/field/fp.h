// The field kernel: arithmetic mod BLS12-381's p with no branch or address that depends on a value.
// simd/ has it for WebAssembly, and scalar/ for every other target.
//
// These functions replace mcl's own, so they work on its form of a number x: x * 2^384 mod p, fully reduced,
// in 48 little-endian bytes. `out` may be any of the inputs.
#ifndef ITLS_CRYPTO_FIELD_FP_H
#define ITLS_CRYPTO_FIELD_FP_H

#include <stdbool.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The field kernel needs a little-endian machine."
#endif

enum { FP_WORDS = 6 };

// On a 32-bit target, mcl aligns its numbers to four bytes only.
typedef uint64_t __attribute__((aligned(4), may_alias)) fp_word;

typedef struct __attribute__((may_alias)) {
  fp_word word[FP_WORDS];
} fp;

// re + im*i, where i^2 = -1.
typedef struct __attribute__((may_alias)) {
  fp re;
  fp im;
} fp2;

void fp_copy(fp *out, const fp *a);
bool fp_is_zero(const fp *a);
void fp_add(fp *out, const fp *a, const fp *b);
void fp_subtract(fp *out, const fp *a, const fp *b);
void fp_negate(fp *out, const fp *a);
void fp_double(fp *out, const fp *a);
void fp_halve(fp *out, const fp *a);
void fp_multiply(fp *out, const fp *a, const fp *b);
void fp_square(fp *out, const fp *a);
// Zero gives zero.
void fp_invert(fp *out, const fp *a);

void fp2_multiply(fp2 *out, const fp2 *a, const fp2 *b);
void fp2_square(fp2 *out, const fp2 *a);

#endif
