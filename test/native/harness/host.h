// The context that the tests share, with its callbacks, and the library's two seams. `host` is reset before
// each test.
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

typedef void (*rewriter)(handshake *hs, buffer *message);

typedef struct {
  tripwire allocations;
  tripwire randomness;
  tripwire aes_gcm;
  chance dice;
  rewriter rewrite;  // may be NULL
  size_t bytes_held; // by every context of host_config, whichever test allocated them
  size_t most_bytes_held;
} host_state;

extern host_state host;
extern itls_context *library;

// The allocator and the randomness above, and no caches.
itls_context_config host_config(void);
// Sets the library up, and makes `library` with a server's caches.
void host_start(void);
void host_reset(void);
bool host_aes_gcm(void *user, const itls_aes_gcm *operation);

static inline size_t live_blocks(void) { return itls_context_get_stats(library).live_blocks; }

static inline bool was_tripped(const tripwire *wire) {
  return wire->fails_at != 0 && wire->uses >= wire->fails_at;
}

#endif
