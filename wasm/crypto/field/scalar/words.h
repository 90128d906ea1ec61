// The scalar kernel works on whole machine words, and needs one operation of them: a*b + c + d, which always
// fits in two. The kernel takes constant time on any processor whose multiplier does.
#ifndef ITLS_CRYPTO_FIELD_SCALAR_WORDS_H
#define ITLS_CRYPTO_FIELD_SCALAR_WORDS_H

#include "crypto/field/digits.h"

// Tests define ITLS_FIELD_32_BIT_WORDS, so that a large machine runs what a microcontroller does.
#if defined(__SIZEOF_INT128__) && !defined(ITLS_FIELD_32_BIT_WORDS)
typedef uint64_t __attribute__((aligned(4), may_alias)) word;
__extension__ typedef unsigned __int128 double_word;
#else
typedef uint32_t __attribute__((may_alias)) word;
typedef uint64_t double_word;
#endif

enum { WORD_BITS = 8 * sizeof(word), WORDS = sizeof(fp) / sizeof(word) };

// Returns the low word of a*b + c + carry, and leaves the high one in `carry`.
INLINE word multiply_add(word a, word b, word c, word *carry) {
#if defined(__arm__) && defined(__ARM_FEATURE_DSP) && __ARM_ARCH >= 6
  // The Cortex-M4 does this in one cycle, but compilers seldom choose the instruction. Naming memory keeps
  // each load beside its use: GCC would otherwise do them all first, and spill what it has loaded.
  __asm__ volatile("umaal %0, %1, %2, %3" : "+r"(c), "+r"(*carry) : "r"(a), "r"(b) : "memory");
  return c;
#else
  // GCC compiles a sum of double words poorly, and these comparisons to additions with carry.
  double_word product = (double_word)a * b;
  word low = (word)product + c;
  word high = (word)(product >> WORD_BITS) + (low < c);
  low += *carry;
  *carry = high + (low < *carry);
  return low;
#endif
}

INLINE word add_with_carry(word a, word b, word *carry) { return multiply_add(a, 1, b, carry); }

#endif
