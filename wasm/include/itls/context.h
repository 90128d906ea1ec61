// The context, which owns the allocator, the randomness and the caches. The contract is in itls/itls.h.
#ifndef ITLS_CONTEXT_H
#define ITLS_CONTEXT_H

#include "itls/faults.h"

typedef struct itls_context itls_context;

// The costly part of a handshake between names is one job, of plain bytes in and out, so that another thread
// or a faster build can run it. A job and its result hold secrets: whoever copies one wipes the copy. They
// are understood only by the same version of the library, and are not to be stored.
enum { ITLS_AGREEMENT_JOB_SIZE = 2840, ITLS_AGREEMENT_RESULT_SIZE = 3072 };

typedef struct {
  // Passed to each callback below.
  void *user;

  // Required. Fills `out` from a cryptographically secure generator, or returns false.
  bool (*random)(void *user, uint8_t *out, size_t size);

  // Both or neither; the default is malloc and free. `allocate` returns a block that is aligned for a
  // uint64_t and a pointer, and need not be zeroed, or NULL. `release` gets the size that was asked for.
  void *(*allocate)(void *user, size_t size);
  void (*release)(void *user, void *block, size_t size);

  // How many entries each cache has. They are allocated with the context, and save time only. With 0, which
  // suits a device, the cache takes no memory.
  size_t cached_names;  // a name's public key, 320 bytes each; a server might keep 1,024
  size_t cached_lines;  // the lines of a pairing with one point, 20 kB each; a server might keep 12
  size_t cached_tables; // the multiples of a fixed point, 60 kB each; a server might keep 4
  size_t cached_bases;  // what hides a name from all but one server, 616 bytes each; a client might keep 1

  // Optional. Runs each agreement job of this context's connections in place of the library, and returns
  // when it is done. It ends in itls_agreement_run with some other context.
  itls_fault (*run_agreement)(void *user, const uint8_t job[ITLS_AGREEMENT_JOB_SIZE],
                              uint8_t result[ITLS_AGREEMENT_RESULT_SIZE]);

  // Optional. Does X25519 (RFC 7748) in place of the library, on arrays of 32 bytes. A `point` of NULL is the
  // base point. It returns false if the result is all zeros, and keeps no copy of the scalar or the result.
  bool (*x25519)(void *user, const uint8_t *scalar, const uint8_t *point, uint8_t *out);
} itls_context_config;

typedef struct {
  size_t live_blocks;        // held by the context's objects, for finding leaks
  uint32_t curve_operations; // costly steps on BLS12-381 so far, mod 2^32
} itls_context_stats;

// Sets up the curve and the ciphers. The first call must return before any other function is called, on any
// thread. Later calls do nothing.
ITLS_API itls_fault itls_init(void);

ITLS_API itls_fault itls_context_new(itls_context **out, const itls_context_config *config);
ITLS_API void itls_context_free(itls_context *context);
ITLS_API itls_context_stats itls_context_get_stats(const itls_context *context);

// The context's randomness and memory, for code that is built on the library. A block comes zeroed, or is
// NULL, and is wiped when it is released.
ITLS_API itls_fault itls_random(itls_context *context, uint8_t *out, size_t size);
ITLS_API void *itls_allocate(itls_context *context, size_t size);
ITLS_API void itls_release(itls_context *context, void *block, size_t size);
// Zeroes memory in a way that the compiler does not remove.
ITLS_API void itls_wipe(void *bytes, size_t size);

// Runs a job from ITLS_EVENT_AGREEMENT or `run_agreement`, in any context. It draws no randomness. A fault
// is the handshake's, and is passed on to it. If the context caches lines, it keeps those of the job's
// private key until they are displaced, or until itls_agreement_forget_keys.
ITLS_API itls_fault itls_agreement_run(itls_context *context, const uint8_t job[ITLS_AGREEMENT_JOB_SIZE],
                                       uint8_t result[ITLS_AGREEMENT_RESULT_SIZE]);
// Wipes all that the context has kept of any private key.
ITLS_API void itls_agreement_forget_keys(itls_context *context);

#endif
