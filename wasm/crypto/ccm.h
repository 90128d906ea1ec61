// AES-128-CCM with TLS's 12-byte nonce. AWS-LC offers that only through EVP_CIPHER, which calls malloc, so
// wasm/deps/aws-lc.c calls the routines under that interface.
#ifndef ITLS_CRYPTO_CCM_H
#define ITLS_CRYPTO_CCM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// In place, with the tag at data + size. Data that fails to open is zeroed.
bool aes_128_ccm(bool seal, const uint8_t *key, size_t tag_size, const uint8_t *nonce, const uint8_t *aad,
                 size_t aad_size, uint8_t *data, size_t size);

#endif
