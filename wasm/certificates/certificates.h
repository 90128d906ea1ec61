// The whole contract between the certificate module and its host.
//
// The module verifies chains, signs, verifies signatures and does P-256 ECDH, all on opaque bytes. It holds
// no TLS state and imports nothing: the time and the randomness are arguments.
//
// Who owns which bytes:
// - Bytes passed in are the caller's. The module copies what it keeps, and never writes to them.
// - An itls_cert_bytes starts zeroed. Whatever the result, the caller frees its data with itls_cert_free.
//
// If any allocation fails during a call, its result is ITLS_CERT_OUT_OF_MEMORY and never a verdict.
#ifndef ITLS_CERTIFICATES_H
#define ITLS_CERTIFICATES_H

#include "itls/base.h"

// Emscripten exports each function that is marked `used`.
#define ITLS_CERT_API __attribute__((used, visibility("default")))

typedef struct itls_cert_list itls_cert_list;
typedef struct itls_cert_key itls_cert_key;

typedef struct {
  uint8_t *data;
  size_t size;
} itls_cert_bytes;

typedef enum {
  ITLS_CERT_OK = 0,
  ITLS_CERT_OUT_OF_MEMORY = 1,
  ITLS_CERT_REFUSED = 2, // a signature, scheme, scalar or point
  ITLS_CERT_KEY_MALFORMED = 3,
  ITLS_CERT_KEY_ENCRYPTED = 4,
  ITLS_CERT_KEY_UNSUPPORTED = 5,
  ITLS_CERT_KEY_MISMATCH = 6,
  ITLS_CERT_CERTIFICATE_EXPIRED = 7,
  ITLS_CERT_CERTIFICATE_NOT_YET_VALID = 8,
  ITLS_CERT_CERTIFICATE_SELF_SIGNED = 9,
  ITLS_CERT_CERTIFICATE_UNTRUSTED = 10,
  ITLS_CERT_CERTIFICATE_WRONG_HOST = 11,
  ITLS_CERT_CERTIFICATE_WRONG_PURPOSE = 12,
  ITLS_CERT_CERTIFICATE_WEAK = 13,
  ITLS_CERT_CERTIFICATE_INVALID = 14,
} itls_cert_result;

enum {
  ITLS_CERT_SEED_SIZE = 32,
  ITLS_CERT_SCALAR_SIZE = 32,
  ITLS_CERT_POINT_SIZE = 65,
  ITLS_CERT_MAX_CHAIN = 10,
  ITLS_CERT_MIN_RSA_BITS = 2048,
  ITLS_CERT_MAX_RSA_BITS = 8192,
};

// ---- The library ----

// Call once, before anything else.
ITLS_CERT_API void itls_cert_init(const uint8_t seed[ITLS_CERT_SEED_SIZE]);
// Zeroed memory for passing arguments, or NULL. Freeing wipes it.
ITLS_CERT_API void *itls_cert_alloc(size_t size);
ITLS_CERT_API void itls_cert_free(void *block);
// How many blocks the module holds, for finding leaks.
ITLS_CERT_API size_t itls_cert_live_blocks(void);

// ---- Chains and roots ----

// NULL when there is no memory.
ITLS_CERT_API itls_cert_list *itls_cert_list_new(void);
// CERTIFICATE_INVALID unless the bytes are exactly one certificate, in DER.
ITLS_CERT_API itls_cert_result itls_cert_list_add(itls_cert_list *list, const uint8_t *der, size_t size);
ITLS_CERT_API void itls_cert_list_free(itls_cert_list *list);

// `chain` has the leaf first, and `role` is its holder's. `host` is a DNS name or an IP address, or NULL for
// no check. `now` is in whole seconds since 1970.
//
// `report` gets fields, each after its size as a big-endian uint32. With OK they are the leaf's subject,
// issuer, SHA-256 fingerprint, end of validity (a big-endian int64 like `now`) and each of its DNS names.
// With a fault they are the reason and, if one certificate is to blame, its subject. All text is printable
// ASCII.
ITLS_CERT_API itls_cert_result itls_cert_verify_chain(const itls_cert_list *chain,
                                                      const itls_cert_list *roots, itls_role role,
                                                      const uint8_t *host, size_t host_size, double now,
                                                      itls_cert_bytes *report);

// ---- Signatures. A scheme is a SignatureScheme of RFC 8446, section 4.2.3 ----

// `der` is PKCS #8, SEC 1 or PKCS #1, and must be the key of the first certificate of `chain`.
ITLS_CERT_API itls_cert_result itls_cert_key_load(itls_cert_key **out, const itls_cert_list *chain,
                                                  const uint8_t *der, size_t size);
// The schemes that the key can sign with, best first; 0 after the last.
ITLS_CERT_API uint32_t itls_cert_key_scheme(const itls_cert_key *key, size_t index);
ITLS_CERT_API void itls_cert_key_free(itls_cert_key *key);

// All the randomness of the signature comes from `seed`.
ITLS_CERT_API itls_cert_result itls_cert_sign(const itls_cert_key *key, uint32_t scheme,
                                              const uint8_t *content, size_t size,
                                              const uint8_t seed[ITLS_CERT_SEED_SIZE],
                                              itls_cert_bytes *signature);
// Judges the signature only. Whether the leaf and its key are good enough is itls_cert_verify_chain's to say.
ITLS_CERT_API itls_cert_result itls_cert_verify_signature(const uint8_t *leaf, size_t leaf_size,
                                                          uint32_t scheme, const uint8_t *content,
                                                          size_t size, const uint8_t *signature,
                                                          size_t signature_size);

// ---- ECDH on P-256 (RFC 8446, sections 4.2.8.2 and 7.4.2) ----

ITLS_CERT_API itls_cert_result itls_cert_p256_public(const uint8_t *scalar, size_t size,
                                                     itls_cert_bytes *point);
ITLS_CERT_API itls_cert_result itls_cert_p256_shared(const uint8_t *scalar, size_t size, const uint8_t *point,
                                                     size_t point_size, itls_cert_bytes *secret);

#endif
