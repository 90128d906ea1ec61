// Helpers for code whose branches and addresses must not depend on its values.
#ifndef ITLS_CRYPTO_SECRET_H
#define ITLS_CRYPTO_SECRET_H

#include <stddef.h>
#include <stdint.h>

// Hides from the compiler that a value is only ever 0 or 1. It would choose between the two with `select`,
// which an engine's first compiler turns into a branch.
static inline uint64_t opaque(uint64_t value) {
  __asm__("" : "+r"(value));
  return value;
}

// All ones if `bit` is 1, and zero if it is 0.
static inline uint64_t mask_of(uint64_t bit) { return 0 - opaque(bit); }

#ifdef ITLS_FIELD_SIMD
typedef uint64_t __attribute__((vector_size(16), aligned(4), may_alias)) secret_block;
#else
typedef uint64_t __attribute__((aligned(4), may_alias)) secret_block;
#endif

// `size` is a multiple of 16.
static inline void copy_if(void *out, const void *value, size_t size, uint32_t bit) {
  uint64_t mask = mask_of(bit);
  secret_block *to = (secret_block *)out;
  const secret_block *from = (const secret_block *)value;
  for (size_t i = 0; i < size / sizeof(secret_block); i++) {
    to[i] ^= (to[i] ^ from[i]) & mask;
  }
}

#endif
