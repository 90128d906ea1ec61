// TLS's own key exchange (RFC 8446, section 4.2.8): X25519 here, and P-256 through the host.
#ifndef ITLS_HANDSHAKE_ECDHE_H
#define ITLS_HANDSHAKE_ECDHE_H

#include "common/context.h"
#include "handshake/messages/messages.h"

enum { GROUP_P256 = 23, GROUP_X25519 = 29, ECDHE_SECRET_SIZE = 32, P256_POINT_SIZE = 65 };

typedef struct {
  uint16_t group; // 0: none
  uint8_t private_bytes[ECDHE_SECRET_SIZE];
  uint8_t public_bytes[P256_POINT_SIZE];
} ecdhe;

// Best first.
span ecdhe_groups(const context *ctx);
itls_fault ecdhe_start(ecdhe *out, uint16_t group);
key_share ecdhe_share(const ecdhe *own);
// Erases the private key.
itls_fault ecdhe_agree(ecdhe *own, span peer, uint8_t out[ECDHE_SECRET_SIZE]);

#endif
