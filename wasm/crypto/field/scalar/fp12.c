// Karatsuba's method at both steps, on numbers that are always reduced. That needs the least stack.
#include "crypto/field/fp12.h"

#include <string.h>

static void fp2_add(fp2 *out, const fp2 *a, const fp2 *b) {
  fp_add(&out->re, &a->re, &b->re);
  fp_add(&out->im, &a->im, &b->im);
}

static void fp2_subtract(fp2 *out, const fp2 *a, const fp2 *b) {
  fp_subtract(&out->re, &a->re, &b->re);
  fp_subtract(&out->im, &a->im, &b->im);
}

// a + (1 + i)*b
static void fp2_add_xi_times(fp2 *out, const fp2 *a, const fp2 *b) {
  fp2 product;
  fp_subtract(&product.re, &b->re, &b->im);
  fp_add(&product.im, &b->re, &b->im);
  fp2_add(out, a, &product);
}

static void fp4_add(fp4 *out, const fp4 *a, const fp4 *b) {
  fp2_add(&out->at[0], &a->at[0], &b->at[0]);
  fp2_add(&out->at[1], &a->at[1], &b->at[1]);
}

static void fp4_subtract(fp4 *out, const fp4 *a, const fp4 *b) {
  fp2_subtract(&out->at[0], &a->at[0], &b->at[0]);
  fp2_subtract(&out->at[1], &a->at[1], &b->at[1]);
}

// a + s*b, where `out` is not b.
static void fp4_add_s_times(fp4 *out, const fp4 *a, const fp4 *b) {
  fp2_add_xi_times(&out->at[0], &a->at[0], &b->at[1]);
  fp2_add(&out->at[1], &a->at[1], &b->at[0]);
}

// With s^2 = xi, the square of x + y*s is (x + y)*(x + xi*y) - x*y - xi*x*y + 2*x*y*s.
static void fp4_square(fp4 *out, const fp4 *a) {
  fp2 sum;
  fp2 twisted;
  fp2_add(&sum, &a->at[0], &a->at[1]);
  fp2_add_xi_times(&twisted, &a->at[0], &a->at[1]);
  fp2_multiply(&out->at[1], &a->at[0], &a->at[1]);
  fp2_multiply(&sum, &sum, &twisted);
  fp2_add_xi_times(&twisted, &out->at[1], &out->at[1]);
  fp2_subtract(&out->at[0], &sum, &twisted);
  fp2_add(&out->at[1], &out->at[1], &out->at[1]);
}

static void fp4_multiply(fp4 *out, const fp4 *a, const fp4 *b) {
  if (a == b) {
    fp4_square(out, a);
    return;
  }
  fp2 cross;
  fp2 upper;
  fp2_add(&cross, &a->at[0], &a->at[1]);
  fp2_add(&upper, &b->at[0], &b->at[1]);
  fp2_multiply(&cross, &cross, &upper);
  fp2_multiply(&upper, &a->at[1], &b->at[1]);
  fp2_multiply(&out->at[0], &a->at[0], &b->at[0]);
  fp2_subtract(&cross, &cross, &upper);
  fp2_subtract(&out->at[1], &cross, &out->at[0]);
  fp2_add_xi_times(&out->at[0], &out->at[0], &upper);
}

// a[i]*b[j] + a[j]*b[i], given each a[k]*b[k].
static void cross_terms(fp4 *out, const fp12 *a, const fp12 *b, const fp4 own[3], int i, int j) {
  fp4 other;
  fp4_add(out, &a->at[i], &a->at[j]);
  if (a != b) {
    fp4_add(&other, &b->at[i], &b->at[j]);
  }
  fp4_multiply(out, out, a == b ? out : &other);
  fp4_subtract(out, out, &own[i]);
  fp4_subtract(out, out, &own[j]);
}

void fp12_multiply(fp12 *out, const fp12 *a, const fp12 *b) {
  fp4 own[3];
  fp4 cross[3];
  for (int i = 0; i < 3; i++) {
    fp4_multiply(&own[i], &a->at[i], &b->at[i]);
  }
  cross_terms(&cross[0], a, b, own, 1, 2);
  cross_terms(&cross[1], a, b, own, 0, 1);
  cross_terms(&cross[2], a, b, own, 0, 2);
  fp4_add_s_times(&out->at[0], &own[0], &cross[0]);
  fp4_add_s_times(&out->at[1], &cross[1], &own[2]);
  fp4_add(&out->at[2], &cross[2], &own[1]);
}

void fp12_square(fp12 *out, const fp12 *a) { fp12_multiply(out, a, a); }

void fp12_multiply_sparse(fp12 *value, const fp4 *near, const coefficient *far) {
  fp4 *at = value->at;
  fp4 middle_by_far;
  fp4 top_by_far;
  for (int i = 0; i < 2; i++) {
    fp2_multiply(&middle_by_far.at[i], &at[1].at[i], far);
    fp2_multiply(&top_by_far.at[i], &at[2].at[i], far);
  }
  fp4 whole = *near;
  fp2_add(&whole.at[0], &whole.at[0], far);
  fp4_add(&at[2], &at[2], &at[0]);
  fp4_multiply(&at[2], &at[2], &whole);
  fp4_multiply(&at[1], &at[1], near);
  fp4_multiply(&at[0], &at[0], near);
  fp4_subtract(&at[2], &at[2], &at[0]);
  fp4_subtract(&at[2], &at[2], &top_by_far);
  fp4_add_s_times(&at[1], &at[1], &top_by_far);
  fp4_add_s_times(&at[0], &at[0], &middle_by_far);
}

void fp12_conjugate(fp12 *out, const fp12 *a) {
  *out = *a;
  for (int i = 0; i < 3; i++) {
    fp2 *odd = &out->at[i].at[is_odd_power(i, 0) ? 0 : 1];
    fp_negate(&odd->re, &odd->re);
    fp_negate(&odd->im, &odd->im);
  }
}

// Granger and Scott: the square of a + b*w + c*w^2 is 3*(a^2 + s*c^2*w + b^2*w^2) less twice its conjugate.
void fp12_square_cyclotomic(fp12 *value) {
  static const fp4 ZERO;
  fp4 squares[3];
  fp4_square(&squares[0], &value->at[2]);
  fp4_add_s_times(&squares[1], &ZERO, &squares[0]);
  fp4_square(&squares[0], &value->at[0]);
  fp4_square(&squares[2], &value->at[1]);
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 2; j++) {
      const fp2 *square = &squares[i].at[j];
      fp2 *out = &value->at[i].at[j];
      (is_odd_power(i, j) ? fp2_add : fp2_subtract)(out, square, out);
      fp2_add(out, out, out);
      fp2_add(out, out, square);
    }
  }
}

void fp12_from(fp12 *out, const fp2 in_mcl[6]) {
  for (int i = 0; i < 6; i++) {
    out->at[i / 2].at[i % 2] = in_mcl[place_in_mcl(i / 2, i % 2)];
  }
}

void fp12_to(fp2 in_mcl[6], const fp12 *a) {
  for (int i = 0; i < 6; i++) {
    in_mcl[place_in_mcl(i / 2, i % 2)] = a->at[i / 2].at[i % 2];
  }
}

void fp12_set_one(fp12 *out) {
  memset(out, 0, sizeof *out);
  out->at[0].at[0].re.word[0] = 1;
}

void weight_from(weight *out, const fp *value) { *out = *value; }

void coefficient_from_product(coefficient *out, const fp2 *value, const weight *by) {
  fp_multiply(&out->re, &value->re, by);
  fp_multiply(&out->im, &value->im, by);
}
