// X25519 and AES-GCM, in place on the module's memory. node:crypto has both, but it cannot be made to wipe a
// private key, and it allocates a buffer for each record.
#include <openssl/aead.h>
#include <openssl/curve25519.h>

#include "common/memory.h"
#include "ports/node/addon.h"

enum { X25519_SIZE = 32, AES_128_KEY_SIZE = 16, AES_256_KEY_SIZE = 32, NONCE_SIZE = 12, TAG_SIZE = 16 };

static napi_value to_boolean(napi_env env, bool value) {
  napi_value result = NULL;
  napi_get_boolean(env, value, &result);
  return result;
}

// x25519(scalar, out, point?). Without a point, it takes the base point.
napi_value addon_x25519(napi_env env, napi_callback_info info) {
  napi_value arguments[3] = {NULL, NULL, NULL};
  size_t count = 3;
  napi_get_cb_info(env, info, &count, arguments, NULL, NULL);
  bool has_point = count > 2;
  const uint8_t *scalar = addon_bytes(env, arguments[0], X25519_SIZE);
  uint8_t *out = addon_bytes(env, arguments[1], X25519_SIZE);
  const uint8_t *point = has_point ? addon_bytes(env, arguments[2], X25519_SIZE) : NULL;
  if (scalar == NULL || out == NULL || (has_point && point == NULL)) {
    return NULL;
  }
  bool done = true;
  if (has_point) {
    done = X25519(out, scalar, point) == 1;
  } else {
    X25519_public_from_private(out, scalar);
  }
  wipe_stack();
  return to_boolean(env, done);
}

// Its arguments are (key, nonce, aad, data, tag). When it fails, AWS-LC zeroes the data.
static napi_value aes_gcm(napi_env env, napi_callback_info info, bool seals) {
  napi_value arguments[5] = {NULL, NULL, NULL, NULL, NULL};
  size_t count = 5;
  size_t key_size = 0;
  size_t aad_size = 0;
  size_t size = 0;
  napi_get_cb_info(env, info, &count, arguments, NULL, NULL);
  const uint8_t *key = addon_any_bytes(env, arguments[0], &key_size);
  const uint8_t *nonce = addon_bytes(env, arguments[1], NONCE_SIZE);
  const uint8_t *aad = addon_any_bytes(env, arguments[2], &aad_size);
  uint8_t *data = addon_any_bytes(env, arguments[3], &size);
  uint8_t *tag = addon_bytes(env, arguments[4], TAG_SIZE);
  if (key == NULL || nonce == NULL || aad == NULL || data == NULL || tag == NULL) {
    return NULL;
  }
  if (key_size != AES_128_KEY_SIZE && key_size != AES_256_KEY_SIZE) {
    return addon_refuse(env);
  }
  const EVP_AEAD *method = key_size == AES_128_KEY_SIZE ? EVP_aead_aes_128_gcm() : EVP_aead_aes_256_gcm();
  EVP_AEAD_CTX context;
  size_t written = 0;
  bool done = EVP_AEAD_CTX_init(&context, method, key, key_size, TAG_SIZE, NULL) &&
              (seals ? EVP_AEAD_CTX_seal_scatter(&context, data, tag, &written, TAG_SIZE, nonce, NONCE_SIZE,
                                                 data, size, NULL, 0, aad, aad_size)
                     : EVP_AEAD_CTX_open_gather(&context, data, nonce, NONCE_SIZE, data, size, tag, TAG_SIZE,
                                                aad, aad_size));
  itls_wipe(&context, sizeof context);
  if (seals && !done) {
    napi_throw_error(env, NULL, "itls-native could not seal a record");
  }
  return to_boolean(env, done);
}

napi_value addon_seal(napi_env env, napi_callback_info info) { return aes_gcm(env, info, true); }

napi_value addon_open(napi_env env, napi_callback_info info) { return aes_gcm(env, info, false); }
