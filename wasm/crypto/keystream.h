// ChaCha20 (RFC 8439) by itself, for data whose tag comes later.
#ifndef ITLS_CRYPTO_KEYSTREAM_H
#define ITLS_CRYPTO_KEYSTREAM_H

#include <openssl/chacha.h>

#include "common/bytes.h"

enum { KEYSTREAM_KEY_SIZE = 32, KEYSTREAM_NONCE_SIZE = 12 };

// In place, from block 0. The nonce is `number`, big-endian.
static inline void keystream_apply(const uint8_t key[KEYSTREAM_KEY_SIZE], uint16_t number, uint8_t *data,
                                   size_t size) {
  uint8_t nonce[KEYSTREAM_NONCE_SIZE] = {0};
  store_uint(nonce + sizeof nonce - sizeof number, number, sizeof number);
  CRYPTO_chacha_20(data, data, size, key, nonce, 0);
}

#endif
