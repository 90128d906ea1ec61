// What the cases of one run of the vectors share.
#ifndef ITLS_TEST_PUBLIC_RUN_H
#define ITLS_TEST_PUBLIC_RUN_H

#include "known.h"
#include "vectors.h"

// A case returns NULL if it has passed, NOT_BUILT if the library lacks a part for it, or else what has
// failed.
typedef const char *outcome;
extern const char NOT_BUILT[];

#define EXPECT(condition)                                                                                    \
  do {                                                                                                       \
    if (!(condition)) {                                                                                      \
      return #condition;                                                                                     \
    }                                                                                                        \
  } while (0)

enum { MAX_TICKET_SIZE = 768 };

typedef struct {
  uint8_t bytes[MAX_TICKET_SIZE];
  size_t size;
} kept_ticket;

typedef struct {
  const vector_options *options;
  itls_context *context;
  known_draws draws; // that are left
  itls_authority *authorities[AUTHORITY_COUNT];
  itls_credential *credentials[IDENTITY_COUNT];
  itls_keyring *keyrings[IDENTITY_COUNT];
  kept_ticket tickets[HANDSHAKE_COUNT]; // of the role that is being played
} vector_run;

// Removes up to `most` bytes from the front, and returns them.
itls_bytes take_bytes(itls_bytes *from, size_t most);
bool same_bytes(itls_bytes a, itls_bytes b);

// Plays one role alone, against the other's flights.
outcome play_handshake(vector_run *run, size_t index, itls_role role);

#endif
