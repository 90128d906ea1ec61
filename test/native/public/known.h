// The shapes of the known answers. generate.mjs writes them as C, so a test that uses them reads no file.
#ifndef ITLS_TEST_KNOWN_H
#define ITLS_TEST_KNOWN_H

#include "itls/itls.h"

enum { AUTHORITY_COUNT = 2, IDENTITY_COUNT = 3, HANDSHAKE_COUNT = 21, MESSAGE_COUNT = 5, MAX_FLIGHTS = 9 };

typedef struct {
  itls_bytes secret;
  itls_bytes params;
  itls_bytes hash;
} known_authority;

typedef struct {
  size_t authority;
  itls_bytes name;
  itls_role role;
  uint32_t epoch;
  itls_bytes key;
} known_identity;

// What a side draws, in order.
typedef struct {
  itls_bytes random;
  itls_bytes ephemerals;
} known_draws;

typedef struct {
  const char *title;
  size_t identity[2]; // by itls_role, as the draws are
  known_draws draws[2];
  itls_scheme scheme;
  uint32_t stale_epoch; // of the first hello, if that is retried; or else 0
  itls_mode offered_mode;
  uint16_t suite;
  bool shows_name;
  bool is_early_accepted;
  itls_bytes early_message; // empty without
  size_t ticket_from;       // with ITLS_MODE_TICKET: the handshake that issued it
  // The client's comes first, and they alternate. The client says "ping", gets "PING" and closes.
  itls_bytes flights[MAX_FLIGHTS];
} known_handshake;

// A one-pass message, or a stream's header.
typedef struct {
  const char *title;
  uint32_t flags;
  itls_bytes random;
  itls_bytes data;
  itls_bytes packet;
  itls_bytes id;
} known_message;

extern const uint32_t KNOWN_TIME;
extern const known_authority AUTHORITIES[AUTHORITY_COUNT];
extern const known_identity IDENTITIES[IDENTITY_COUNT];
extern const known_handshake HANDSHAKES[HANDSHAKE_COUNT];
// They go from the client of the first handshake to its server.
extern const known_message MESSAGES[MESSAGE_COUNT];

#endif
