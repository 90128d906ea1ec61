// SHA-2, HMAC and HKDF from AWS-LC. A hash is known by its size: 32 is SHA-256 and 48 is SHA-384.
#ifndef ITLS_CRYPTO_HASH_H
#define ITLS_CRYPTO_HASH_H

#include <openssl/sha.h>

#include "common/bytes.h"

typedef enum { HASH_SHA256 = 32, HASH_SHA384 = 48 } hash_kind;

// A hash value or a secret of a hash's size.
typedef struct {
  uint8_t data[HASH_SHA384];
  hash_kind size;
} digest;

typedef struct {
  hash_kind kind;
  union {
    SHA256_CTX sha256;
    SHA512_CTX sha384;
  };
} hasher;

static inline span digest_span(const digest *value) { return (span){value->data, value->size}; }

// For itls_init. AWS-LC fills its tables at their first use, with no lock, so this uses them before any
// thread can.
void hash_set_up(void);

void hasher_start(hasher *state, hash_kind kind);
void hasher_add(hasher *state, span bytes);
// The hash so far; more may be added afterwards.
digest hasher_peek(const hasher *state);
digest hash_of(hash_kind kind, span bytes);
// SHA-256 of the parts, each after its length.
digest hash_parts(const span *parts, size_t count);
#define HASH_PARTS(...)                                                                                      \
  hash_parts((const span[]){__VA_ARGS__}, sizeof((const span[]){__VA_ARGS__}) / sizeof(span))

// HKDF-Extract(salt, input) is hmac(salt, input).
digest hmac(hash_kind kind, span key, span message);
// `size` is at most 255 times the hash's.
void hkdf_expand(const digest *secret, span info, uint8_t *out, size_t size);
bool equal_in_constant_time(span a, span b);

#endif
