// Names, identities and the public keys hashed from them (protocol section 2).
#ifndef ITLS_IDENTITY_NAME_H
#define ITLS_IDENTITY_NAME_H

#include "crypto/curve.h"

typedef struct {
  const itls_authority *authority;
  uint32_t epoch;
  span name;
} identity;

enum { IDENTITY_MAX_SIZE = ITLS_AUTHORITY_HASH_SIZE + 4 + 255 };

// Whether it is UTF-8.
bool text_is_valid(span text);
// 1 to 255 bytes of UTF-8 without control characters (C0, DEL and C1).
bool name_is_valid(span name);
// A client's name may also end in 0x1f and its generation, within the same 255 bytes. A server's may not.
bool name_is_valid_for(itls_role role, span name);
span name_without_generation(span name);

// authority_hash || epoch || name
typedef struct {
  uint16_t size;
  uint8_t data[IDENTITY_MAX_SIZE + 1]; // one more, so that there is no padding
} encoded_identity;

encoded_identity identity_encode(const identity *who);
static inline span identity_span(const encoded_identity *id) { return (span){id->data, id->size}; }

g1 client_public_g1(curve_cache *cache, const encoded_identity *id); // C1
g2 client_public_g2(curve_cache *cache, const encoded_identity *id); // C2
g2 server_public(curve_cache *cache, const encoded_identity *id);    // S

#endif
