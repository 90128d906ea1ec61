#include "crypto/field/simd/limbs.h"
#include "crypto/secret.h"

enum { DIGITS = 13, DIGIT_BITS = 30, SPARE_BITS = (DIGITS * DIGIT_BITS) - 384 };

// The next three work mod 2^384.

INLINE fp sum_of(const fp *a, const fp *b) {
  fp out;
  uint64_t carry = 0;
  UNROLLED for (int i = 0; i < FP_WORDS; i++) {
    uint64_t sum = a->word[i] + b->word[i];
    out.word[i] = sum + carry;
    carry = (uint64_t)(sum < a->word[i]) + (out.word[i] < sum);
  }
  return out;
}

INLINE fp difference_of(const fp *a, const fp *b) {
  fp out;
  uint64_t borrow = 0;
  UNROLLED for (int i = 0; i < FP_WORDS; i++) {
    uint64_t difference = a->word[i] - b->word[i];
    out.word[i] = difference - borrow;
    borrow = opaque((uint64_t)(a->word[i] < b->word[i]) + (difference < borrow));
  }
  return out;
}

INLINE fp plus_p_if(const fp *a, uint64_t bit) {
  uint64_t mask = mask_of(bit);
  fp p_or_zero;
  UNROLLED for (int i = 0; i < FP_WORDS; i++) { p_or_zero.word[i] = FP_MODULUS.word[i] & mask; }
  return sum_of(a, &p_or_zero);
}

INLINE uint64_t sign_of(const fp *a) { return a->word[FP_WORDS - 1] >> 63; }

// From below 2p to below p.
INLINE void store_reduced(fp *out, const fp *a) {
  fp less = difference_of(a, &FP_MODULUS);
  uint64_t keep = mask_of(sign_of(&less));
  UNROLLED for (int i = 0; i < FP_WORDS; i++) {
    out->word[i] = less.word[i] ^ ((less.word[i] ^ a->word[i]) & keep);
  }
}

void fp_lift(fp *value) { *value = plus_p_if(value, sign_of(value)); }

void fp_copy(fp *out, const fp *a) {
  UNROLLED for (int i = 0; i < FP_WORDS; i++) { out->word[i] = a->word[i]; }
}

bool fp_is_zero(const fp *a) {
  uint64_t any = 0;
  UNROLLED for (int i = 0; i < FP_WORDS; i++) { any |= a->word[i]; }
  return any == 0;
}

void fp_add(fp *out, const fp *a, const fp *b) {
  fp sum = sum_of(a, b);
  store_reduced(out, &sum);
}

void fp_subtract(fp *out, const fp *a, const fp *b) {
  fp difference = difference_of(a, b);
  *out = plus_p_if(&difference, sign_of(&difference));
}

void fp_negate(fp *out, const fp *a) {
  static const fp ZERO = {{0}};
  fp_subtract(out, &ZERO, a);
}

void fp_double(fp *out, const fp *a) {
  fp twice = {{a->word[0] << 1}};
  UNROLLED for (int i = 1; i < FP_WORDS; i++) { twice.word[i] = a->word[i] << 1 | a->word[i - 1] >> 63; }
  store_reduced(out, &twice);
}

void fp_halve(fp *out, const fp *a) {
  fp even = plus_p_if(a, a->word[0] & 1);
  UNROLLED for (int i = 0; i < FP_WORDS; i++) {
    out->word[i] = even.word[i] >> 1 | (i + 1 < FP_WORDS ? even.word[i + 1] << 63 : 0);
  }
}

INLINE void cut(uint64_t out[DIGITS], const fp *a, int shift) {
  UNROLLED for (int i = 0; i < DIGITS; i++) { out[i] = bits_at(a, (i * DIGIT_BITS) - shift, DIGIT_BITS); }
}

INLINE uint64_t column_of_product(const uint64_t a[DIGITS], const uint64_t b[DIGITS], int column) {
  uint64_t sum = 0;
  UNROLLED for (int i = 0; i < DIGITS; i++) {
    if (column - i >= 0 && column - i < DIGITS) {
      sum += a[i] * b[column - i];
    }
  }
  return sum;
}

INLINE uint64_t column_of_square(const uint64_t a[DIGITS], int column) {
  uint64_t sum = 0;
  UNROLLED for (int i = 0; i < DIGITS; i++) {
    if (column - i > i && column - i < DIGITS) {
      sum += a[i] * a[column - i];
    }
  }
  return (2 * sum) + (column % 2 == 0 ? a[column / 2] * a[column / 2] : 0);
}

// Montgomery's a*b / 2^390: adds the multiple m of p that clears the low 13 digits, and drops them. The
// callers' shifts make that a*b / 2^384. A column of a*b and one of m*p could overflow together, so each
// product has a carry of its own.
INLINE void multiply(fp *out, const uint64_t a[DIGITS], const uint64_t b[DIGITS], bool square) {
  uint64_t p[DIGITS];
  cut(p, &FP_MODULUS, 0);
  uint64_t m[DIGITS] = {0};
  uint64_t product = 0;
  uint64_t total = 0;
  fp result = {{0}};
  UNROLLED for (int column = 0; column < (2 * DIGITS) - 1; column++) {
    product += square ? column_of_square(a, column) : column_of_product(a, b, column);
    total += low_bits(product, DIGIT_BITS) + column_of_product(m, p, column);
    if (column < DIGITS) {
      m[column] = low_bits(total * MINUS_INVERSE_OF_P, DIGIT_BITS);
      total += m[column] * p[0];
    } else {
      put_bits(&result, (column - DIGITS) * DIGIT_BITS, DIGIT_BITS, low_bits(total, DIGIT_BITS));
    }
    product >>= DIGIT_BITS;
    total >>= DIGIT_BITS;
  }
  put_bits(&result, (DIGITS - 1) * DIGIT_BITS, DIGIT_BITS, product + total);
  store_reduced(out, &result);
}

void fp_multiply(fp *out, const fp *a, const fp *b) {
  uint64_t x[DIGITS];
  uint64_t y[DIGITS];
  cut(x, a, SPARE_BITS);
  cut(y, b, 0);
  multiply(out, x, y, false);
}

void fp_square(fp *out, const fp *a) {
  uint64_t x[DIGITS];
  cut(x, a, SPARE_BITS / 2);
  multiply(out, x, x, true);
}
