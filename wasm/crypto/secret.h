// Helpers for code whose branches and addresses must not depend on its values.
#ifndef ITLS_CRYPTO_SECRET_H
#define ITLS_CRYPTO_SECRET_H

#include <stdint.h>

// All ones if `bit` is 1, and zero if it is 0. The compiler is not shown that there are only those two
// values, or it could choose between them with a branch.
static inline uint64_t mask_of(uint64_t bit) {
  uint64_t mask = 0 - bit;
  __asm__("" : "+r"(mask));
  return mask;
}

#endif
