// AWS-LC's own generator seeds itself once from the system, and aborts when it cannot. The module's link
// sends its two entry points here instead, so that each signature uses the seed that the host gave for it.
#include "certificates/random.h"

#include <openssl/digest.h>
#include <openssl/hkdf.h>
#include <openssl/rand.h>
#include <string.h>

#include "common/memory.h"

static uint8_t state[ITLS_CERT_SEED_SIZE];

void random_seed(const uint8_t seed[ITLS_CERT_SEED_SIZE]) { memcpy(state, seed, sizeof state); }

static void derive(uint8_t *out, size_t size, const uint8_t *salt, size_t salt_size, uint8_t label) {
  // This fails only past 8,160 bytes, and AWS-LC draws at most the size of an RSA modulus.
  if (!HKDF(out, size, EVP_sha256(), state, sizeof state, salt, salt_size, &label, 1)) {
    __builtin_trap();
  }
}

// The state moves on after each draw, so what stays in memory does not give away a past nonce.
static int draw(uint8_t *out, size_t size, const uint8_t *hedge, size_t hedge_size) {
  uint8_t next[sizeof state];
  derive(out, size, hedge, hedge_size, 0);
  derive(next, sizeof next, NULL, 0, 1);
  random_seed(next);
  itls_wipe(next, sizeof next);
  return 1;
}

int wrapped_bytes(uint8_t *out, size_t size) __asm__("__wrap_RAND_bytes");
int wrapped_hedged_bytes(uint8_t *out, size_t size, const uint8_t hedge[RAND_PRED_RESISTANCE_LEN]) __asm__(
    "__wrap_RAND_bytes_with_user_prediction_resistance");

int wrapped_bytes(uint8_t *out, size_t size) { return draw(out, size, NULL, 0); }

// ECDSA's hedge is a hash of the key and the message. With it, a repeated seed does not repeat a nonce.
int wrapped_hedged_bytes(uint8_t *out, size_t size, const uint8_t hedge[RAND_PRED_RESISTANCE_LEN]) {
  return draw(out, size, hedge, RAND_PRED_RESISTANCE_LEN);
}
