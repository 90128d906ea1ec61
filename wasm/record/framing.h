// Messages on the stream of application data (protocol section 8): each is a QUIC variable-length integer
// 4*length + kind, then the payload. Payloads pass straight through to the program.
#ifndef ITLS_RECORD_FRAMING_H
#define ITLS_RECORD_FRAMING_H

#include "common/context.h"

enum { MAX_PREFIX_SIZE = 8 };

span varint_encode(uint8_t out[MAX_PREFIX_SIZE], uint64_t value);
span prefix_encode(uint8_t out[MAX_PREFIX_SIZE], itls_message_kind kind, uint32_t size);

// Starts zeroed.
typedef struct {
  uint64_t prefix;
  uint8_t prefix_left; // bytes
  bool ignored;
  uint32_t payload_left;
} deframer;

itls_fault deframe(deframer *state, const connection_context *ctx, span data, bool early);
bool deframer_is_between_messages(const deframer *state);

#endif
