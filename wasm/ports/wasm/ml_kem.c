// In place of deps/ml-kem.c. The host passes each call on to the module of ports/wasm-ml-kem.
#include "crypto/ml_kem.h"

#include "ports/wasm/port.h"

IMPORT(ml_kem_generate) bool host_generate(uint8_t *public_key, uint8_t *private_key, const uint8_t *seed);
IMPORT(ml_kem_encapsulate)
bool host_encapsulate(uint8_t *ciphertext, uint8_t *secret, const uint8_t *public_key,
                      const uint8_t *message);
IMPORT(ml_kem_decapsulate)
bool host_decapsulate(uint8_t *secret, const uint8_t *ciphertext, const uint8_t *private_key);

bool ml_kem_generate(uint8_t public_key[ML_KEM_PUBLIC_SIZE], uint8_t private_key[ML_KEM_PRIVATE_SIZE],
                     const uint8_t seed[ML_KEM_KEY_SEED_SIZE]) {
  return host_generate(public_key, private_key, seed);
}

bool ml_kem_encapsulate(uint8_t ciphertext[ML_KEM_CIPHERTEXT_SIZE], uint8_t secret[ML_KEM_SECRET_SIZE],
                        const uint8_t public_key[ML_KEM_PUBLIC_SIZE],
                        const uint8_t message[ML_KEM_MESSAGE_SIZE]) {
  return host_encapsulate(ciphertext, secret, public_key, message);
}

bool ml_kem_decapsulate(uint8_t secret[ML_KEM_SECRET_SIZE], const uint8_t ciphertext[ML_KEM_CIPHERTEXT_SIZE],
                        const uint8_t private_key[ML_KEM_PRIVATE_SIZE]) {
  return host_decapsulate(secret, ciphertext, private_key);
}
