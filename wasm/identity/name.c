#include "identity/name.h"

#include "identity/authority.h"

enum { GENERATION_SEPARATOR = 0x1f };
enum { INVALID = 0x110000 }; // stands for every malformed sequence

static uint32_t next_code_point(span text, size_t *at) {
  static const uint32_t SMALLEST[] = {0, 0x80, 0x800, 0x10000};
  uint32_t value = text.data[(*at)++];
  if (value < 0x80) {
    return value;
  }
  size_t following = (size_t)(value >= 0xc0) + (value >= 0xe0) + (value >= 0xf0);
  if (following == 0 || value >= 0xf8 || following > text.size - *at) {
    return INVALID;
  }
  value &= 0x3fU >> following;
  for (size_t i = 0; i < following; i++) {
    uint8_t byte = text.data[(*at)++];
    if ((byte & 0xc0) != 0x80) {
      return INVALID;
    }
    value = value << 6 | (byte & 0x3fU);
  }
  bool surrogate = value >= 0xd800 && value <= 0xdfff;
  return value < SMALLEST[following] || value > 0x10ffff || surrogate ? INVALID : value;
}

bool text_is_valid(span text) {
  for (size_t at = 0; at < text.size;) {
    if (next_code_point(text, &at) == INVALID) {
      return false;
    }
  }
  return true;
}

bool name_is_valid(span name) {
  for (size_t at = 0; at < name.size;) {
    uint32_t value = next_code_point(name, &at);
    if (value < 0x20 || (value >= 0x7f && value <= 0x9f) || value == INVALID) {
      return false;
    }
  }
  return name.size >= 1 && name.size <= 255;
}

// A generation is a decimal number from 1 to 2^32 - 1, with no leading zero, so each has one spelling.
static bool generation_is_valid(span digits) {
  uint64_t value = 0;
  for (size_t i = 0; i < digits.size; i++) {
    uint8_t digit = digits.data[i];
    if (digit < '0' || digit > '9') {
      return false;
    }
    value = value * 10 + (uint64_t)(digit - '0');
    if (value == 0 || value > UINT32_MAX) {
      return false;
    }
  }
  return digits.size > 0;
}

span name_without_generation(span name) {
  size_t bare = 0;
  while (bare < name.size && name.data[bare] != GENERATION_SEPARATOR) {
    bare++;
  }
  return (span){name.data, bare};
}

bool name_is_valid_for(itls_role role, span name) {
  size_t bare = name_without_generation(name).size;
  if (bare == name.size || role != ITLS_ROLE_CLIENT) {
    return name_is_valid(name);
  }
  return name.size <= 255 && name_is_valid((span){name.data, bare}) &&
         generation_is_valid((span){name.data + bare + 1, name.size - bare - 1});
}

encoded_identity identity_encode(const identity *who) {
  encoded_identity id = {.size = (uint16_t)(ITLS_AUTHORITY_HASH_SIZE + 4 + who->name.size)};
  span_copy(id.data, itls_authority_hash(who->authority));
  store_uint(id.data + ITLS_AUTHORITY_HASH_SIZE, who->epoch, 4);
  span_copy(id.data + ITLS_AUTHORITY_HASH_SIZE + 4, who->name);
  return id;
}

g1 client_public_g1(curve_cache *cache, const encoded_identity *id) {
  return g1_hash(cache, identity_span(id), "ITLS-V01-CLIENT-BLS12381G1_XMD:SHA-256_SSWU_RO_");
}

g2 client_public_g2(curve_cache *cache, const encoded_identity *id) {
  return g2_hash(cache, identity_span(id), "ITLS-V01-CLIENT-BLS12381G2_XMD:SHA-256_SSWU_RO_");
}

g2 server_public(curve_cache *cache, const encoded_identity *id) {
  return g2_hash(cache, identity_span(id), "ITLS-V01-SERVER-BLS12381G2_XMD:SHA-256_SSWU_RO_");
}
