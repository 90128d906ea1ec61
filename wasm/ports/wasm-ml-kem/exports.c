// The third WebAssembly module: ML-KEM alone, which only those who use it download. It imports nothing.
// ts/engine/ml-kem.ts copies the arguments to `room`, and wipes it after each call.
#include "crypto/ml_kem.h"

#define EXPORT(type, name, ...)                                                                              \
  __attribute__((export_name(#name))) type port_##name(__VA_ARGS__);                                         \
  type port_##name(__VA_ARGS__)

// Generating a key has the largest arguments.
EXPORT(uint8_t *, room, void) {
  static uint8_t room[ML_KEM_PUBLIC_SIZE + ML_KEM_PRIVATE_SIZE + ML_KEM_KEY_SEED_SIZE];
  return room;
}

EXPORT(bool, generate, uint8_t *public_key, uint8_t *private_key, const uint8_t *seed) {
  return ml_kem_generate(public_key, private_key, seed);
}

EXPORT(bool, encapsulate, uint8_t *ciphertext, uint8_t *secret, const uint8_t *public_key,
       const uint8_t *message) {
  return ml_kem_encapsulate(ciphertext, secret, public_key, message);
}

EXPORT(bool, decapsulate, uint8_t *secret, const uint8_t *ciphertext, const uint8_t *private_key) {
  return ml_kem_decapsulate(secret, ciphertext, private_key);
}
