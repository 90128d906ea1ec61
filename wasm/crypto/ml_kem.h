// ML-KEM-768 (FIPS 203). The caller supplies the randomness. deps/ml-kem.c has AWS-LC's code for it, which
// the WebAssembly port reaches in a module of its own.
#ifndef ITLS_CRYPTO_ML_KEM_H
#define ITLS_CRYPTO_ML_KEM_H

#include <stdbool.h>
#include <stdint.h>

enum {
  ML_KEM_KEY_SEED_SIZE = 64, // d || z
  ML_KEM_MESSAGE_SIZE = 32,
  ML_KEM_PUBLIC_SIZE = 1184,
  ML_KEM_PRIVATE_SIZE = 2400,
  ML_KEM_CIPHERTEXT_SIZE = 1088,
  ML_KEM_SECRET_SIZE = 32,
};

bool ml_kem_generate(uint8_t public_key[ML_KEM_PUBLIC_SIZE], uint8_t private_key[ML_KEM_PRIVATE_SIZE],
                     const uint8_t seed[ML_KEM_KEY_SEED_SIZE]);
// False if the key has a coefficient that is out of range (FIPS 203, section 7.2).
bool ml_kem_encapsulate(uint8_t ciphertext[ML_KEM_CIPHERTEXT_SIZE], uint8_t secret[ML_KEM_SECRET_SIZE],
                        const uint8_t public_key[ML_KEM_PUBLIC_SIZE],
                        const uint8_t message[ML_KEM_MESSAGE_SIZE]);
// A ciphertext that was changed is no failure. It gives a secret that its sender does not know.
bool ml_kem_decapsulate(uint8_t secret[ML_KEM_SECRET_SIZE], const uint8_t ciphertext[ML_KEM_CIPHERTEXT_SIZE],
                        const uint8_t private_key[ML_KEM_PRIVATE_SIZE]);

#endif
