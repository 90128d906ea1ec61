// What decoding must refuse (protocol section 1).
#include <string.h>

#include "crypto/curve.h"
#include "harness/check.h"
#include "harness/scratch.h"

enum { FP_SIZE = 48, COMPRESSED = 0x80, AT_INFINITY = 0x40, LARGER_Y = 0x20, FLAGS = 0xe0 };

#define P_HEX                                                                                                \
  "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab"
#define Q_HEX_BUT_LAST "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff000000"

// A group is known by the size of its points.
static const size_t GROUPS[] = {G1_SIZE, G2_SIZE};

static bool decodes(size_t group, const uint8_t *bytes, size_t size) {
  span exact = keep((span){bytes, size});
  return group == G1_SIZE ? g1_decode(&(g1){0}, exact) : g2_decode(&(g2){0}, exact);
}

// With room for a byte more than any point needs.
static uint8_t *multiple_of_generator(size_t group, int factor) {
  uint8_t *encoded = scratch(G2_SIZE + 1);
  scalar by;
  CHECK(scalar_reduce(&by, SPAN_OF(((const uint8_t[]){(uint8_t)factor}))));
  if (group == G1_SIZE) {
    g1 point = g1_multiply(g1_generator(), &by);
    g1_encode(encoded, &point);
  } else {
    g2 point = g2_multiply(g2_generator(), &by);
    g2_encode(encoded, &point);
  }
  return encoded;
}

TEST(a_point_and_its_negative_decode_to_themselves) {
  for (int factor = -7; factor <= 7; factor += 14) {
    uint8_t again[G2_SIZE];
    span encoded = {multiple_of_generator(G1_SIZE, factor), G1_SIZE};
    g1 in_g1;
    CHECK(g1_decode(&in_g1, encoded));
    g1_encode(again, &in_g1);
    CHECK_BYTES(((span){again, G1_SIZE}), encoded);

    encoded = (span){multiple_of_generator(G2_SIZE, factor), G2_SIZE};
    g2 in_g2;
    CHECK(g2_decode(&in_g2, encoded));
    g2_encode(again, &in_g2);
    CHECK_BYTES(SPAN_OF(again), encoded);
  }
}

TEST(only_the_exact_length_decodes) {
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
    const uint8_t *point = multiple_of_generator(GROUPS[i], 1);
    for (size_t size = 0; size <= G2_SIZE + 1; size++) {
      note("%zu bytes for a point of %zu", size, GROUPS[i]);
      CHECK_NUMBER(decodes(GROUPS[i], point, size), size == GROUPS[i]);
    }
  }
}

TEST(a_point_must_be_flagged_compressed_and_finite) {
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
    uint8_t *point = multiple_of_generator(GROUPS[i], 1);
    for (unsigned flags = 0; flags <= FLAGS; flags += LARGER_Y) {
      note("flags %02x on a point of %zu bytes", flags, GROUPS[i]);
      point[0] = (uint8_t)((point[0] & ~FLAGS) | flags);
      CHECK_NUMBER(decodes(GROUPS[i], point, GROUPS[i]), (flags & (COMPRESSED | AT_INFINITY)) == COMPRESSED);
    }
  }
}

TEST(infinity_is_refused_in_every_form) {
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
    for (unsigned flags = 0; flags <= FLAGS; flags += LARGER_Y) {
      uint8_t zeros[G2_SIZE] = {(uint8_t)flags};
      note("flags %02x on %zu zeros", flags, GROUPS[i]);
      CHECK(!decodes(GROUPS[i], zeros, GROUPS[i]));
    }
    for (size_t at = 0; at < GROUPS[i]; at++) {
      uint8_t stray[G2_SIZE] = {COMPRESSED | AT_INFINITY};
      stray[at] |= 1;
      note("infinity of %zu bytes with a bit set in byte %zu", GROUPS[i], at);
      CHECK(!decodes(GROUPS[i], stray, GROUPS[i]));
    }
  }
}

static void add_p(uint8_t value[FP_SIZE]) {
  span p = from_hex(P_HEX);
  unsigned carry = 0;
  for (size_t i = FP_SIZE; i > 0; i--) {
    carry += (unsigned)value[i - 1] + p.data[i - 1];
    value[i - 1] = (uint8_t)carry;
    carry >>= 8;
  }
}

// x + p names the same point as x, so only the check for canonical form can refuse it.
TEST(a_coordinate_at_or_above_p_is_refused) {
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
    for (size_t at = 0; at < GROUPS[i]; at += FP_SIZE) {
      note("the value at byte %zu of a point of %zu", at, GROUPS[i]);
      // Under 0x05, the sum leaves the flags alone.
      uint8_t *point = multiple_of_generator(GROUPS[i], 1);
      for (int factor = 2; (point[at] & ~FLAGS) >= 0x05; factor++) {
        point = multiple_of_generator(GROUPS[i], factor);
      }
      CHECK(decodes(GROUPS[i], point, GROUPS[i]));
      add_p(point + at);
      CHECK(!decodes(GROUPS[i], point, GROUPS[i]));

      uint8_t just_p[G2_SIZE] = {COMPRESSED};
      add_p(just_p + at);
      CHECK(!decodes(GROUPS[i], just_p, GROUPS[i]));
    }
  }
}

TEST(the_second_half_of_a_g2_point_has_no_flags) {
  for (unsigned flags = LARGER_Y; flags <= FLAGS; flags += LARGER_Y) {
    uint8_t *point = multiple_of_generator(G2_SIZE, 1);
    point[FP_SIZE] |= (uint8_t)flags;
    note("flags %02x", flags);
    CHECK(!decodes(G2_SIZE, point, G2_SIZE));
  }
}

// The curves are y^2 = x^3 + 4 over Fp and y^2 = x^3 + 4 + 4i over Fp2.
static bool is_on_curve(size_t group, int x) {
  mclBnFp2 square;
  mclBnFp2 root;
  mclBnFp_setInt32(&square.d[0], (x * x * x) + 4);
  mclBnFp_setInt32(&square.d[1], 4);
  return group == G1_SIZE ? mclBnFp_squareRoot(&root.d[0], &square.d[0]) == 0
                          : mclBnFp2_squareRoot(&root, &square) == 0;
}

// Both cofactors exceed 2^125, so none of these few points is in its subgroup.
TEST(points_off_the_curve_and_off_the_subgroup_are_refused) {
  enum { TRIED = 16 };
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
    size_t on_curve = 0;
    for (int x = 0; x < TRIED; x++) {
      uint8_t point[G2_SIZE] = {COMPRESSED};
      point[GROUPS[i] - 1] = (uint8_t)x;
      note("x = %d in a point of %zu bytes", x, GROUPS[i]);
      CHECK(!decodes(GROUPS[i], point, GROUPS[i]));
      on_curve += is_on_curve(GROUPS[i], x);
    }
    CHECK(on_curve > 1 && on_curve < TRIED);
  }
}

TEST(a_good_point_plus_one_of_order_three_is_refused) {
  g1 small;
  mclBnFp_setInt32(&small.x, 0);
  mclBnFp_setInt32(&small.y, 2);
  mclBnFp_setInt32(&small.z, 1);
  g1 sum = *g1_generator();
  for (int times = 1; times <= 3; times++) {
    uint8_t encoded[G1_SIZE];
    sum = g1_add(&sum, &small);
    g1_encode(encoded, &sum);
    CHECK_NUMBER(decodes(G1_SIZE, encoded, G1_SIZE), times == 3);
  }
}

static bool is_one(const scalar *value) {
  static const uint8_t ONE[SCALAR_SIZE] = {[SCALAR_SIZE - 1] = 1};
  uint8_t bytes[SCALAR_SIZE];
  scalar_encode(bytes, value);
  return span_equal(SPAN_OF(bytes), SPAN_OF(ONE));
}

TEST(a_scalar_lies_between_1_and_q_minus_1) {
  scalar value;
  uint8_t bytes[SCALAR_SIZE + 1] = {0};
  CHECK(!scalar_decode(&value, (span){bytes, SCALAR_SIZE}));
  bytes[SCALAR_SIZE - 1] = 1;
  CHECK(scalar_decode(&value, (span){bytes, SCALAR_SIZE}) && is_one(&value));
  CHECK(!scalar_decode(&value, (span){bytes + 1, SCALAR_SIZE - 1}));
  CHECK(!scalar_decode(&value, SPAN_OF(bytes)));

  CHECK(scalar_decode(&value, from_hex(Q_HEX_BUT_LAST "00")));
  scalar_encode(bytes, &value);
  CHECK_BYTES(((span){bytes, SCALAR_SIZE}), from_hex(Q_HEX_BUT_LAST "00"));
  CHECK(!scalar_decode(&value, from_hex(Q_HEX_BUT_LAST "01")));
  CHECK(!scalar_decode(&value, from_hex(Q_HEX_BUT_LAST "02")));
  memset(bytes, 0xff, sizeof bytes);
  CHECK(!scalar_decode(&value, (span){bytes, SCALAR_SIZE}));
}

TEST(reducing_refuses_a_multiple_of_q) {
  scalar value;
  CHECK(!scalar_reduce(&value, (span){scratch(64), 64}));
  CHECK(!scalar_reduce(&value, from_hex(Q_HEX_BUT_LAST "01")));
  CHECK(!scalar_reduce(&value, from_hex(Q_HEX_BUT_LAST "01" Q_HEX_BUT_LAST "01")));
  CHECK(scalar_reduce(&value, from_hex(Q_HEX_BUT_LAST "02")) && is_one(&value));
}

TEST(a_pairing_value_of_1_is_refused) {
  uint8_t encoded[GT_SIZE];
  g1 negated;
  mclBnG1_neg(&negated, g1_generator());
  gt cancelled = pairing_product(g1_generator(), g2_generator(), &negated, g2_generator());
  CHECK_FAULT(gt_encode(encoded, &cancelled), DEGENERATE_SECRET);
  g1 infinity = g1_add(g1_generator(), &negated);
  gt of_infinity = pairing(&infinity, g2_generator());
  CHECK_FAULT(gt_encode(encoded, &of_infinity), DEGENERATE_SECRET);
}
