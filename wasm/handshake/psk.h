// Pre-shared keys (RFC 8446, section 4.2.11): external ones, and those that resume an iTLS session.
#ifndef ITLS_HANDSHAKE_PSK_H
#define ITLS_HANDSHAKE_PSK_H

#include "crypto/aead.h"
#include "handshake/key_schedule.h"

enum { PSK_KE = 0, PSK_DHE_KE = 1 };

typedef struct {
  const cipher_suite *suite; // NULL: there is none. Another suite of its hash will do, but not for early data
  bool external;
  uint8_t modes; // ITLS_PSK_KE and ITLS_PSK_DHE_KE
  uint32_t max_early_data;
  short_bytes key;
} pre_shared_key;

// False if it is not a valid one.
bool psk_from_external(pre_shared_key *out, const itls_psk *given);
pre_shared_key psk_for_resumption(const cipher_suite *suite, uint32_t max_early_data, span key);
// A client's offloaded state holds this in place of the key itself, and so reveals nothing about early data
// that was sent under that.
void psk_move_to_offload(pre_shared_key *psk, const char *label_prefix);

// `hello` is a whole ClientHello that ends in `binders_size` bytes of binders, after their length.
digest psk_binder(const pre_shared_key *psk, const char *label_prefix, transcript before, span hello,
                  size_t binders_size);

#endif
