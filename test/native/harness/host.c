#include "host.h"

#include "check.h"
#include "common/memory.h"
#include "crypto/aead.h"
#include "identity/agreement.h"

host_state host;

static bool trips(tripwire *wire) { return ++wire->uses == wire->fails_at; }

bool seam_allocation_fails(void) { return trips(&host.allocations); }

bool seam_ephemeral(scalar *out) {
  if (host.dice.ephemerals.size == 0) {
    return false;
  }
  CHECK(scalar_decode(out, span_take(&host.dice.ephemerals, SCALAR_SIZE)));
  return true;
}

static uint8_t roll(chance *dice) {
  if (dice->bytes.size > 0) {
    return span_take(&dice->bytes, 1).data[0];
  }
  uint8_t counter[4];
  store_uint(counter, dice->seed++, sizeof counter);
  return hash_of(HASH_SHA256, SPAN_OF(counter)).data[0];
}

bool itls_host_random(uint8_t *out, size_t size) {
  if (trips(&host.randomness)) {
    return false;
  }
  for (size_t i = 0; i < size; i++) {
    out[i] = roll(&host.dice);
  }
  return true;
}

void itls_host_event(const itls_connection *connection, itls_event event, uint32_t a, uint32_t b,
                     const uint8_t *bytes, size_t size) {
  (void)connection;
  CHECK(host.listener != NULL);
  host.listener(host.receiver, &(news){event, a, b, {bytes, size}});
}

bool itls_host_aes_gcm(bool seal, const uint8_t *key, size_t key_size, const uint8_t *nonce,
                       const uint8_t *aad, size_t aad_size, uint8_t *data, size_t size) {
  if (trips(&host.aes_gcm)) {
    return false;
  }
  aead cipher;
  CHECK_OK(aead_start(&cipher, suite_by_id(key_size == 16 ? SUITE_AES_128_GCM : SUITE_AES_256_GCM), key, 0));
  return (seal ? aead_seal : aead_open)(&cipher, nonce, (span){aad, aad_size}, data, size) == ITLS_OK;
}

void seam_rewrite_message(handshake *hs, buffer *message) {
  if (host.rewrite != NULL) {
    host.rewrite(hs, message);
  }
}

itls_fault itls_host_verify_chain(void) {
  CHECK(host.certificates.verify_chain != NULL);
  return host.certificates.verify_chain(host.receiver);
}

bool itls_host_verify_signature(uint32_t scheme, const uint8_t *content, size_t content_size,
                                const uint8_t *signature, size_t signature_size) {
  CHECK(host.certificates.verify_signature != NULL);
  return host.certificates.verify_signature(host.receiver, scheme, (span){content, content_size},
                                            (span){signature, signature_size});
}

size_t itls_host_sign(uint32_t scheme, const uint8_t *content, size_t content_size, uint8_t *out,
                      size_t capacity) {
  CHECK(host.certificates.sign != NULL);
  span signature = host.certificates.sign(host.receiver, scheme, (span){content, content_size});
  CHECK(signature.size <= capacity);
  span_copy(out, signature);
  return signature.size;
}

bool itls_host_p256(const uint8_t *scalar_bytes, const uint8_t *peer, uint8_t *out) {
  CHECK(host.certificates.p256 != NULL);
  span result = host.certificates.p256((span){scalar_bytes, ECDHE_SECRET_SIZE},
                                       peer == NULL ? NO_BYTES : (span){peer, P256_POINT_SIZE});
  span_copy(out, result);
  return result.size > 0;
}
