// BLS12-381 from mcl, with the encodings and checks of protocol section 1.
//
// G1 and G2 are groups of prime order q with generators P1 and P2. The pairing e: G1 x G2 -> GT is bilinear:
// e(a*P, b*Q) = e(P, Q)^(a*b). That lets a secret factor move from one argument to the other, which is how
// two sides holding different secrets reach one value.
#ifndef ITLS_CRYPTO_CURVE_H
#define ITLS_CRYPTO_CURVE_H

#include "crypto/lines.h"
#include "crypto/scalar.h"

enum { G1_SIZE = 48, G2_SIZE = 96, GT_SIZE = 576 };

#define BYTES_OF(pointer) ((span){(const uint8_t *)(pointer), sizeof *(pointer)})

// Wherever a function here takes a cache, it may be NULL.

typedef mclBnG1 g1;
typedef mclBnG2 g2;
typedef mclBnGT gt;

// For itls_init.
bool curve_set_up(void);

const g1 *g1_generator(void);
const g2 *g2_generator(void);

// Decoding refuses a wrong length, a form that is not canonical, infinity, and a point outside the subgroup.
bool g1_decode(g1 *out, span bytes);
bool g2_decode(g2 *out, span bytes);

void g1_encode(uint8_t out[G1_SIZE], const g1 *point);
void g2_encode(uint8_t out[G2_SIZE], const g2 *point);
// Refuses 1, which anyone could predict.
itls_fault gt_encode(uint8_t out[GT_SIZE], const gt *value);
// Only for what this side has encoded and sealed: it does not check the subgroup.
bool gt_decode(gt *out, span bytes);

// RFC 9380, for public messages: the time depends on them, and recent results are kept.
g1 g1_hash(curve_cache *cache, span message, const char *tag);
g2 g2_hash(curve_cache *cache, span message, const char *tag);

g1 g1_add(const g1 *a, const g1 *b);
g2 g2_add(const g2 *a, const g2 *b);

// In constant time, for points of the subgroup.
g1 g1_multiply(const g1 *point, const scalar *by);
g2 g2_multiply(const g2 *point, const scalar *by);
// Over twice as fast, for a public base that is used again and again.
g1 g1_multiply_fixed(curve_cache *cache, const g1 *base, const scalar *by);

// e(p, q), as one factor of a product.
typedef struct {
  const g1 *p;
  const g2 *q;
  lines_lease lease; // for q
} pairing_factor;

// A product shares one Miller loop and one final power. Each second argument may be NULL.
gt pairing_of(curve_cache *cache, const pairing_factor *first, const pairing_factor *second);
// Its two halves, so that one loop can serve several products.
gt miller_loop(curve_cache *cache, const pairing_factor *first, const pairing_factor *second);
gt pairing_finish(const gt *loop, const gt *other_loop);

gt gt_multiply(const gt *a, const gt *b);
// In constant time, for a value of a pairing.
gt gt_power(const gt *base, const scalar *by);
// e(by*p, q), for public points that are used again and again: a power of e(p, q), if the cache can keep
// that.
gt pairing_power(curve_cache *cache, const g1 *p, const g2 *q, const scalar *by);

gt pairing(const g1 *p, const g2 *q);
// e(p1, q1) * e(p2, q2)
gt pairing_product(const g1 *p1, const g2 *q1, const g1 *p2, const g2 *q2);
// e(p1, q1) == e(p2, q2)
bool pairings_equal(curve_cache *cache, const g1 *p1, const g2 *q1, const g1 *p2, const g2 *q2);

// For itls_context_get_stats. Each function that takes a cache counts itself.
void count_curve_operation(curve_cache *cache);

#endif
