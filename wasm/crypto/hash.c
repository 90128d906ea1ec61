#include "crypto/hash.h"

#include <openssl/digest.h>
#include <openssl/hkdf.h>
#include <openssl/hmac.h>
#include <openssl/mem.h>

static const EVP_MD *method_of(hash_kind kind) { return kind == HASH_SHA256 ? EVP_sha256() : EVP_sha384(); }

// These calls allocate nothing and fail only on arguments that this file never passes. Stopping is safer than
// going on with a key that was not derived.
static void must(bool succeeded) {
  if (!succeeded) {
    __builtin_trap();
  }
}

void hash_set_up(void) {
  hmac(HASH_SHA256, NO_BYTES, NO_BYTES);
  hmac(HASH_SHA384, NO_BYTES, NO_BYTES);
}

void hasher_start(hasher *state, hash_kind kind) {
  state->kind = kind;
  must(kind == HASH_SHA256 ? SHA256_Init(&state->sha256) : SHA384_Init(&state->sha384));
}

void hasher_add(hasher *state, span bytes) {
  must(state->kind == HASH_SHA256 ? SHA256_Update(&state->sha256, bytes.data, bytes.size)
                                  : SHA384_Update(&state->sha384, bytes.data, bytes.size));
}

digest hasher_peek(const hasher *state) {
  hasher copy = *state;
  digest out = {.size = copy.kind};
  must(copy.kind == HASH_SHA256 ? SHA256_Final(out.data, &copy.sha256)
                                : SHA384_Final(out.data, &copy.sha384));
  return out;
}

digest hash_of(hash_kind kind, span bytes) {
  hasher state;
  hasher_start(&state, kind);
  hasher_add(&state, bytes);
  return hasher_peek(&state);
}

digest hash_parts(const span *parts, size_t count) {
  hasher state;
  hasher_start(&state, HASH_SHA256);
  for (size_t i = 0; i < count; i++) {
    uint8_t size[4];
    store_uint(size, parts[i].size, sizeof size);
    hasher_add(&state, SPAN_OF(size));
    hasher_add(&state, parts[i]);
  }
  return hasher_peek(&state);
}

digest hmac(hash_kind kind, span key, span message) {
  digest out = {.size = kind};
  unsigned size = 0;
  must(HMAC(method_of(kind), key.data, key.size, message.data, message.size, out.data, &size) != NULL);
  return out;
}

void hkdf_expand(const digest *secret, span info, uint8_t *out, size_t size) {
  must(HKDF_expand(out, size, method_of(secret->size), secret->data, secret->size, info.data, info.size));
}

bool equal_in_constant_time(span a, span b) {
  return a.size == b.size && CRYPTO_memcmp(a.data, b.data, a.size) == 0;
}
