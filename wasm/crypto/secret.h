// Helpers for code whose branches and addresses must not depend on its values.
#ifndef ITLS_CRYPTO_SECRET_H
#define ITLS_CRYPTO_SECRET_H

#include <stdint.h>

// Hides from the compiler that a value is only ever 0 or 1. It would choose between the two with `select`,
// which an engine's first compiler turns into a branch.
static inline uint64_t opaque(uint64_t value) {
  __asm__("" : "+r"(value));
  return value;
}

// All ones if `bit` is 1, and zero if it is 0.
static inline uint64_t mask_of(uint64_t bit) { return 0 - opaque(bit); }

#endif
