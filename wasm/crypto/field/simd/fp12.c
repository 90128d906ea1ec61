// Karatsuba's method at both steps, with one reduction for each coefficient of the result. The operands that
// it sums reach 8 units in a squaring. A result's columns are those of the schoolbook product: at most 24.
// A number x is held as x * 2^392.
#include "crypto/field/fp12.h"

typedef struct {
  wide at[2];
} wide4;

static void fp4_add(fp4 *out, const fp4 *a, const fp4 *b) {
  limbs_add(&out->at[0], &a->at[0], &b->at[0]);
  limbs_add(&out->at[1], &a->at[1], &b->at[1]);
}

static void multiply_or_square(wide *out, const limbs *a, const limbs *b) {
  if (a == b) {
    wide_square(out, a);
  } else {
    wide_multiply(out, a, b);
  }
}

static void fp4_multiply(wide4 *out, const fp4 *a, const fp4 *b) {
  limbs x;
  limbs y;
  wide upper;
  limbs_add(&x, &a->at[0], &a->at[1]);
  limbs_add(&y, &b->at[0], &b->at[1]);
  multiply_or_square(&out->at[0], &a->at[0], &b->at[0]);
  multiply_or_square(&upper, &a->at[1], &b->at[1]);
  multiply_or_square(&out->at[1], &x, a == b ? &x : &y);
  for (int i = 0; i < COLUMNS; i++) {
    u64x2 lower = out->at[0].at[i];
    out->at[0].at[i] = lower + column_times_xi(upper.at[i]);
    out->at[1].at[i] -= lower + upper.at[i];
  }
}

static void fp4_reduce(fp4 *out, const wide4 *a) {
  wide_reduce(&out->at[0], &a->at[0]);
  wide_reduce(&out->at[1], &a->at[1]);
}

// One column of an Fp4 product.
typedef struct {
  u64x2 lower;
  u64x2 upper;
} column4;

INLINE column4 get(const wide4 *a, int i) { return (column4){a->at[0].at[i], a->at[1].at[i]}; }
INLINE column4 plus(column4 a, column4 b) { return (column4){a.lower + b.lower, a.upper + b.upper}; }
INLINE column4 minus(column4 a, column4 b) { return (column4){a.lower - b.lower, a.upper - b.upper}; }
INLINE column4 times_s(column4 a) { return (column4){column_times_xi(a.upper), a.lower}; }

INLINE void set(wide4 *out, int i, column4 value) {
  out->at[0].at[i] = value.lower;
  out->at[1].at[i] = value.upper;
}

static void fp12_reduce(fp12 *out, const wide4 sums[3]) {
  for (int i = 0; i < 3; i++) {
    fp4_reduce(&out->at[i], &sums[i]);
  }
}

void fp12_multiply(fp12 *out, const fp12 *a, const fp12 *b) {
  static const int PAIRS[3][2] = {{1, 2}, {0, 1}, {0, 2}};
  wide4 own[3];
  wide4 sums[3];
  for (int i = 0; i < 3; i++) {
    fp4 x;
    fp4 y;
    fp4_add(&x, &a->at[PAIRS[i][0]], &a->at[PAIRS[i][1]]);
    fp4_add(&y, &b->at[PAIRS[i][0]], &b->at[PAIRS[i][1]]);
    fp4_multiply(&sums[i], &x, a == b ? &x : &y);
    fp4_multiply(&own[i], &a->at[i], &b->at[i]);
  }
  for (int i = 0; i < COLUMNS; i++) {
    column4 v0 = get(&own[0], i);
    column4 v1 = get(&own[1], i);
    column4 v2 = get(&own[2], i);
    set(&sums[0], i, plus(v0, times_s(minus(get(&sums[0], i), plus(v1, v2)))));
    set(&sums[1], i, plus(minus(get(&sums[1], i), plus(v0, v1)), times_s(v2)));
    set(&sums[2], i, plus(minus(get(&sums[2], i), plus(v0, v2)), v1));
  }
  fp12_reduce(out, sums);
}

void fp12_square(fp12 *out, const fp12 *a) { fp12_multiply(out, a, a); }

void fp12_multiply_sparse(fp12 *value, const fp4 *near, const coefficient *far) {
  fp4 ends;
  fp4 whole = *near;
  fp4_add(&ends, &value->at[0], &value->at[2]);
  limbs_add(&whole.at[0], &near->at[0], far);
  wide4 sums[3];
  wide4 middle_by_far;
  wide4 top_by_far;
  fp4_multiply(&sums[0], &value->at[0], near);
  fp4_multiply(&sums[1], &value->at[1], near);
  fp4_multiply(&sums[2], &ends, &whole);
  for (int i = 0; i < 2; i++) {
    wide_multiply(&middle_by_far.at[i], &value->at[1].at[i], far);
    wide_multiply(&top_by_far.at[i], &value->at[2].at[i], far);
  }
  for (int i = 0; i < COLUMNS; i++) {
    column4 bottom = get(&sums[0], i);
    column4 top = get(&top_by_far, i);
    set(&sums[0], i, plus(bottom, times_s(get(&middle_by_far, i))));
    set(&sums[1], i, plus(get(&sums[1], i), times_s(top)));
    set(&sums[2], i, minus(get(&sums[2], i), plus(bottom, top)));
  }
  fp12_reduce(value, sums);
}

void fp12_conjugate(fp12 *out, const fp12 *a) {
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 2; j++) {
      for (int k = 0; k < HALF_LIMBS; k++) {
        u32x4 limb = a->at[i].at[j].at[k];
        out->at[i].at[j].at[k] = is_odd_power(i, j) ? -limb : limb;
      }
    }
  }
}

// Granger and Scott: the square of a + b*w + c*w^2 is 3*(a^2 + s*c^2*w + b^2*w^2) less twice its conjugate.
void fp12_square_cyclotomic(fp12 *value) {
  wide4 sums[3];
  fp4_multiply(&sums[0], &value->at[0], &value->at[0]);
  fp4_multiply(&sums[1], &value->at[2], &value->at[2]);
  fp4_multiply(&sums[2], &value->at[1], &value->at[1]);
  for (int i = 0; i < COLUMNS; i++) {
    set(&sums[1], i, times_s(get(&sums[1], i)));
  }
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 2; j++) {
      wide_triple_and_add(&sums[i].at[j], is_odd_power(i, j) ? 2 : -2, &value->at[i].at[j]);
    }
  }
  fp12_reduce(value, sums);
}

// Times factor / 2^392.
static void rescale(limbs *out, const limbs *a, const fp *factor) {
  limbs both;
  wide product;
  limbs_from(&both, factor, factor);
  wide_by_parts(&product, a, &both);
  wide_reduce(out, &product);
}

void fp12_from(fp12 *out, const fp2 in_mcl[6]) {
  static const fp TWO_TO_400 = {{0x56350003480e6299, 0x8670deb2699eb128, 0x983e84ef6697c98,
                                 0xe3e8a053a4e6fe97, 0x385c20d323ecf271, 0x156da47f12866eb6}};
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 2; j++) {
      const fp2 *part = &in_mcl[place_in_mcl(i, j)];
      limbs_from(&out->at[i].at[j], &part->re, &part->im);
      rescale(&out->at[i].at[j], &out->at[i].at[j], &TWO_TO_400);
    }
  }
}

void fp12_to(fp2 in_mcl[6], const fp12 *a) {
  static const fp TWO_TO_384 = {{0x760900000002fffd, 0xebf4000bc40c0002, 0x5f48985753c758ba,
                                 0x77ce585370525745, 0x5c071a97a256ec6d, 0x15f65ec3fa80e493}};
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 2; j++) {
      limbs part;
      rescale(&part, &a->at[i].at[j], &TWO_TO_384);
      limbs_to(&in_mcl[place_in_mcl(i, j)], &part);
    }
  }
}

void fp12_set_one(fp12 *out) { *out = (fp12){.at[0].at[0].at[0] = {1}}; }

void weight_from(weight *out, const fp *value) { limbs_from(out, value, value); }

void coefficient_from_product(coefficient *out, const fp2 *value, const weight *by) {
  wide product;
  limbs_from(out, &value->re, &value->im);
  wide_by_parts(&product, out, by);
  wide_reduce(out, &product);
}
