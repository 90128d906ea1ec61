// Multiplying a point by a secret, with the same operations on the same addresses whatever the secret is.
//
// The scalar is split in two halves, since multiplying by z^2 is nearly free. Each is written in 26 digits
// from -16 to 16, and each digit's multiple is fetched by reading the whole of a table. The additions are
// mcl's complete ones, for which zero and equal points are no special cases.
#include "crypto/cache.h"
#include "crypto/mcl.h"

#include "crypto/secret.h"

enum { DIGIT_BITS = 5, DIGITS = TABLE_ROWS, MULTIPLES = TABLE_COLUMNS };
// A table costs as much to make as it saves in about five uses, so a device that connects once makes none.
enum { USES_WITHOUT_TABLE = 5 };

// Room for a point of either group.
typedef g2 any_point;

// The digit's five bits, and below them the one that the digit before has passed on.
static uint32_t window_at(const uint32_t half[SCALAR_HALF_WORDS], int digit) {
  uint32_t window = 0;
  for (int i = 0; i <= DIGIT_BITS; i++) {
    int bit = (digit * DIGIT_BITS) - 1 + i;
    if (bit >= 0 && bit < 32 * SCALAR_HALF_WORDS) {
      window |= (half[bit / 32] >> (bit % 32) & 1) << i;
    }
  }
  return window;
}

static void fetch(const mcl_group *group, any_point *out, const void *multiples, uint32_t window) {
  uint32_t negative = window >> DIGIT_BITS;
  uint32_t size = (((window ^ (uint32_t)mask_of(negative)) & ((1 << DIGIT_BITS) - 1)) + 1) >> 1;
  group->set_infinity(out);
  for (uint32_t i = 0; i < MULTIPLES; i++) {
    const uint8_t *multiple = (const uint8_t *)multiples + (i * group->point_size);
    copy_if(out, multiple, group->point_size, ((size ^ (i + 1)) - 1) >> 31);
  }
  any_point negated;
  group->negate(&negated, out);
  copy_if(out, &negated, group->point_size, negative);
}

// Given the first multiple, makes the others.
static void fill(const mcl_group *group, void *multiples) {
  uint8_t *first = multiples;
  size_t size = group->point_size;
  for (size_t times = 2; times <= MULTIPLES; times++) {
    uint8_t *out = first + ((times - 1) * size);
    if (times % 2 == 0) {
      group->twice(out, first + (((times / 2) - 1) * size));
    } else {
      group->add(out, out - size, first);
    }
  }
}

// With a stride, each digit has multiples of its own, that far apart, and nothing needs doubling.
static void sum_digits(const mcl_group *group, void *out, const void *multiples, size_t stride,
                       const scalar *by) {
  split_scalar split = scalar_split(by);
  any_point sum;
  group->set_infinity(&sum);
  for (int digit = DIGITS - 1; digit >= 0; digit--) {
    for (int half = 0; half < 2; half++) {
      any_point term;
      fetch(group, &term, (const uint8_t *)multiples + (digit * stride), window_at(split.half[half], digit));
      if (half == 1) {
        group->times_z_squared(&term, &term);
      }
      group->add(&sum, &sum, &term);
    }
    for (int i = 0; i < DIGIT_BITS && digit > 0 && stride == 0; i++) {
      group->twice(&sum, &sum);
    }
  }
  group->to_jacobian(out, &sum);
}

// `multiples` is room for the table, which in G1 is half the size.
static void multiply(const mcl_group *group, void *out, const void *point, const scalar *by,
                     void *multiples) {

  group->from_jacobian(multiples, point);
  fill(group, multiples);
  sum_digits(group, out, multiples, 0, by);
}

g1 g1_multiply(const g1 *point, const scalar *by) {
  g1 out;
  g1 multiples[MULTIPLES];
  multiply(&MCL_G1, &out, point, by, multiples);
  return out;
}

g2 g2_multiply(const g2 *point, const scalar *by) {
  g2 out;
  g2 multiples[MULTIPLES];
  multiply(&MCL_G2, &out, point, by, multiples);
  return out;
}

// The base's own entry, or else the one that has gone unused for longest.
static cached_table *table_for(curve_cache *cache, const g1 *base) {
  cached_table *chosen = cache->tables;
  for (cached_table *kept = cache->tables; kept < cache->tables + cache->table_count; kept++) {
    if (span_equal(BYTES_OF(&kept->base), BYTES_OF(base))) {
      kept->used_at = ++cache->table_clock;
      return kept;
    }
    chosen = kept->used_at < chosen->used_at ? kept : chosen;
  }
  chosen->base = *base;
  chosen->uses = 0;
  chosen->used_at = ++cache->table_clock;
  return chosen;
}

static void make_table(cached_table *fixed) {
  MCL_G1.from_jacobian(fixed->multiples[0], &fixed->base);
  for (int digit = 0; digit < DIGITS; digit++) {
    if (digit > 0) {
      MCL_G1.twice(fixed->multiples[digit], &fixed->multiples[digit - 1][MULTIPLES - 1]);
    }
    fill(&MCL_G1, fixed->multiples[digit]);
  }
}

g1 g1_multiply_fixed(curve_cache *cache, const g1 *base, const scalar *by) {
  count_curve_operation(cache);
  cached_table *fixed = cache == NULL || cache->table_count == 0 ? NULL : table_for(cache, base);
  if (fixed == NULL || ++fixed->uses <= USES_WITHOUT_TABLE) {
    return g1_multiply(base, by);
  }
  if (fixed->uses == USES_WITHOUT_TABLE + 1) {
    make_table(fixed);
  }

  g1 out;
  sum_digits(&MCL_G1, &out, fixed->multiples, sizeof fixed->multiples[0], by);
  return out;
}
