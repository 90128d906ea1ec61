#include "handshake/sealing.h"

#include "common/fault.h"
#include "crypto/aead.h"

enum {
  SEALED_VERSION = 1,
  NONCE_AT = 1 + SEALING_KEY_ID_SIZE,
  STATE_AT = NONCE_AT + AEAD_NONCE_SIZE,
  OVERHEAD = STATE_AT + AEAD_MAX_TAG_SIZE,
};

sealing_key sealing_key_newest(span rotating, span own) {
  sealing_key out = {.exists = rotating.size >= ITLS_SEALING_KEY_SIZE};
  if (out.exists) {
    span_copy(out.id, span_take(&rotating, SEALING_KEY_ID_SIZE));
    digest key = hmac(HASH_SHA256, span_take(&rotating, sizeof out.key), own);
    span_copy(out.key, digest_span(&key));
  }
  return out;
}

sealing_key sealing_key_by_id(span id, span rotating, span own) {
  while (rotating.size > 0 && !span_equal((span){rotating.data, SEALING_KEY_ID_SIZE}, id)) {
    span_take(&rotating, ITLS_SEALING_KEY_SIZE);
  }
  return sealing_key_newest(rotating, own);
}

sealing_key sealing_key_of(span sealed, span rotating, span own) {
  span_take(&sealed, 1);
  return sealing_key_by_id(span_take(&sealed, SEALING_KEY_ID_SIZE), rotating, own);
}

sealing_key sealing_key_fixed(span own) {
  const uint8_t zeros[ITLS_SEALING_KEY_SIZE] = {0};
  return sealing_key_newest(SPAN_OF(zeros), own);
}

static itls_fault seal(itls_context *context, buffer *out, const sealing_key *key, span aad, span state) {
  REQUIRE(key->exists && state.size + OVERHEAD <= MAX_SEALED_SIZE, INTERNAL);
  uint8_t *sealed = put_space(out, state.size + OVERHEAD);
  REQUIRE(sealed != NULL, OUT_OF_MEMORY);
  sealed[0] = SEALED_VERSION;
  span_copy(sealed + 1, SPAN_OF(key->id));
  TRY(itls_random(context, sealed + NONCE_AT, AEAD_NONCE_SIZE));
  span_copy(sealed + STATE_AT, state);
  aead cipher;
  aead_start(&cipher, suite_by_id(ITLS_CHACHA20_POLY1305_SHA256), key->key, NULL);
  return aead_seal(&cipher, sealed + NONCE_AT, aad, sealed + STATE_AT, state.size);
}

itls_fault put_sealed(itls_context *context, buffer *out, const sealing_key *key, span aad, buffer *state) {
  itls_fault fault =
      state->fault == ITLS_OK ? seal(context, out, key, aad, buffer_span(state)) : state->fault;
  buffer_free(state);
  return fault;
}

span open_sealed(uint8_t out[MAX_SEALED_SIZE], const sealing_key *key, span aad, span sealed) {
  if (!key->exists || sealed.size <= OVERHEAD || sealed.size > MAX_SEALED_SIZE ||
      sealed.data[0] != SEALED_VERSION) {
    return NO_BYTES;
  }
  span_copy(out, sealed);
  span state = {out + STATE_AT, sealed.size - OVERHEAD};
  aead cipher;
  aead_start(&cipher, suite_by_id(ITLS_CHACHA20_POLY1305_SHA256), key->key, NULL);
  bool opens = aead_open(&cipher, out + NONCE_AT, aad, out + STATE_AT, state.size) == ITLS_OK;
  return opens ? state : NO_BYTES;
}
