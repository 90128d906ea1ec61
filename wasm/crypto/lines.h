// A pairing needs 68 lines that depend only on its point in G2. A context may keep those of the last few
// points.
#ifndef ITLS_CRYPTO_LINES_H
#define ITLS_CRYPTO_LINES_H

#include "common/library.h"
#include "crypto/mcl.h"

// On what terms a point's lines may be kept: one of these two, or a higher number that names a private key.
typedef uint64_t lines_lease;
enum { LINES_NOT_KEPT = 0, LINES_PUBLIC = 1 };

// A key's lines reveal the key, so they are kept only from lines_renew until lines_release, which wipes them.
// After that, a copy of the key that is still in use keeps nothing.
void lines_renew(curve_cache *cache, lines_lease lease);
void lines_release(curve_cache *cache, lines_lease lease);
void lines_release_all(curve_cache *cache);

// NULL if they are not kept. Otherwise they outlast the next call.
const mcl_line *lines_of(curve_cache *cache, const mclBnG2 *q, lines_lease lease);

#endif
