// The host that the core sees: the itls_host_* functions and the two seams. Reset before each test.
#ifndef ITLS_TEST_HOST_H
#define ITLS_TEST_HOST_H

#include "common/bytes.h"

// Counts the uses of something, and fails one of them.
typedef struct {
  size_t uses;
  size_t fails_at; // from 1; 0: never
} tripwire;

// Repeatable randomness: first the given bytes, then a stream that depends only on the seed.
typedef struct {
  span bytes;
  span ephemerals; // scalars to use as x, y and r, until they run out
  uint32_t seed;
} chance;

typedef struct {
  itls_event type;
  uint32_t a;
  uint32_t b;
  span bytes;
} news;

typedef struct {
  tripwire allocations;
  tripwire randomness;
  tripwire aes_gcm;
  chance dice;
  void (*listener)(void *receiver, const news *event);
  void *receiver;
} host_state;

extern host_state host;

static inline bool was_tripped(const tripwire *wire) {
  return wire->fails_at != 0 && wire->uses >= wire->fails_at;
}

#endif
