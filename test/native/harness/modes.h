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
  MODE_COUNT,
} mode;

const char *mode_name(mode which);
// Recorded at its first use, and checked to have gone that way.
const conversation *mode_conversation(mode which);
// Its handshake messages, joined.
span mode_messages(mode which);

#endif
