// AES-GCM for a short record, with fewer batches of AES than AWS-LC's interface takes. wasm/deps/aes.c has
// it.
#ifndef ITLS_CRYPTO_SHORT_GCM_H
#define ITLS_CRYPTO_SHORT_GCM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHORT_GCM_MAX_SIZE = 352 };

// In place, with a 12-byte nonce and the 16-byte tag at data + size. Data that fails to open is zeroed.
bool short_gcm(bool seal, const uint8_t *key, size_t key_size, const uint8_t *nonce, const uint8_t *aad,
               size_t aad_size, uint8_t *data, size_t size);

#endif
