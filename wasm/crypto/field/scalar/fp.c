// Fp and Fp2 for a processor without vectors. p is below 2^381, so the top word has three bits to spare: no
// sum here overflows, and the top bit of a difference is its sign.
#include "crypto/field/scalar/words.h"
#include "crypto/secret.h"

// -1/p mod 2^64. Its low half serves 32-bit words.
static const uint64_t MINUS_INVERSE = 0x89f3fffcfffcfffd;

INLINE const word *words_of(const fp *a) { return (const word *)a; }

INLINE word word_of_p(int i) { return words_of(&FP_MODULUS)[i]; }

INLINE word sign_of(const word a[WORDS]) { return a[WORDS - 1] >> (WORD_BITS - 1); }

static void add_p_if(fp *out, const word a[WORDS], word bit) {
  word mask = (word)mask_of(bit);
  word carry = 0;
  UNROLLED for (int i = 0; i < WORDS; i++) {
    ((word *)out)[i] = add_with_carry(word_of_p(i) & mask, a[i], &carry);
  }
}

// To subtract is to add the complement, with a first carry of 1.
void fp_subtract(fp *out, const fp *a, const fp *b) {
  word difference[WORDS];
  word carry = 1;
  UNROLLED for (int i = 0; i < WORDS; i++) {
    difference[i] = add_with_carry(~words_of(b)[i], words_of(a)[i], &carry);
  }
  add_p_if(out, difference, sign_of(difference));
}

void fp_add(fp *out, const fp *a, const fp *b) {
  word less_p[WORDS];
  word carry = 0;
  word carry_of_p = 1;
  UNROLLED for (int i = 0; i < WORDS; i++) {
    less_p[i] =
        add_with_carry(~word_of_p(i), add_with_carry(words_of(a)[i], words_of(b)[i], &carry), &carry_of_p);
  }
  add_p_if(out, less_p, sign_of(less_p));
}

void fp_negate(fp *out, const fp *a) {
  static const fp ZERO = {{0}};
  fp_subtract(out, &ZERO, a);
}

void fp_double(fp *out, const fp *a) { fp_add(out, a, a); }

void fp_halve(fp *out, const fp *a) {
  add_p_if(out, words_of(a), words_of(a)[0] & 1);
  word *even = (word *)out;
  for (int i = 0; i < WORDS; i++) {
    even[i] = even[i] >> 1 | (i + 1 < WORDS ? even[i + 1] << (WORD_BITS - 1) : 0);
  }
}

void fp_copy(fp *out, const fp *a) { *out = *a; }

bool fp_is_zero(const fp *a) {
  word any = 0;
  for (int i = 0; i < WORDS; i++) {
    any |= words_of(a)[i];
  }
  return any == 0;
}

// Montgomery's (a[0]*b[0] + a[1]*b[1]) / 2^384, or only the first term. For each word of b it adds a times
// that word, and the multiple m of p that clears the lowest word, which it drops. Two terms share the one
// reduction, after Longa, "Efficient algorithms for large prime characteristic fields". The sum stays below
// 3p, and ends below 2p.
INLINE void sum_of_products(fp *out, const fp *a, const fp *b, int terms) {
  word sum[WORDS] = {0};
  for (int row = 0; row < WORDS; row++) {
    const word factor[2] = {words_of(&b[0])[row], words_of(&b[terms - 1])[row]};
    word carry[2] = {0, 0};
    word carry_of_p = 0;
    word m = 0;
    UNROLLED for (int i = 0; i < WORDS; i++) {
      word column = multiply_add(words_of(&a[0])[i], factor[0], sum[i], &carry[0]);
      if (terms == 2) {
        column = multiply_add(words_of(&a[1])[i], factor[1], column, &carry[1]);
      }
      if (i == 0) {
        m = column * (word)MINUS_INVERSE;
        multiply_add(word_of_p(0), m, column, &carry_of_p);
      } else {
        sum[i - 1] = multiply_add(word_of_p(i), m, column, &carry_of_p);
      }
    }
    sum[WORDS - 1] = carry[0] + carry[1] + carry_of_p;
  }
  fp_subtract(out, (const fp *)sum, &FP_MODULUS);
}

void fp_multiply(fp *out, const fp *a, const fp *b) { sum_of_products(out, a, b, 1); }

void fp_square(fp *out, const fp *a) { fp_multiply(out, a, a); }

static __attribute__((noinline)) void dot_product(fp *out, const fp2 *a, const fp b[2]) {
  sum_of_products(out, (const fp *)a, b, 2);
}

void fp2_multiply(fp2 *out, const fp2 *a, const fp2 *b) {
  fp factors[3] = {b->im, b->re};
  fp_negate(&factors[2], &b->im);
  fp im;
  dot_product(&im, a, &factors[0]);
  dot_product(&out->re, a, &factors[1]);
  out->im = im;
}

// (re + im)*(re - im) + 2*re*im*i
void fp2_square(fp2 *out, const fp2 *a) {
  fp sum;
  fp difference;
  fp_add(&sum, &a->re, &a->im);
  fp_subtract(&difference, &a->re, &a->im);
  fp_multiply(&out->im, &a->re, &a->im);
  fp_double(&out->im, &out->im);
  fp_multiply(&out->re, &sum, &difference);
}
