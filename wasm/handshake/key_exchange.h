// TLS's own key exchanges (RFC 8446, section 4.2.8), each in the shape of a KEM.
//
// The client generates a private key and a share. The server encapsulates: from the client's share it makes
// its own and the secret. The client decapsulates the server's share. Diffie-Hellman fits that shape, so a
// new group of either kind is one row of the table in key_exchange.c.
#ifndef ITLS_HANDSHAKE_KEY_EXCHANGE_H
#define ITLS_HANDSHAKE_KEY_EXCHANGE_H

#include "handshake/messages/messages.h"
#include "identity/agreement.h"

enum { GROUP_P256 = 23, GROUP_X25519 = 29, GROUP_X25519_MLKEM768 = 0x11ec, KEY_EXCHANGE_KINDS = 3 };

// Which of a connection's groups one hello may use.
typedef enum { GROUPS_CLASSICAL = 1, GROUPS_POST_QUANTUM = 2, GROUPS_ALL = 3 } group_set;

// One side's part in one exchange.
typedef struct {
  uint16_t group; // 0: none
  buffer share;
  buffer private_key; // a client's
  // A client's X25519MLKEM768 share ends in an X25519 share, which it may also offer by itself.
  bool offers_x25519_too;
} key_exchange;

// The groups that this connection can use, best first, as supported_groups lists them.
span key_exchange_groups(const connection_context *ctx, group_set among, uint8_t out[2 * KEY_EXCHANGE_KINDS]);
bool key_exchange_allows(const connection_context *ctx, group_set among, uint16_t group);

// Whether a client has sent a share of this group.
bool key_exchange_offers(const key_exchange *own, uint16_t group);
key_share key_exchange_share(const key_exchange *own);
void key_exchange_free(key_exchange *own);

// The group must be one that is allowed. The last two append the secret to `out`.
itls_fault key_exchange_generate(key_exchange *own, const connection_context *ctx, uint16_t group);
itls_fault key_exchange_encapsulate(key_exchange *own, const connection_context *ctx, span client_share,
                                    agreed_secret *out);
// The share must be of a group that was offered. Erases the private key.
itls_fault key_exchange_decapsulate(key_exchange *own, const connection_context *ctx, key_share server_share,
                                    agreed_secret *out);

#endif
