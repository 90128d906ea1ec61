// What the handshake needs from a record layer. It hands over whole messages and key changes, and never sees
// a record.
#ifndef ITLS_HANDSHAKE_CHANNEL_H
#define ITLS_HANDSHAKE_CHANNEL_H

#include "crypto/aead.h"
#include "handshake/key_schedule.h"

typedef struct channel channel;

typedef struct {
  const char *label_prefix;
  uint8_t version[2];
  uint16_t legacy_version;
  bool has_end_of_early_data;

  itls_fault (*send)(channel *self, span message);
  // `traffic` is NULL at the plaintext level.
  itls_fault (*write_with)(channel *self, itls_level level, const cipher_suite *suite, const secret *traffic);
  itls_fault (*read_with)(channel *self, itls_level level, const cipher_suite *suite, const secret *traffic);
  // Up to `limit` bytes of early data follow under the present read key: delivered if that is the early key,
  // and skipped otherwise.
  void (*expect_early_data)(channel *self, uint32_t limit);
  // In middlebox compatibility mode (RFC 8446, appendix D.4), at each point where ChangeCipherSpec could go.
  itls_fault (*appease_middleboxes)(channel *self);
} channel_kind;

// The first member of each record layer.
struct channel {
  const channel_kind *kind;
};

#endif
