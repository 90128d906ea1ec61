#ifndef ITLS_FUZZ_TARGET_H
#define ITLS_FUZZ_TARGET_H

#include "../native/harness/check.h"
#include "script.h"

typedef struct {
  const char *name;
  // Gives add_seed the scripts of honest runs.
  void (*make_seeds)(void);
  // Frees all that it has had from the core.
  void (*run)(script input);
} target;

extern const target CLIENT_TARGET;
extern const target SERVER_TARGET;
extern const target DATAGRAMS_TARGET;
extern const target LINK_TARGET;
extern const target STORED_TARGET;
extern const target ONEPASS_TARGET;

void add_seed(const tape *seed);
// Counts a fault, or with ITLS_OK an acceptance, to show how far inputs get. Some faults no input may cause.
void note_outcome(itls_fault fault);

#endif
