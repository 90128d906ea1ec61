// The drivers in wasm/deps, at every size around their batches.
#include <openssl/chacha.h>

#include "crypto/aead.h"
#include "crypto/short_gcm.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"

static uint8_t *random_bytes(size_t size) {
  uint8_t *bytes = scratch(size);
  CHECK_OK(itls_random(library, bytes, size));
  return bytes;
}

static void check_gcm(uint16_t suite_id, const EVP_AEAD *method, size_t size) {
  const cipher_suite *suite = suite_by_id(suite_id);
  const uint8_t *key = random_bytes(suite->key_size);
  const uint8_t *nonce = random_bytes(AEAD_NONCE_SIZE);
  span aad = {random_bytes(1 + (size % 20)), 1 + (size % 20)};
  span plain = {random_bytes(size), size};
  size_t whole = size + AEAD_MAX_TAG_SIZE;
  uint8_t *expected = scratch(whole);
  EVP_AEAD_CTX context;
  CHECK(EVP_AEAD_CTX_init(&context, method, key, suite->key_size, AEAD_MAX_TAG_SIZE, NULL));
  CHECK(EVP_AEAD_CTX_seal(&context, expected, &(size_t){0}, whole, nonce, AEAD_NONCE_SIZE, plain.data, size,
                          aad.data, aad.size));

  aead cipher;
  uint8_t *record = scratch(whole);
  span_copy(record, plain);
  aead_start(&cipher, suite, key, NULL);
  CHECK_OK(aead_seal(&cipher, nonce, aad, record, size));
  CHECK_BYTES(((span){record, whole}), ((span){expected, whole}));
  CHECK_OK(aead_open(&cipher, nonce, aad, record, size));
  CHECK_BYTES(((span){record, size}), plain);
  expected[whole - 1 - (size % 23 % whole)] ^= 1;
  CHECK_FAULT(aead_open(&cipher, nonce, aad, expected, size), BAD_RECORD_MAC);
  CHECK_BYTES(((span){expected, size}), ((span){scratch(size), size}));
}

TEST(short_records_are_sealed_as_aws_lc_seals_them) {
  for (size_t size = 1; size <= SHORT_GCM_MAX_SIZE + 2; size++) {
    note("%zu bytes", size);
    check_gcm(ITLS_AES_128_GCM_SHA256, EVP_aead_aes_128_gcm(), size);
    check_gcm(ITLS_AES_256_GCM_SHA384, EVP_aead_aes_256_gcm(), size);
  }
}

// A lone block comes from the first lane, which the known answers check.
TEST(every_lane_of_chacha20_gives_its_own_block) {
  enum { BLOCK = 64, LONGEST = 9 * BLOCK };
  const uint8_t *key = random_bytes(32);
  const uint8_t *nonce = random_bytes(AEAD_NONCE_SIZE);
  const uint8_t *plain = random_bytes(LONGEST);
  const uint32_t first = UINT32_MAX - 5;
  uint8_t expected[LONGEST];
  for (size_t at = 0; at < LONGEST; at += BLOCK) {
    CRYPTO_chacha_20(expected + at, plain + at, BLOCK, key, nonce, first + (uint32_t)(at / BLOCK));
  }
  for (size_t size = 1; size <= LONGEST; size++) {
    note("%zu bytes", size);
    uint8_t *data = scratch_copy((span){plain, size});
    CRYPTO_chacha_20(data, data, size, key, nonce, first);
    CHECK_BYTES(((span){data, size}), ((span){expected, size}));
  }
}
