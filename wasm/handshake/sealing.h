// State that leaves the core: version || key id || nonce || ChaCha20-Poly1305(state).
//
// Its key needs both one of the program's rotating keys and this side's private key, so that whoever reads
// the store and one of the two learns nothing.
#ifndef ITLS_HANDSHAKE_SEALING_H
#define ITLS_HANDSHAKE_SEALING_H

#include "common/bytes.h"

enum { SEALING_KEY_ID_SIZE = 4, MAX_SEALED_SIZE = 1024 };

typedef struct {
  bool exists;
  uint8_t id[SEALING_KEY_ID_SIZE];
  uint8_t key[32];
} sealing_key;

// `rotating` is a list as in itls_config. `own` may be empty, for what needs no private key.
sealing_key sealing_key_newest(span rotating, span own);
sealing_key sealing_key_by_id(span id, span rotating, span own);
// The one that `sealed` names.
sealing_key sealing_key_of(span sealed, span rotating, span own);
// From the private key alone.
sealing_key sealing_key_fixed(span own);

// Appends to `out`, and frees `state`.
itls_fault put_sealed(itls_context *context, buffer *out, const sealing_key *key, span aad, buffer *state);
// Empty if it does not open.
span open_sealed(uint8_t out[MAX_SEALED_SIZE], const sealing_key *key, span aad, span sealed);

#endif
