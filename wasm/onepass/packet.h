// The layout of one-pass packets.
#ifndef ITLS_ONEPASS_PACKET_H
#define ITLS_ONEPASS_PACKET_H

#include "itls/onepass.h"

enum { PACKET_NONCE_SIZE = 16, PACKET_TAG_SIZE = 16 };

// A header's first byte, above its flags. No TLS or DTLS record starts like this.
enum { HEADER_VERSION_1 = 0x40, HEADER_FLAGS = 0x0f };

// The two bytes before a sample. The index is the segment, and then four bits of position.
enum {
  PREFIX_SIZE = 2,
  PREFIX_MARK = 0x8000,
  PREFIX_HAS_TAG = 0x4000,
  PREFIX_KIND_SHIFT = 12,
  PREFIX_INDEX = 0x0fff,
};

#endif
