// Encrypt-then-MAC under one header's keys. An AEAD would not do: a sample leaves before its tag exists.
#ifndef ITLS_ONEPASS_SERIES_H
#define ITLS_ONEPASS_SERIES_H

#include "crypto/hash.h"
#include "crypto/keystream.h"
#include "onepass/packet.h"

enum { SERIES_INDEXES = ITLS_ONEPASS_STREAM_SEGMENTS * ITLS_ONEPASS_SEGMENT_SAMPLES };

typedef struct {
  uint8_t encryption[KEYSTREAM_KEY_SIZE];
  uint8_t mac[HASH_SHA256];
  uint8_t id[ITLS_ONEPASS_ID_SIZE];
} series_keys;

struct itls_series {
  itls_context *context;
  series_keys keys;
  uint32_t indexes_left; // for writing; each is used once, since it selects the keystream
  hasher segment;        // of the packets written since the last tag
};

// `covered` is a hash of packets, as from hash_parts.
void series_tag(uint8_t out[PACKET_TAG_SIZE], const series_keys *keys, digest covered);
itls_fault series_check_tag(const uint8_t tag[PACKET_TAG_SIZE], const series_keys *keys, digest covered);

#endif
