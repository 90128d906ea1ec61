// The known answers, through the public API alone. It needs no file, stdio or operating system, and so runs
// on every target. The library must be compiled with ITLS_EPHEMERAL_SEAM, because it hashes its randomness
// with a private key, and so no randomness could give the vectors' x and y.
#ifndef ITLS_TEST_PUBLIC_VECTORS_H
#define ITLS_TEST_PUBLIC_VECTORS_H

#include "itls/itls.h"

typedef struct {
  // Only its caches and its run_agreement are used.
  itls_context_config context;
  // If set, a server defers its agreements, and this runs them.
  itls_fault (*run_deferred)(const uint8_t *job, uint8_t *result);
  // Hears of each case. The outcome is "ok", "not built", or else the check that has failed.
  void (*report)(const char *part, const char *title, const char *outcome);
} vector_options;

// Returns whether no case has failed. The library must have been set up.
bool run_vectors(const vector_options *options);

#endif
