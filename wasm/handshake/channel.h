// What the handshake needs from a record layer. It hands over whole messages and key changes, and never sees
// a record.
#ifndef ITLS_HANDSHAKE_CHANNEL_H
#define ITLS_HANDSHAKE_CHANNEL_H

#include "common/context.h"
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

// What the handshake settles for a layer of datagrams.
typedef struct {
  bool is_proved;     // the peer is known to receive at its address
  uint64_t allowance; // until then, the bytes that may still be sent
  bool has_ids;
  short_bytes own_id;
  short_bytes peer_id;
} datagram_path;

// Whether a datagram with this connection ID still has room for an ACK of one record.
static inline bool id_leaves_room(const connection_context *ctx, span id) {
  return id.size + 40 <= ctx->config.datagram.mtu;
}

// The most content that a record may have, by the handshake's agreement. 0: there is none.
typedef struct {
  uint16_t sending;
  uint16_t receiving;
  bool covers_plaintext; // a limit is otherwise for protected records alone
} record_limits;

// The first member of a record_layer.
struct channel {
  const channel_kind *kind;
  datagram_path *path; // NULL on a stream
  record_limits limits;
};

static inline size_t channel_sending_limit(const channel *self, itls_level level) {
  bool applies =
      self->limits.sending != 0 && (level != ITLS_LEVEL_PLAINTEXT || self->limits.covers_plaintext);
  return applies ? self->limits.sending : ITLS_MAX_RECORD_SIZE;
}

// It is enforced once the handshake is over, since early data is written before any limit is known.
static inline bool channel_may_receive(const channel *self, itls_level level, size_t content_size) {
  return level != ITLS_LEVEL_APPLICATION || self->limits.receiving == 0 ||
         content_size <= self->limits.receiving;
}

#endif
