// The host that the core sees: the itls_host_* functions and the three seams. Reset before each test.
#ifndef ITLS_TEST_HOST_H
#define ITLS_TEST_HOST_H

#include "handshake/handshake.h"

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

// The certificate functions of itls.h. Each gets the host's `receiver`, and an empty result is a failure.
// One that is NULL must not be called.
typedef struct {
  itls_fault (*verify_chain)(void *receiver);
  bool (*verify_signature)(void *receiver, uint32_t scheme, span content, span signature);
  span (*sign)(void *receiver, uint32_t scheme, span content);
  span (*p256)(span scalar_bytes, span peer);
} certificate_host;

typedef void (*rewriter)(handshake *hs, buffer *message);

typedef struct {
  tripwire allocations;
  tripwire randomness;
  tripwire aes_gcm;
  chance dice;
  certificate_host certificates;
  rewriter rewrite; // may be NULL
  void (*listener)(void *receiver, const news *event);
  void *receiver;
} host_state;

extern host_state host;

static inline bool was_tripped(const tripwire *wire) {
  return wire->fails_at != 0 && wire->uses >= wire->fails_at;
}

#endif
