// What itls/lab times apart from a handshake.
#ifndef ITLS_LAB_H
#define ITLS_LAB_H

#include "itls/itls.h"

// One side's share of the Diffie-Hellman in an identity handshake, Z = x*Y, with x made from up to 64 bytes
// of seed. The result is thrown away.
ITLS_API itls_fault itls_probe_agreement(const uint8_t *seed, size_t seed_size);

#endif
