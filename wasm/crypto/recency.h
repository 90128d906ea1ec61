// Which entry of a small cache to give up: the one that has gone unused for longest.
#ifndef ITLS_CRYPTO_RECENCY_H
#define ITLS_CRYPTO_RECENCY_H

#include <stddef.h>
#include <stdint.h>

static inline size_t least_recent(const uint64_t *used_at, size_t count) {
  size_t oldest = 0;
  for (size_t i = 1; i < count; i++) {
    oldest = used_at[i] < used_at[oldest] ? i : oldest;
  }
  return oldest;
}

#endif
