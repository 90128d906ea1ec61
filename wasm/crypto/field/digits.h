// Cutting a number into digits and joining them again. WebAssembly has no carry flag and no 128-bit product,
// so multiplication there, and inversion everywhere, work on digits narrow enough for a whole column of
// products to fit in 64 bits.
#ifndef ITLS_CRYPTO_FIELD_DIGITS_H
#define ITLS_CRYPTO_FIELD_DIGITS_H

#include "crypto/field/fp.h"

// The kernel's loops have constant bounds. Unrolled, their indices and conditions are constants too, and
// their arrays live in registers.
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 28")
#endif
#define INLINE static inline __attribute__((always_inline))

static const fp FP_MODULUS = {{0xb9feffffffffaaab, 0x1eabfffeb153ffff, 0x6730d2a0f6b0f624, 0x64774b84f38512bf,
                               0x4b1ba7b6434bacd7, 0x1a0111ea397fe69a}};

// -1/p mod 2^30.
enum { MINUS_INVERSE_OF_P = 0x3ffcfffd };

INLINE uint64_t low_bits(uint64_t value, int count) { return value & ((1ULL << count) - 1); }

// `count` bits of `a`, from bit `at` upwards. Bits below the first are zero.
INLINE uint64_t bits_at(const fp *a, int at, int count) {
  if (at < 0) {
    return low_bits(a->word[0] << -at, count);
  }
  int index = at / 64;
  int shift = at % 64;
  uint64_t bits = a->word[index] >> shift;
  if (shift > 0 && shift + count > 64 && index + 1 < FP_WORDS) {
    bits |= a->word[index + 1] << (64 - shift);
  }
  return low_bits(bits, count);
}

// Sets the bits of `out`, which are zero, from bit `at` upwards.
INLINE void put_bits(fp *out, int at, int count, uint64_t bits) {
  int index = at / 64;
  int shift = at % 64;
  out->word[index] |= bits << shift;
  if (shift > 0 && shift + count > 64 && index + 1 < FP_WORDS) {
    out->word[index + 1] |= bits >> (64 - shift);
  }
}

#endif
