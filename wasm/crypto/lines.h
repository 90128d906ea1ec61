// A pairing needs 68 lines that depend only on its point in G2. This keeps
// those of the last few points, in a fixed amount of static memory.
#ifndef ITLS_CRYPTO_LINES_H
#define ITLS_CRYPTO_LINES_H

#include "crypto/mcl.h"

// On what terms a point's lines may be kept: one of these two, or a private key's lease.
typedef uint64_t lines_lease;
enum { LINES_NOT_KEPT = 0, LINES_PUBLIC = 1 };

// A key's lines reveal the key, so they are kept only while its owner has a lease, and wiped when that ends.
// Returns `held` if it is still good, or else a new one. Copies of a lease that has ended keep nothing.
lines_lease lines_renew(lines_lease held);
void lines_release(lines_lease held);

// The lines are in the cache, where they outlast the next call. NULL if they may not be kept.
const mcl_line *lines_of(const mclBnG2 *q, lines_lease lease);

#endif
