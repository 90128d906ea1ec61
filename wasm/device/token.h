// An enrolment token (docs/protocol.md, section 13).
#ifndef ITLS_DEVICE_TOKEN_H
#define ITLS_DEVICE_TOKEN_H

#include "common/bytes.h"
#include "itls/device.h"

enum { TOKEN_ID_SIZE = 12, TOKEN_KEY_SIZE = 32, TOKEN_CHECKSUM_SIZE = 2 };

// The spans lie within the structure, which holds a secret.
typedef struct {
  uint8_t bytes[TOKEN_ID_SIZE + TOKEN_KEY_SIZE + ITLS_AUTHORITY_HASH_SIZE + 255 + TOKEN_CHECKSUM_SIZE];
  span id;
  span key;
  span authority_hash;
  span name;
} token;

itls_fault token_decode(token *out, span text);
// `out` has room for 4 characters for every 3 bytes, rounded up.
span encode_base64url(uint8_t *out, span bytes);

#endif
