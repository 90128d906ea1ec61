#include "crypto/aead.h"

#include <openssl/chacha.h>

#include "common/fault.h"
#include "common/memory.h"
#include "crypto/ccm.h"
#include "crypto/short_gcm.h"

// The limits stay below 2^24.5 records for GCM (RFC 8446, section 5.5) and 2^23 for CCM (RFC 9147, section
// 4.5.3). ChaCha20 has none short of the sequence number. That section also limits forgeries.
static const cipher_suite SUITES[] = {
    {ITLS_AES_128_GCM_SHA256, CIPHER_GCM, HASH_SHA256, 16, 16, 1ULL << 24, 1ULL << 36},
    {ITLS_AES_256_GCM_SHA384, CIPHER_GCM, HASH_SHA384, 32, 16, 1ULL << 24, 1ULL << 36},
    {ITLS_CHACHA20_POLY1305_SHA256, CIPHER_CHACHA, HASH_SHA256, 32, 16, 1ULL << 47, 1ULL << 36},
    {ITLS_AES_128_CCM_SHA256, CIPHER_CCM, HASH_SHA256, 16, 16, 1ULL << 22, 1ULL << 23},
    {ITLS_AES_128_CCM_8_SHA256, CIPHER_CCM, HASH_SHA256, 16, 8, 1ULL << 22, 0},
};

static bool is_gcm(const cipher_suite *suite) { return ITLS_WITH_AES_GCM && suite->cipher == CIPHER_GCM; }

static bool is_ccm(const cipher_suite *suite) { return ITLS_WITH_AES_CCM && suite->cipher == CIPHER_CCM; }

static bool is_aes(const cipher_suite *suite) { return is_gcm(suite) || is_ccm(suite); }

void aead_set_up(void) {
  if (ITLS_WITH_AES_GCM) {
    EVP_aead_aes_128_gcm();
    EVP_aead_aes_256_gcm();
  }
}

const cipher_suite *suite_by_id(uint32_t id) {
  for (const cipher_suite *suite = SUITES; suite < SUITES + (sizeof SUITES / sizeof *suite); suite++) {
    if (suite->id == id && (suite->cipher == CIPHER_CHACHA || is_aes(suite))) {
      return suite;
    }
  }
  return NULL;
}

void aead_start(aead *state, const cipher_suite *suite, const uint8_t *key, const itls_config *offload) {
  *state = (aead){.suite = suite, .offload = offload};
  span_copy(state->key, (span){key, suite->key_size});
}

// A context takes under a microsecond to make, and two kept ones would be two fifths of an idle connection.
static bool run_aead(const aead *state, bool seal, const uint8_t *nonce, span aad, uint8_t *data,
                     size_t size) {
  const cipher_suite *suite = state->suite;
  if (is_gcm(suite) && size <= SHORT_GCM_MAX_SIZE) {
    return short_gcm(seal, state->key, suite->key_size, nonce, aad.data, aad.size, data, size);
  }
  const EVP_AEAD *method = EVP_aead_chacha20_poly1305();
  if (is_gcm(suite)) {
    method = suite->key_size == 16 ? EVP_aead_aes_128_gcm() : EVP_aead_aes_256_gcm();
  }
  size_t whole = size + suite->tag_size;
  size_t written = 0;
  EVP_AEAD_CTX context;
  bool done = EVP_AEAD_CTX_init(&context, method, state->key, suite->key_size, suite->tag_size, NULL) &&
              (seal ? EVP_AEAD_CTX_seal : EVP_AEAD_CTX_open)(&context, data, &written, seal ? whole : size,
                                                             nonce, AEAD_NONCE_SIZE, data,
                                                             seal ? size : whole, aad.data, aad.size);
  itls_wipe(&context, sizeof context);
  return done;
}

static bool run(const aead *state, bool seal, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  const cipher_suite *suite = state->suite;
  const itls_config *offload = state->offload;
  if (is_ccm(suite)) {
    return aes_128_ccm(seal, state->key, suite->tag_size, nonce, aad.data, aad.size, data, size);
  }
  if (is_gcm(suite) && offload != NULL && offload->aes_gcm != NULL && size >= offload->aes_gcm_from_size) {
    return offload->aes_gcm(offload->user,
                            &(itls_aes_gcm){seal, {state->key, suite->key_size}, nonce, aad, data, size});
  }
  return run_aead(state, seal, nonce, aad, data, size);
}

// TLS never protects nothing.

itls_fault aead_seal(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  REQUIRE(size > 0 && run(state, true, nonce, aad, data, size), INTERNAL);
  return ITLS_OK;
}

itls_fault aead_open(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  REQUIRE(size > 0 && run(state, false, nonce, aad, data, size), BAD_RECORD_MAC);
  return ITLS_OK;
}

void sequence_mask_start(sequence_mask *mask, const cipher_suite *suite, const uint8_t *key) {
  mask->is_aes = is_aes(suite);
  if (is_aes(suite)) {
    AES_set_encrypt_key(key, 8 * (unsigned)suite->key_size, &mask->key.aes);
  } else {
    span_copy(mask->key.chacha, (span){key, suite->key_size});
  }
}

void sequence_mask_apply(const sequence_mask *mask, const uint8_t *sample, uint8_t *bytes, size_t size) {
  if (!(ITLS_WITH_AES_GCM || ITLS_WITH_AES_CCM) || !mask->is_aes) {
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
