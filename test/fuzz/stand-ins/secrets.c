// Protection that a fuzzer can see through, with the core's own checks left in place.
//
// Every MAC is one constant. So a Finished, binder, cookie or one-pass tag stays good when what it covers is
// changed, and goes bad when it is changed itself. A key depends only on the labels that led to it. Nothing
// is encrypted, and a tag is the start of its key, so a record still fails under another level's key. A tag
// of zeros suits every key.
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "../../native/harness/check.h"
#include "common/fault.h"
#include "common/reader.h"
#include "crypto/aead.h"

enum { MAC_BYTE = 0x4d };

// The real function would have read these bytes.
static void touch(span bytes) { CHECK(__asan_region_is_poisoned((void *)bytes.data, bytes.size) == NULL); }

digest hmac(hash_kind kind, span key, span message) {
  touch(key);
  touch(message);
  digest out = {.size = kind};
  memset(out.data, MAC_BYTE, kind);
  return out;
}

// Empty unless `info` is an HkdfLabel.
static span label_of(span info) {
  reader in = reader_start(&(parse){0}, info);
  read_uint(&in, 2, NULL);
  span label = read_vector(&in, 1, 1, NULL);
  read_vector(&in, 1, 0, NULL);
  return reader_end(&in) ? label : NO_BYTES;
}

void hkdf_expand(const digest *secret, span info, uint8_t *out, size_t size) {
  touch(info);
  CHECK((secret->size == HASH_SHA256 || secret->size == HASH_SHA384) && size <= (size_t)255 * secret->size);
  span label = label_of(info);
  uint64_t state = 0;
  memcpy(&state, secret->data, sizeof state);
  for (size_t i = 0; i < label.size + size; i++) {
    state = (state + (i < label.size ? label.data[i] : 1)) * 0x9e3779b97f4a7c15U;
    if (i >= label.size) {
      out[i - label.size] = (uint8_t)(state >> 56);
    }
  }
}

static void touch_record(const aead *state, const uint8_t *nonce, span aad, span data) {
  touch((span){nonce, AEAD_NONCE_SIZE});
  touch(aad);
  touch((span){data.data, data.size + state->suite->tag_size});
}

itls_fault aead_seal(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  touch_record(state, nonce, aad, (span){data, size});
  REQUIRE(size > 0, INTERNAL);
  memcpy(data + size, state->key, state->suite->tag_size);
  return ITLS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the real one writes
itls_fault aead_open(const aead *state, const uint8_t *nonce, span aad, uint8_t *data, size_t size) {
  static const uint8_t ZEROS[AEAD_MAX_TAG_SIZE];
  touch_record(state, nonce, aad, (span){data, size});
  span tag = {data + size, state->suite->tag_size};
  bool suits = span_equal(tag, (span){state->key, tag.size}) || span_equal(tag, (span){ZEROS, tag.size});
  REQUIRE(size > 0 && suits, BAD_RECORD_MAC);
  return ITLS_OK;
}

void sequence_mask_start(sequence_mask *mask, const cipher_suite *suite, const uint8_t *key) {
  touch((span){key, suite->key_size});
  mask->is_aes = false;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the real one writes
void sequence_mask_apply(const sequence_mask *mask, const uint8_t *sample, uint8_t *bytes, size_t size) {
  (void)mask;
  touch((span){sample, AES_BLOCK_SIZE});
  touch((span){bytes, size});
}
