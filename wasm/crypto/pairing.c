// The optimal ate pairing, from mcl's lines and the kernel's Fp12.
//
// e(P, Q) = f^(3 * (p^12 - 1)/q). The Miller loop makes f: for each bit of the curve's parameter z it squares
// f and multiplies it by Q's next line or two, taken at P. The final power sends every number of a smaller
// field to 1, so a line may be off by any factor in Fp. That spares all divisions and changes of form.
#include "common/memory.h"
#include "crypto/curve.h"
#include "crypto/field/fp12.h"

static const uint64_t MINUS_Z = 0xd201000000010000;

// What the three coefficients of a line are multiplied by.
typedef struct {
  weight constant;
  weight by_y;
  weight by_x;
} weights;

// One factor's way through the loop. Lines that are not kept are made one at a time, from t and q.
typedef struct {
  const mcl_line *kept;
  g2 t;
  g2 q;
  weights at_doubling;
  weights at_addition;
} walk;

static void set_weights(weights *out, const fp *one, const fp *y, const fp *x) {
  weight_from(&out->constant, one);
  weight_from(&out->by_y, y);
  weight_from(&out->by_x, x);
}

// P is (X/Z^2, Y/Z^3), and each line is taken times Z^3.
static void weigh(walk *out, const g1 *point) {
  const fp *z = (const fp *)&point->z;
  fp one;
  fp x;
  fp y = *(const fp *)&point->y;
  fp_square(&one, z);
  fp_multiply(&one, &one, z);
  fp_multiply(&x, (const fp *)&point->x, z);
  set_weights(&out->at_addition, &one, &y, &x);
  fp twice;
  fp_double(&twice, &x);
  fp_add(&x, &x, &twice);
  fp_negate(&y, &y);
  set_weights(&out->at_doubling, &one, &y, &x);
}

static void multiply_by_next_line(fp12 *f, walk *factor, bool adding) {
  mcl_line made;
  const mcl_line *line = &made;
  if (factor->kept != NULL) {
    line = factor->kept++;
  } else if (adding) {
    mcl_addition_line(&made, &factor->t, &factor->q);
  } else {
    mcl_doubling_line(&made, &factor->t);
  }
  const weights *at = adding ? &factor->at_addition : &factor->at_doubling;
  fp4 near;
  coefficient far;
  coefficient_from_product(&near.at[0], (const fp2 *)&line->constant, &at->constant);
  coefficient_from_product(&near.at[1], (const fp2 *)&line->by_y, &at->by_y);
  coefficient_from_product(&far, (const fp2 *)&line->by_x, &at->by_x);
  fp12_multiply_sparse(f, &near, &far);
}

static void unpack(fp12 *out, const gt *value) { fp12_from(out, (const fp2 *)value); }

static gt pack(const fp12 *value) {
  gt out;
  fp12_to((fp2 *)&out, value);
  return out;
}

gt miller_loop(curve_cache *cache, const pairing_factor *first, const pairing_factor *second) {
  count_curve_operation(cache);
  const pairing_factor *factors[] = {first, second};
  walk walks[2];
  size_t count = 0;
  for (size_t i = 0; i < 2; i++) {
    const pairing_factor *factor = factors[i];
    if (factor != NULL && !mclBnG1_isZero(factor->p) && !mclBnG2_isZero(factor->q)) {
      walk *next = &walks[count++];
      weigh(next, factor->p);
      next->kept = lines_of(cache, factor->q, factor->lease);
      if (next->kept == NULL) {
        mclBnG2_normalize(&next->q, factor->q);
        next->t = next->q;
      }
    }
  }
  fp12 f;
  fp12_set_one(&f);
  for (int bit = 62; bit >= 0; bit--) {
    fp12_square(&f, &f);
    for (walk *each = walks; each < walks + count; each++) {
      multiply_by_next_line(&f, each, false);
      if (MINUS_Z >> bit & 1) {
        multiply_by_next_line(&f, each, true);
      }
    }
  }
  fp12_conjugate(&f, &f);
  return pack(&f);
}

static void power_of_p(fp12 *out, const fp12 *a, int times) {
  gt value = pack(a);
  for (int i = 0; i < times; i++) {
    mcl_frobenius(&value);
  }
  unpack(out, &value);
}

// From here on, a conjugate is an inverse.

static void raise_to_z(fp12 *value) {
  const fp12 base = *value;
  for (int bit = 62; bit >= 0; bit--) {
    fp12_square_cyclotomic(value);
    if (MINUS_Z >> bit & 1) {
      fp12_multiply(value, value, &base);
    }
  }
  fp12_conjugate(value, value);
}

// 3 * (p^4 - p^2 + 1)/q = (z - 1)^2 * (z + p) * (z^2 + p^2 - 1) + 3, after Hayashida, Hayasaka and Teruya.
static NOINLINE void raise_to_hard_part(fp12 *f) {
  fp12 power = *f;
  fp12 other;
  for (int i = 0; i < 2; i++) {
    fp12_conjugate(&other, &power);
    raise_to_z(&power);
    fp12_multiply(&power, &power, &other);
  }
  power_of_p(&other, &power, 1);
  raise_to_z(&power);
  fp12_multiply(&power, &power, &other);

  fp12 inverse;
  fp12_conjugate(&inverse, &power);
  power_of_p(&other, &power, 2);
  raise_to_z(&power);
  raise_to_z(&power);
  fp12_multiply(&power, &power, &other);
  fp12_multiply(&power, &power, &inverse);

  fp12_multiply(&power, &power, f);
  fp12_square_cyclotomic(f);
  fp12_multiply(f, f, &power);
}

// To the power (p^6 - 1) * (p^2 + 1).
static NOINLINE void raise_to_easy_part(fp12 *f) {
  fp12 other;
  gt inverse = pack(f);
  mcl_invert(&inverse);
  unpack(&other, &inverse);
  fp12_conjugate(f, f);
  fp12_multiply(f, f, &other);
  power_of_p(&other, f, 2);
  fp12_multiply(f, f, &other);
}

static NOINLINE void multiply_by(fp12 *f, const gt *factor) {
  fp12 other;
  unpack(&other, factor);
  fp12_multiply(f, f, &other);
}

// The steps are not inlined, so that they use the same stack in turn.
gt pairing_finish(const gt *loop, const gt *other_loop) {
  fp12 f;
  unpack(&f, loop);
  if (other_loop != NULL) {
    multiply_by(&f, other_loop);
  }
  raise_to_easy_part(&f);
  raise_to_hard_part(&f);
  return pack(&f);
}

gt gt_multiply(const gt *a, const gt *b) {
  fp12 product;
  fp12 other;
  unpack(&product, a);
  unpack(&other, b);
  fp12_multiply(&product, &product, &other);
  return pack(&product);
}

gt pairing_of(curve_cache *cache, const pairing_factor *first, const pairing_factor *second) {
  gt loop = miller_loop(cache, first, second);
  return pairing_finish(&loop, NULL);
}

gt pairing(const g1 *p, const g2 *q) {
  return pairing_of(NULL, &(pairing_factor){p, q, LINES_NOT_KEPT}, NULL);
}

gt pairing_product(const g1 *p1, const g2 *q1, const g1 *p2, const g2 *q2) {
  return pairing_of(NULL, &(pairing_factor){p1, q1, LINES_NOT_KEPT},
                    &(pairing_factor){p2, q2, LINES_NOT_KEPT});
}

bool pairings_equal(curve_cache *cache, const g1 *p1, const g2 *q1, const g1 *p2, const g2 *q2) {
  g1 negated;
  mclBnG1_neg(&negated, p2);
  lines_lease lease = q1 == g2_generator() ? LINES_PUBLIC : LINES_NOT_KEPT;
  gt ratio =
      pairing_of(cache, &(pairing_factor){p1, q1, lease}, &(pairing_factor){&negated, q2, LINES_NOT_KEPT});
  return mclBnGT_isOne(&ratio);
}
