// The keys of one direction, and the protection of one TLS record with them (RFC 8446, section 5.2).
#ifndef ITLS_RECORD_TRAFFIC_H
#define ITLS_RECORD_TRAFFIC_H

#include "common/context.h"
#include "crypto/aead.h"
#include "handshake/key_schedule.h"

enum {
  RECORD_HEADER_SIZE = 5,
  MAX_PLAINTEXT = 16384,
  MAX_CIPHERTEXT = MAX_PLAINTEXT + 256,
  RECORD_OVERHEAD = RECORD_HEADER_SIZE + 1 + AEAD_MAX_TAG_SIZE, // at most, in what this side writes
};

typedef enum {
  CHANGE_CIPHER_SPEC = 20,
  ALERT = 21,
  HANDSHAKE = 22,
  APPLICATION_DATA = 23,
} content_type;

typedef struct {
  itls_level level;
  uint64_t sequence;
  secret current;
  uint8_t iv[AEAD_NONCE_SIZE];
  aead cipher;
} traffic;

// `from` is NULL at the plaintext level.
void traffic_start(traffic *keys, itls_level level, const cipher_suite *suite, const secret *from,
                   const itls_config *config);
// Section 7.2.
secret traffic_next_secret(const traffic *keys);
void traffic_update(traffic *keys);
bool traffic_is_worn(const traffic *keys, const connection_context *ctx);
void traffic_nonce(const traffic *keys, uint64_t sequence, uint8_t nonce[AEAD_NONCE_SIZE]);
// Splits what has been decrypted.
itls_fault traffic_unpad(span inner, uint8_t *type, span *content);

// `record` has `size` bytes of content behind the room for its header, and RECORD_OVERHEAD more in all. Makes
// it a whole record, and sets `size` to that record's.
itls_fault traffic_seal(traffic *keys, content_type type, uint8_t *record, size_t *size);
// Opens a whole protected record in place.
itls_fault traffic_open(traffic *keys, uint8_t *record, size_t size, uint8_t *type, span *content);

void trace_record(const connection_context *ctx, bool sent, itls_level level, uint8_t type, size_t size);

#endif
