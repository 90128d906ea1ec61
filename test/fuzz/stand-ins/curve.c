// A pairing that costs one multiplication. Each group is the numbers mod a small prime, and e(a, b) = a*b is
// bilinear, so the schemes agree and the checks of keys and shares work. None of it is secret.
#include "crypto/curve.h"

#include <string.h>

#include "common/fault.h"
#include "common/reader.h"
#include "crypto/hash.h"

enum { ORDER = 2147483647, COMPRESSED = 0x80 };

static g1 p1_point;
static g2 p2_point;

// An element of any group keeps its number at its start.
static uint64_t number_of(const void *element) {
  uint64_t number = 0;
  memcpy(&number, element, sizeof number);
  return number;
}

static void *set_number(void *element, uint64_t number) {
  number %= ORDER;
  return memcpy(element, &number, sizeof number);
}

#define ELEMENT(group, number) (*(group *)set_number(&(group){0}, number))

static uint64_t nonzero_from(span bytes) {
  return 1 + (read_uint((reader[]){reader_start(&(parse){0}, bytes)}, 4, NULL) % (ORDER - 1));
}

static void encode(uint8_t *out, size_t size, const void *element) {
  memset(out, 0, size);
  out[0] = COMPRESSED;
  store_uint(out + size - 4, number_of(element), 4);
}

// Reads the first and the last byte, so that ASan sees a span that is not all there.
static bool decode(void *out, size_t size, span bytes) {
  if (bytes.size != size || bytes.data[0] != COMPRESSED) {
    return false;
  }
  span_take(&bytes, size - 4);
  return number_of(set_number(out, nonzero_from(bytes) - 1)) != 0;
}

static uint64_t hash_to_number(span message, const char *tag) {
  digest hash = HASH_PARTS(message, itls_text(tag));
  return nonzero_from(digest_span(&hash));
}

static uint64_t times(const void *point, const scalar *by) {
  return number_of(point) * nonzero_from(BYTES_OF(by));
}

static uint64_t paired(const pairing_factor *factor) {
  return factor == NULL ? 0 : number_of(factor->p) * number_of(factor->q);
}

bool curve_set_up(void) {
  set_number(&p1_point, 1);
  set_number(&p2_point, 1);
  return true;
}

const g1 *g1_generator(void) { return &p1_point; }
const g2 *g2_generator(void) { return &p2_point; }
bool g1_decode(g1 *out, span bytes) { return decode(out, G1_SIZE, bytes); }
bool g2_decode(g2 *out, span bytes) { return decode(out, G2_SIZE, bytes); }
void g1_encode(uint8_t out[G1_SIZE], const g1 *point) { encode(out, G1_SIZE, point); }
void g2_encode(uint8_t out[G2_SIZE], const g2 *point) { encode(out, G2_SIZE, point); }
g1 g1_add(const g1 *a, const g1 *b) { return ELEMENT(g1, number_of(a) + number_of(b)); }
g2 g2_add(const g2 *a, const g2 *b) { return ELEMENT(g2, number_of(a) + number_of(b)); }
g1 g1_multiply(const g1 *point, const scalar *by) { return ELEMENT(g1, times(point, by)); }
g2 g2_multiply(const g2 *point, const scalar *by) { return ELEMENT(g2, times(point, by)); }

int mclBnG1_isEqual(const g1 *x, const g1 *y) { return number_of(x) == number_of(y); }

itls_fault gt_encode(uint8_t out[GT_SIZE], const gt *value) {
  REQUIRE(number_of(value) != 0, DEGENERATE_SECRET);
  encode(out, GT_SIZE, value);
  return ITLS_OK;
}

bool gt_decode(gt *out, span bytes) { return decode(out, GT_SIZE, bytes); }
gt gt_power(const gt *base, const scalar *by) { return ELEMENT(gt, times(base, by)); }

gt pairing_finish(const gt *loop, const gt *other_loop) {
  return ELEMENT(gt, number_of(loop) + (other_loop == NULL ? 0 : number_of(other_loop)));
}

gt gt_multiply(const gt *a, const gt *b) { return pairing_finish(a, b); }

gt pairing(const g1 *p, const g2 *q) { return ELEMENT(gt, number_of(p) * number_of(q)); }

// Nothing is cached.
#pragma clang diagnostic ignored "-Wunused-parameter"

g1 g1_hash(curve_cache *cache, span message, const char *tag) {
  return ELEMENT(g1, hash_to_number(message, tag));
}
g2 g2_hash(curve_cache *cache, span message, const char *tag) {
  return ELEMENT(g2, hash_to_number(message, tag));
}
g1 g1_multiply_fixed(curve_cache *cache, const g1 *base, const scalar *by) { return g1_multiply(base, by); }
void lines_renew(curve_cache *cache, lines_lease lease) {}
void lines_release(curve_cache *cache, lines_lease lease) {}

void lines_release_all(curve_cache *cache) {}

gt pairing_of(curve_cache *cache, const pairing_factor *first, const pairing_factor *second) {
  return ELEMENT(gt, paired(first) + paired(second));
}

gt miller_loop(curve_cache *cache, const pairing_factor *first, const pairing_factor *second) {
  return pairing_of(cache, first, second);
}

gt pairing_power(curve_cache *cache, const g1 *p, const g2 *q, const scalar *by) {
  g1 multiple = g1_multiply(p, by);
  return pairing(&multiple, q);
}

bool pairings_equal(curve_cache *cache, const g1 *p1, const g2 *q1, const g1 *p2, const g2 *q2) {
  return number_of(p1) * number_of(q1) % ORDER == number_of(p2) * number_of(q2) % ORDER;
}
