// Hidden names (protocol section 15): what both roles derive, write and read.
#ifndef ITLS_HANDSHAKE_HIDDEN_H
#define ITLS_HANDSHAKE_HIDDEN_H

#include "handshake/session.h"

// The nonce is all zeros, since each key seals once.
static const uint8_t HIDING_NONCE[AEAD_NONCE_SIZE] = {0};
enum { HIDING_TAG_SIZE = 16 };

typedef struct {
  aead cipher;
  uint32_t time_mask;
} hiding_keys;

hiding_keys hiding_keys_from(span a, span client_share, const party *server);

// A HiddenIdentity, with its padding.
void put_hidden_identity(buffer *out, const party *client);
// Takes all that is left. The name is not checked.
bool read_hidden_identity(reader *in, identity_share *out);

// Adds both names to the handshake's secret, since the transcript does not hold them.
void bind_names(agreed_secret *shared, const session *settled);

#endif
