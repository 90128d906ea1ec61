// The five TLS 1.3 cipher suites behind one seal/open interface.
#ifndef ITLS_CRYPTO_AEAD_H
#define ITLS_CRYPTO_AEAD_H

#include <openssl/aead.h>
#include <openssl/aes.h>

#include "crypto/hash.h"

enum { AEAD_NONCE_SIZE = 12, AEAD_MAX_KEY_SIZE = 32, AEAD_MAX_TAG_SIZE = 16 };

typedef enum { CIPHER_GCM, CIPHER_CHACHA, CIPHER_CCM } cipher_kind;

typedef struct {
  uint16_t id;
  cipher_kind cipher;
  hash_kind hash;
  size_t key_size;
  size_t tag_size;
  uint64_t record_limit;  // how many records one key protects before it is replaced
  uint64_t forgery_limit; // how many forged datagrams one key withstands
} cipher_suite;

// For itls_init, as hash_set_up is.
void aead_set_up(void);

// NULL for any other id, and for a suite that the build leaves out.
const cipher_suite *suite_by_id(uint32_t id);

// Holds no heap memory: wiping it is all the clean-up it needs.
typedef struct {
  const cipher_suite *suite;
  const itls_config *offload; // whose aes_gcm callback may take large inputs, or NULL
  uint8_t key[AEAD_MAX_KEY_SIZE];
} aead;

void aead_start(aead *state, const cipher_suite *suite, const uint8_t *key, const itls_config *offload);
// Both work in place on `size` bytes, with the tag at data + size.
itls_fault aead_seal(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size);
itls_fault aead_open(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size);

// Hides the sequence numbers of DTLS (RFC 9147, section 4.2.3).
typedef struct {
  bool is_aes;
  union {
    AES_KEY aes;
    uint8_t chacha[AEAD_MAX_KEY_SIZE];
  } key;
} sequence_mask;

void sequence_mask_start(sequence_mask *mask, const cipher_suite *suite, const uint8_t *key);
// `sample` is the first 16 bytes of the ciphertext, and `size` is at most 16.
void sequence_mask_apply(const sequence_mask *mask, const uint8_t *sample, uint8_t *bytes, size_t size);

#endif
