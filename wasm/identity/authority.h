// An authority's public parameters, and the epochs they divide time into.
#ifndef ITLS_IDENTITY_AUTHORITY_H
#define ITLS_IDENTITY_AUTHORITY_H

#include "crypto/curve.h"
#include "crypto/hash.h"

enum { AUTHORITY_VERSION = 1, AUTHORITY_ID_SIZE = 8 };

struct itls_authority {
  itls_context *context;
  size_t references;
  buffer params;
  span domain; // inside params
  uint32_t epoch_seconds;
  g1 ppub1;
  g2 ppub2;
  digest hash;
};

itls_authority *authority_retain(itls_authority *authority);

span authority_id(const itls_authority *authority);
bool authority_equal(const itls_authority *a, const itls_authority *b);

// What a clock allows: the current epoch, and each neighbour that is within the tolerance.
typedef struct {
  uint32_t first;
  uint32_t current;
  uint32_t last;
} epoch_range;

epoch_range epochs_allowed(const itls_authority *authority, int64_t now, uint32_t tolerance);
static inline bool epoch_is_in(epoch_range range, uint32_t epoch) {
  return epoch >= range.first && epoch <= range.last;
}

#endif
