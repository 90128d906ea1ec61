// The field kernel, and what stands on it, against mcl's own routines.
#include <string.h>

#include "crypto/curve.h"
#include "crypto/field/digits.h"
#include "crypto/field/fp12.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"
#include "narrow_kernel.h"

enum { EDGES = 24, VALUES = EDGES + 40 };

static void use_mcl_alone(void) {
  CHECK(mclBn_init(MCL_BLS12_381, MCLBN_COMPILED_TIME_VAR) == 0);
  mclBn_setETHserialization(1);
}

static void use_kernel(void) { CHECK_OK(itls_init()); }

static void randomize(void *out, size_t size) { CHECK_OK(itls_random(library, out, size)); }

// The top limb is left zero.
static fp repeating(uint64_t limb, int bits) {
  fp out = {{0}};
  for (int at = 0; at + bits < 380; at += bits) {
    put_bits(&out, at, bits, limb);
  }
  return out;
}

// These are the bytes that the kernel sees, not the numbers that they stand for.
static const fp *values(void) {
  static fp all[VALUES];
  size_t count = 0;
  for (uint64_t small = 0; small < 3; small++) {
    all[count++] = (fp){{small}};
    all[count] = FP_MODULUS;
    all[count++].word[0] -= small + 1;
    fp_halve(&all[count], &all[count - 1]);
    count++;
  }
  for (int word = 0; word < FP_WORDS - 1; word++) {
    all[count] = (fp){{0}};
    all[count++].word[word + 1] = 1;
    all[count] = (fp){{0}};
    memset(&all[count++], 0xff, (word + 1) * sizeof(uint64_t));
  }
  all[count++] = repeating(1 << 27, 28);
  all[count++] = repeating((1 << 27) - 1, 28);
  all[count++] = repeating(1 << 29, 30);
  all[count++] = (fp){{0, 0, 0, 0, 0, 1ULL << 60}};
  memset(&all[count], 0xff, sizeof(fp));
  all[count++].word[FP_WORDS - 1] = FP_MODULUS.word[FP_WORDS - 1] - 1;
  CHECK_NUMBER(count, EDGES);
  for (; count < VALUES; count++) {
    randomize(&all[count], sizeof(fp));
    all[count].word[FP_WORDS - 1] %= FP_MODULUS.word[FP_WORDS - 1];
  }
  return all;
}

typedef struct {
  mclBnFp in_fp[6];
  mclBnFp2 in_fp2[6];
} results;

// Through mcl's interface, so that with the kernel this also shows each hook to be the right one.
static results compute(const fp *all, size_t i, size_t j) {
  mclBnFp2 a;
  mclBnFp2 b;
  memcpy(&a, &(fp2){all[i], all[j]}, sizeof a);
  memcpy(&b, &(fp2){all[j], all[((i * 7) + j) % VALUES]}, sizeof b);
  results out = {.in_fp[3] = a.d[0], .in_fp2[3] = a};
  mclBnFp_add(&out.in_fp[0], &a.d[0], &b.d[0]);
  mclBnFp_sub(&out.in_fp[1], &a.d[0], &b.d[0]);
  mclBnFp_neg(&out.in_fp[2], &a.d[0]);
  mclBnFp_mul(&out.in_fp[3], &out.in_fp[3], &b.d[0]);
  mclBnFp_sqr(&out.in_fp[4], &out.in_fp[0]);
  mclBnFp_inv(&out.in_fp[5], &out.in_fp[1]);
  mclBnFp2_add(&out.in_fp2[0], &a, &b);
  mclBnFp2_sub(&out.in_fp2[1], &a, &b);
  mclBnFp2_neg(&out.in_fp2[2], &a);
  mclBnFp2_mul(&out.in_fp2[3], &out.in_fp2[3], &b);
  mclBnFp2_sqr(&out.in_fp2[4], &a);
  mclBnFp2_inv(&out.in_fp2[5], &a);
  return out;
}

TEST(fp_and_fp2_agree_with_mcl_on_every_pair_of_values) {
  const fp *all = values();
  results *expected = (results *)scratch(sizeof(results) * VALUES * VALUES);
  use_mcl_alone();
  for (size_t at = 0; at < (size_t)VALUES * VALUES; at++) {
    expected[at] = compute(all, at / VALUES, at % VALUES);
  }
  use_kernel();
  for (size_t at = 0; at < (size_t)VALUES * VALUES; at++) {
    note("values %zu and %zu", at / VALUES, at % VALUES);
    results actual = compute(all, at / VALUES, at % VALUES);
    CHECK_BYTES(BYTES_OF(&actual), BYTES_OF(&expected[at]));
  }
}

TEST(the_kernel_for_32_bit_words_agrees_with_mcl_on_every_pair_of_values) {
  const fp *all = values();
  use_mcl_alone();
  for (size_t at = 0; at < (size_t)VALUES * VALUES; at++) {
    size_t i = at / VALUES;
    size_t j = at % VALUES;
    note("values %zu and %zu", i, j);
    const results expected = compute(all, i, j);
    const fp2 a = {all[i], all[j]};
    const fp2 b = {all[j], all[((i * 7) + j) % VALUES]};
    fp in_fp[5] = {[3] = a.re};
    fp2 in_fp2[2] = {a, a};
    narrow_add(&in_fp[0], &a.re, &b.re);
    narrow_subtract(&in_fp[1], &a.re, &b.re);
    narrow_negate(&in_fp[2], &a.re);
    narrow_multiply(&in_fp[3], &in_fp[3], &b.re);
    narrow_square(&in_fp[4], &in_fp[0]);
    narrow_fp2_multiply(&in_fp2[0], &in_fp2[0], &b);
    narrow_fp2_square(&in_fp2[1], &in_fp2[1]);
    CHECK_BYTES(BYTES_OF(&in_fp), ((span){(const uint8_t *)&expected.in_fp[0], sizeof in_fp}));
    CHECK_BYTES(BYTES_OF(&in_fp2), ((span){(const uint8_t *)&expected.in_fp2[3], sizeof in_fp2}));
    narrow_halve(&in_fp[1], &in_fp[0]);
    narrow_add(&in_fp[1], &in_fp[1], &in_fp[1]);
    CHECK_BYTES(BYTES_OF(&in_fp[1]), BYTES_OF(&in_fp[0]));
  }
  use_kernel();
}

TEST(doubling_and_halving_agree_with_adding) {
  const fp *all = values();
  for (size_t i = 0; i < VALUES; i++) {
    note("value %zu", i);
    fp sum;
    fp other;
    fp_add(&sum, &all[i], &all[i]);
    fp_double(&other, &all[i]);
    CHECK_BYTES(BYTES_OF(&other), BYTES_OF(&sum));
    fp_halve(&other, &sum);
    CHECK_BYTES(BYTES_OF(&other), BYTES_OF(&all[i]));
    CHECK_NUMBER(fp_is_zero(&all[i]), i == 0);
  }
}

static gt packed(const fp12 *value) {
  gt out;
  fp12_to((fp2 *)&out, value);
  return out;
}

static void check_fp12(const fp12 *actual, const gt *expected) {
  gt value = packed(actual);
  CHECK_BYTES(BYTES_OF(&value), BYTES_OF(expected));
}

#ifdef ITLS_FIELD_SIMD
// Each part has all its limbs at one end of their range, which makes the columns as large as they can be.
static fp12 extreme(uint32_t signs) {
  fp12 out;
  for (size_t part = 0; part < 12; part++) {
    limbs *both = &out.at[part / 4].at[part / 2 % 2];
    for (size_t limb = 0; limb < LIMBS; limb++) {
      uint32_t size = limb == LIMBS - 1 ? 110000 : 1 << 27;
      both->at[limb % HALF_LIMBS][(2 * (limb / HALF_LIMBS)) + (part % 2)] =
          signs >> part & 1 ? 0 - size : size - 1;
    }
  }
  return out;
}
#else
// Each part is 1 or p - 1, which makes the sums as large and the differences as small as they can be.
static fp12 extreme(uint32_t signs) {
  fp12 out;
  for (size_t part = 0; part < 12; part++) {
    fp *value = (fp *)&out + part;
    *value = (fp){{1}};
    if (signs >> part & 1) {
      fp_negate(value, value);
    }
  }
  return out;
}
#endif

static void check_products(const fp12 *a, const fp12 *b) {
  gt x = packed(a);
  gt y = packed(b);
  gt expected;
  fp12 actual;
  mclBnGT_mul(&expected, &x, &y);
  fp12_multiply(&actual, a, b);
  check_fp12(&actual, &expected);
  mclBnGT_sqr(&expected, &x);
  fp12_square(&actual, a);
  check_fp12(&actual, &expected);
  y = packed(&(fp12){.at[0] = b->at[0], .at[2].at[0] = b->at[2].at[0]});
  mclBnGT_mul(&expected, &x, &y);
  actual = *a;
  fp12_multiply_sparse(&actual, &b->at[0], &b->at[2].at[0]);
  check_fp12(&actual, &expected);
}

TEST(fp12_agrees_with_mcl_on_edges_and_on_the_largest_limbs) {
  static const uint32_t SIGNS[] = {0, 0xfff, 0x555, 0xaaa, 0x333, 0x0f0, 0x666};
  const fp *all = values();
  use_mcl_alone();
  for (size_t i = 0; i + 24 <= VALUES; i++) {
    note("values from %zu", i);
    fp12 a;
    fp12 b;
    fp12_from(&a, (const fp2 *)(all + i));
    fp12_from(&b, (const fp2 *)(all + i + 12));
    gt back = packed(&a);
    CHECK_BYTES(BYTES_OF(&back), ((span){(const uint8_t *)(all + i), sizeof back}));
    check_products(&a, &b);
  }
  for (size_t i = 0; i < COUNT_OF(SIGNS) * COUNT_OF(SIGNS); i++) {
    note("signs %zu", i);
    fp12 a = extreme(SIGNS[i / COUNT_OF(SIGNS)]);
    fp12 b = extreme(SIGNS[i % COUNT_OF(SIGNS)]);
    check_products(&a, &b);
    fp12_conjugate(&a, &a);
    check_products(&a, &b);
  }
  use_kernel();
}

TEST(cyclotomic_squares_stay_right_however_many_follow_each_other) {
  gt expected = pairing(g1_generator(), g2_generator());
  fp12 actual;
  fp12_from(&actual, (const fp2 *)&expected);
  use_mcl_alone();
  for (int i = 0; i < 500; i++) {
    mclBnGT_sqr(&expected, &expected);
    fp12_square_cyclotomic(&actual);
    check_fp12(&actual, &expected);
  }
  use_kernel();
}

// Around 0, q, z^2 and the largest digits, and then at random.
static scalar scalar_number(size_t i) {
  static const char *const EDGE_HEX[] = {
      "01",
      "02",
      "10",
      "11",
      "1f",
      "20",
      "ac45a4010001a40200000000ffffffff",
      "ac45a4010001a4020000000100000000",
      "ac45a4010001a4020000000100000001",
      "84210842108421084210842108421084",
      "7bdef7bdef7bdef7bdef7bdef7bdef7b",
      "ffffffffffffffffffffffffffffffff",
      "73eda753299d7d483339d80809a1d80553bda402fffe5bfefffffffeffffffff",
      "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000000",
      ("ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
       "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"),
  };
  uint8_t random[64];
  randomize(random, sizeof random);
  span bytes = i < COUNT_OF(EDGE_HEX) ? from_hex(EDGE_HEX[i]) : (span){random, 33 + (i % 32)};
  scalar actual;
  scalar expected;
  CHECK(scalar_reduce(&actual, bytes));
  use_mcl_alone();
  CHECK(mclBnFr_setBigEndianMod(&expected, bytes.data, bytes.size) == 0);
  use_kernel();
  CHECK_BYTES(BYTES_OF(&actual), BYTES_OF(&expected));
  return actual;
}

TEST(scalars_and_multiples_agree_with_mcl) {
  g1 p = g1_hash(library->cache, NO_BYTES, "test");
  g2 q = g2_hash(library->cache, NO_BYTES, "test");
  for (size_t i = 0; i < 24; i++) {
    note("scalar %zu", i);
    scalar by = scalar_number(i);
    g1 in_g1 = g1_multiply(&p, &by);
    g2 in_g2 = g2_multiply(&q, &by);
    // The first uses have no table.
    for (int use = 0; use < (i == 0 ? 7 : 1); use++) {
      g1 fixed = g1_multiply_fixed(library->cache, &p, &by);
      CHECK(mclBnG1_isEqual(&fixed, &in_g1));
    }
    uint8_t bytes[2][SCALAR_SIZE];
    scalar_encode(bytes[0], &by);
    use_mcl_alone();
    CHECK_NUMBER(mclBnFr_serialize(bytes[1], SCALAR_SIZE, &by), SCALAR_SIZE);
    CHECK_BYTES(SPAN_OF(bytes[0]), SPAN_OF(bytes[1]));
    g1 expected_g1;
    g2 expected_g2;
    mclBnG1_mul(&expected_g1, &p, &by);
    mclBnG2_mul(&expected_g2, &q, &by);
    CHECK(mclBnG1_isEqual(&in_g1, &expected_g1) && mclBnG2_isEqual(&in_g2, &expected_g2));
    use_kernel();
  }
}

TEST(a_table_is_not_used_for_the_base_that_takes_its_place) {
  scalar by = scalar_number(99);
  g1 base = *g1_generator();
  for (int bases = 0; bases < 6; bases++) {
    g1 expected = g1_multiply(&base, &by);
    for (int use = 0; use < 7; use++) {
      g1 actual = g1_multiply_fixed(library->cache, &base, &by);
      CHECK(mclBnG1_isEqual(&actual, &expected));
    }
    base = expected;
  }
}

TEST(pairings_agree_with_mcl_however_their_lines_are_kept) {
  enum { POINTS = 16 }; // more than the cache of lines holds
  g1 p[POINTS];
  g2 q[POINTS];
  gt expected[POINTS];
  lines_lease leases[POINTS];
  for (uint32_t i = 0; i < POINTS; i++) {
    p[i] = g1_hash(library->cache, BYTES_OF(&i), "test");
    q[i] = g2_hash(library->cache, BYTES_OF(&i), "test");
    leases[i] = LINES_PUBLIC + 1 + i;
    lines_renew(library->cache, leases[i]);
  }
  use_mcl_alone();
  for (size_t i = 0; i < POINTS; i++) {
    mclBn_pairing(&expected[i], &p[i], &q[i]);
  }
  use_kernel();
  for (size_t i = POINTS - 1; i > 0; i--) {
    note("point %zu", i);
    pairing_factor leased = {&p[i], &q[i], leases[i]};
    pairing_factor public = {&p[i - 1], &q[i - 1], LINES_PUBLIC};
    gt product;
    mclBnGT_mul(&product, &expected[i], &expected[i - 1]);
    gt actual = pairing_of(library->cache, &leased, &public);
    CHECK_BYTES(BYTES_OF(&actual), BYTES_OF(&product));
    gt loops[] = {miller_loop(library->cache, &leased, NULL), miller_loop(library->cache, &public, NULL)};
    actual = pairing_finish(&loops[0], &loops[1]);
    CHECK_BYTES(BYTES_OF(&actual), BYTES_OF(&product));
    lines_release(library->cache, leases[i]);
  }
}

static bool all_zero(const mcl_line *lines) {
  static const mcl_line ZEROS[MCL_LINES];
  return span_equal((span){(const uint8_t *)lines, sizeof ZEROS}, BYTES_OF(&ZEROS));
}

TEST(a_keys_lines_are_wiped_when_its_lease_ends_and_are_not_kept_again) {
  for (int crowded_out = 0; crowded_out < 2; crowded_out++) {
    const lines_lease lease = 1000;
    lines_renew(library->cache, lease);
    const mcl_line *kept = lines_of(library->cache, g2_generator(), lease);
    CHECK(kept != NULL && !all_zero(kept));
    if (crowded_out) {
      for (lines_lease other = 2000; other < 2100; other++) {
        lines_renew(library->cache, other);
      }
    } else {
      lines_release(library->cache, lease);
    }
    CHECK(all_zero(kept) && lines_of(library->cache, g2_generator(), lease) == NULL);
  }
}

TEST(a_kept_hash_is_given_only_for_its_own_message_tag_and_group) {
  for (uint8_t round = 0; round < 2; round++) {
    for (uint8_t i = 0; i < 4; i++) {
      const char *tag = i < 2 ? "a" : "ab";
      span message = itls_text(i % 2 == 0 ? "bc" : "c");
      g1 p = g1_hash(library->cache, message, tag);
      g2 q = g2_hash(library->cache, message, tag);
      g1 expected_p;
      g2 expected_q;
      mclBnG1_hashAndMapToWithDst(&expected_p, message.data, message.size, tag, strlen(tag));
      mclBnG2_hashAndMapToWithDst(&expected_q, message.data, message.size, tag, strlen(tag));
      CHECK(mclBnG1_isEqual(&p, &expected_p) && mclBnG2_isEqual(&q, &expected_q));
    }
  }
}
