// A device's ticket or watermark, with a checksum, since flash and files get damaged (docs/formats.md).
#ifndef ITLS_DEVICE_SAVED_H
#define ITLS_DEVICE_SAVED_H

#include "common/bytes.h"

// It starts zeroed, and is then empty.
typedef struct {
  uint8_t *bytes;
  size_t size;
} saved_state;

// Whether these are bytes from saved_bytes, or none. If so, `content` is what they hold.
bool saved_decode(span bytes, span *content);
// It is left as it was if memory runs out.
itls_fault saved_set(saved_state *state, itls_context *context, span content);
span saved_content(const saved_state *state);

static inline span saved_bytes(const saved_state *state) { return (span){state->bytes, state->size}; }

#endif
