#include "handshake/ecdhe.h"

#include <openssl/curve25519.h>

#include "common/fault.h"
#include "common/memory.h"

enum { UNCOMPRESSED = 4, P256_DRAWS = 4 }; // one draw in 2^32 is not below the group's order

span ecdhe_groups(const context *ctx) {
  static const uint8_t GROUPS[] = {0, GROUP_X25519, 0, GROUP_P256};
  return (span){GROUPS, ctx->number[ITLS_NUMBER_CERTIFICATES] ? 4 : 2};
}

itls_fault ecdhe_start(ecdhe *out, uint16_t group) {
  out->group = group;
  for (int draw = 0; draw < P256_DRAWS; draw++) {
    REQUIRE(itls_host_random(out->private_bytes, sizeof out->private_bytes), NO_RANDOMNESS);
    if (group == GROUP_X25519) {
      X25519_public_from_private(out->public_bytes, out->private_bytes);
      return ITLS_OK;
    }
    if (itls_host_p256(out->private_bytes, NULL, out->public_bytes)) {
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_RANDOMNESS;
}

key_share ecdhe_share(const ecdhe *own) {
  size_t size = own->group == GROUP_X25519 ? X25519_PUBLIC_VALUE_LEN : P256_POINT_SIZE;
  return (key_share){.group = own->group, .key = {own->public_bytes, size}};
}

itls_fault ecdhe_agree(ecdhe *own, span peer, uint8_t out[ECDHE_SECRET_SIZE]) {
  REQUIRE(peer.size == ecdhe_share(own).key.size, BAD_KEY_SHARE);
  // X25519 fails on a point of small order, whose secret would be zero.
  bool agreed = own->group == GROUP_X25519
                    ? X25519(out, own->private_bytes, peer.data) == 1
                    : peer.data[0] == UNCOMPRESSED && itls_host_p256(own->private_bytes, peer.data, out);
  wipe(own->private_bytes, sizeof own->private_bytes);
  REQUIRE(agreed, BAD_KEY_SHARE);
  return ITLS_OK;
}
