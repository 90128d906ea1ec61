#include "crypto/aead.h"

#include <openssl/chacha.h>
#include <openssl/cipher.h>

#include "common/fault.h"
#include "common/memory.h"
#include "crypto/short_gcm.h"

// The limits stay below 2^24.5 records for GCM (RFC 8446, section 5.5) and 2^23 for CCM (RFC 9147, section
// 4.5.3). ChaCha20 has none short of the sequence number. That section also limits forgeries.
static const cipher_suite SUITES[] = {
    {SUITE_AES_128_GCM, CIPHER_GCM, HASH_SHA256, 16, 16, 1ULL << 24, 1ULL << 36},
    {SUITE_AES_256_GCM, CIPHER_GCM, HASH_SHA384, 32, 16, 1ULL << 24, 1ULL << 36},
    {SUITE_CHACHA20_POLY1305, CIPHER_CHACHA, HASH_SHA256, 32, 16, 1ULL << 47, 1ULL << 36},
    {SUITE_AES_128_CCM, CIPHER_CCM, HASH_SHA256, 16, 16, 1ULL << 22, 1ULL << 23},
    {SUITE_AES_128_CCM_8, CIPHER_CCM, HASH_SHA256, 16, 8, 1ULL << 22, 0},
};

const cipher_suite *suite_by_id(uint32_t id) {
  return id >= SUITE_AES_128_GCM && id <= SUITE_AES_128_CCM_8 ? &SUITES[id - SUITE_AES_128_GCM] : NULL;
}

itls_fault aead_start(aead *state, const cipher_suite *suite, const uint8_t *key, size_t host_from) {
  *state = (aead){.suite = suite, .host_from = suite->cipher == CIPHER_GCM ? host_from : 0};
  span_copy(state->key, (span){key, suite->key_size});
  return ITLS_OK;
}

// A context takes under a microsecond to make, and two kept ones would be two fifths of an idle connection.
static bool run_aead(const aead *state, bool seal, const uint8_t *nonce, span aad, uint8_t *data,
                     size_t size) {
  const cipher_suite *suite = state->suite;
  if (suite->cipher == CIPHER_GCM && size <= SHORT_GCM_MAX_SIZE) {
    return short_gcm(seal, state->key, suite->key_size, nonce, aad.data, aad.size, data, size);
  }
  const EVP_AEAD *gcm = suite->key_size == 16 ? EVP_aead_aes_128_gcm() : EVP_aead_aes_256_gcm();
  const EVP_AEAD *method = suite->cipher == CIPHER_GCM ? gcm : EVP_aead_chacha20_poly1305();
  size_t whole = size + suite->tag_size;
  size_t written = 0;
  EVP_AEAD_CTX context;
  bool done = EVP_AEAD_CTX_init(&context, method, state->key, suite->key_size, suite->tag_size, NULL) &&
              (seal ? EVP_AEAD_CTX_seal : EVP_AEAD_CTX_open)(&context, data, &written, seal ? whole : size,
                                                             nonce, AEAD_NONCE_SIZE, data,
                                                             seal ? size : whole, aad.data, aad.size);
  wipe(&context, sizeof context);
  return done;
}

// AWS-LC's EVP_AEAD variants of CCM all take a 13-byte nonce, so TLS's 12 needs the EVP_CIPHER interface.
static itls_fault run_ccm(EVP_CIPHER_CTX *context, const aead *state, bool seal, const uint8_t *nonce,
                          span aad, uint8_t *data, int size) {
  int tag_size = (int)state->suite->tag_size;
  uint8_t *tag = data + size;
  int written = 0;
  REQUIRE(EVP_CipherInit_ex(context, EVP_aes_128_ccm(), NULL, NULL, NULL, seal), OUT_OF_MEMORY);
  REQUIRE(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, AEAD_NONCE_SIZE, NULL) &&
              EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, tag_size, seal ? NULL : tag) &&
              EVP_CipherInit_ex(context, NULL, NULL, state->key, nonce, seal) &&
              EVP_CipherUpdate(context, NULL, &written, NULL, size) &&
              EVP_CipherUpdate(context, NULL, &written, aad.data, (int)aad.size),
          INTERNAL);
  bool done = EVP_CipherUpdate(context, data, &written, data, size) && written == size;
  if (!seal) {
    return done ? ITLS_OK : ITLS_FAULT_BAD_RECORD_MAC;
  }
  REQUIRE(done && EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, tag_size, tag), INTERNAL);
  return ITLS_OK;
}

static itls_fault run(const aead *state, bool seal, const uint8_t *nonce, span aad, uint8_t *data,
                      size_t size) {
  const cipher_suite *suite = state->suite;
  // TLS never protects nothing, and EVP_CipherUpdate would not check the tag of an empty input.
  itls_fault failure = seal ? ITLS_FAULT_INTERNAL : ITLS_FAULT_BAD_RECORD_MAC;
  if (size == 0) {
    return failure;
  }
  if (suite->cipher == CIPHER_CCM) {
    EVP_CIPHER_CTX context;
    EVP_CIPHER_CTX_init(&context);
    itls_fault fault = run_ccm(&context, state, seal, nonce, aad, data, (int)size);
    EVP_CIPHER_CTX_cleanup(&context);
    return fault;
  }
  bool done =
      state->host_from != 0 && size >= state->host_from
          ? itls_host_aes_gcm(seal, state->key, suite->key_size, nonce, aad.data, aad.size, data, size)
          : run_aead(state, seal, nonce, aad, data, size);
  return done ? ITLS_OK : failure;
}

itls_fault aead_seal(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  return run(state, true, nonce, aad, data, size);
}

itls_fault aead_open(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  return run(state, false, nonce, aad, data, size);
}

void sequence_mask_start(sequence_mask *mask, const cipher_suite *suite, const uint8_t *key) {
  mask->is_aes = suite->cipher != CIPHER_CHACHA;
  if (mask->is_aes) {
    AES_set_encrypt_key(key, 8 * (unsigned)suite->key_size, &mask->key.aes);
  } else {
    span_copy(mask->key.chacha, (span){key, suite->key_size});
  }
}

void sequence_mask_apply(const sequence_mask *mask, const uint8_t *sample, uint8_t *bytes, size_t size) {
  if (!mask->is_aes) {
    uint32_t counter = sample[0] | sample[1] << 8 | sample[2] << 16 | (uint32_t)sample[3] << 24;
    CRYPTO_chacha_20(bytes, bytes, size, mask->key.chacha, sample + 4, counter);
    return;
  }
  uint8_t block[AES_BLOCK_SIZE];
  AES_encrypt(sample, block, &mask->key.aes);
  for (size_t i = 0; i < size; i++) {
    bytes[i] ^= block[i];
  }
}
