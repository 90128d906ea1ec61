// Numbers mod q. They are all secrets, so nothing here branches on one, but to refuse it.
#ifndef ITLS_CRYPTO_SCALAR_H
#define ITLS_CRYPTO_SCALAR_H

#include <mcl/bn_c384_256.h>

#include "common/bytes.h"

enum { SCALAR_SIZE = 32, SCALAR_HALF_WORDS = 4, SCALAR_QUARTERS = 4 };

typedef mclBnFr scalar;

// Refuses a wrong length, zero, and q or more.
bool scalar_decode(scalar *out, span bytes);
// Reduces up to 64 uniform bytes mod q. False for zero.
bool scalar_reduce(scalar *out, span bytes);
void scalar_encode(uint8_t out[SCALAR_SIZE], const scalar *value);

// The scalar is half[0] + half[1]*z^2, where z is the curve's parameter. Words run from low to high.
typedef struct {
  uint32_t half[2][SCALAR_HALF_WORDS];
} split_scalar;

split_scalar scalar_split(const scalar *value);

// The scalar is the sum of each part[i] * |z|^i.
typedef struct {
  uint64_t part[SCALAR_QUARTERS];
} quartered_scalar;

quartered_scalar scalar_quarter(const scalar *value);

#endif
