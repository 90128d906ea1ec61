// Each way that a handshake can go. A mode added here joins every test that sweeps over them.
#ifndef ITLS_TEST_MODES_H
#define ITLS_TEST_MODES_H

#include "conversation.h"

typedef enum {
  MODE_FULL,
  MODE_TICKET,
  MODE_TICKET_DECLINED,
  MODE_FIRST_CONTACT,
  MODE_RETRY,
  MODE_TWO_AUTHORITIES_WITH_ALPN,
  MODE_YUAN_LI,
  MODE_STATE_LOST,
  MODE_PUZZLE,
  MODE_HIDDEN,
  MODE_HIDDEN_TICKET,
  MODE_HIDDEN_FIRST_CONTACT,
  MODE_HIDDEN_RETRY,
  MODE_POST_QUANTUM,
  MODE_POST_QUANTUM_TICKET,
  MODE_HIDDEN_FALLBACK, // only its client pairs
  // From here on, nothing is paired.
  MODE_PSK_DHE_KE,
  MODE_PSK_KE,
  MODE_RESUMED_COMPACT,
  MODE_RESUMED_GATEWAY_OFFLOAD,
  MODE_RESUMED_CLIENT_OFFLOAD,
  MODE_HIDDEN_RESUMED,
  MODE_FALLBACK_WITH_CLIENT_CERTIFICATE,
  MODE_ANONYMOUS_CLIENT,
  MODE_POST_QUANTUM_RESUMED,
  MODE_POST_QUANTUM_PSK,
  MODE_COUNT,
} mode;

const char *mode_name(mode which);
// Recorded at its first use, and checked to have gone that way.
const conversation *mode_conversation(mode which);
// How often a role draws randomness in it.
size_t mode_draws(mode which, itls_role role);
// Its handshake messages, joined.
span mode_messages(mode which);

#endif
