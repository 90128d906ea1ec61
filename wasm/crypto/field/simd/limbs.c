#include "crypto/field/simd/limbs.h"

enum {
  LIMB_MASK = (1 << LIMB_BITS) - 1,
  UNIT = 1 << (LIMB_BITS - 1),
  SPARE_BITS = (LIMBS * LIMB_BITS) - 384
};

// p in signed limbs. Volatile, because an engine loads a vector faster than it builds a constant one.
#define BOTH(low, high) {low, low, high, high}
static const volatile i32x4 MODULUS[HALF_LIMBS] = {
    BOTH(-21845, -13086420),    BOTH(-1048576, 74926981),  BOTH(67108794, 79351158), BOTH(-5355, -72894909),
    BOTH(103030444, -26630990), BOTH(-99652849, 32127360), BOTH(-10014509, 106513),
};

static const wide NOTHING;

// `factor` must be the same in both of its halves.
INLINE u64x2 times_limb(u32x4 factor, const u32x4 number[HALF_LIMBS], int index) {
  return index < HALF_LIMBS ? low_products(factor, number[index])
                            : high_products(factor, number[index - HALF_LIMBS]);
}

INLINE void load_modulus(u32x4 out[HALF_LIMBS]) {
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) { out[i] = (u32x4)MODULUS[i]; }
}

// As bits_at, for both parts, and with rubbish above the limb.
INLINE u32x4 limb_at(const u64x2 words[FP_WORDS], int at) {
  if (at < 0) {
    return (u32x4)(words[0] << -at);
  }
  int index = at / 64;
  int shift = at % 64;
  u64x2 bits = words[index] >> shift;
  if (shift + LIMB_BITS > 64 && index + 1 < FP_WORDS) {
    bits |= words[index + 1] << (64 - shift);
  }
  return (u32x4)bits;
}

INLINE void cut(limbs *out, const fp *re, const fp *im, int shift) {
  u64x2 words[FP_WORDS];
  UNROLLED for (int i = 0; i < FP_WORDS; i++) { words[i] = (u64x2){re->word[i], im->word[i]}; }
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    u32x4 low = limb_at(words, (i * LIMB_BITS) - shift);
    u32x4 high = limb_at(words, ((i + HALF_LIMBS) * LIMB_BITS) - shift);
    out->at[i] = PICK(low, high, 0, 2, 4, 6) & LIMB_MASK;
  }
}

__attribute__((noinline)) void limbs_from(limbs *out, const fp *re, const fp *im) { cut(out, re, im, 0); }

// Times 2^8, which turns a division by 2^392 into mcl's by 2^384.
static __attribute__((noinline)) void limbs_from_shifted(limbs *out, const fp2 *a) {
  cut(out, &a->re, &a->im, SPARE_BITS);
}

static __attribute__((noinline)) void join(fp *out, const int32_t *part) {
  fp result = {{0}};
  int64_t sum = 0;
  UNROLLED for (int i = 0; i < LIMBS; i += 2) {
    UNROLLED for (int j = i; j < i + 2; j++) {
      sum += part[(4 * (j % HALF_LIMBS)) + (2 * (j / HALF_LIMBS))] * (1LL << ((j - i) * LIMB_BITS));
    }
    put_bits(&result, i * LIMB_BITS, 2 * LIMB_BITS, low_bits((uint64_t)sum, 2 * LIMB_BITS));
    sum >>= 2 * LIMB_BITS;
  }
  *out = result;
  fp_lift(out);
}

void limbs_to(fp2 *out, const limbs *a) {
  join(&out->re, (const int32_t *)a);
  join(&out->im, (const int32_t *)a + 1);
}

INLINE u64x2 column_of_halves(const limbs *a, const limbs *b, int column, bool high) {
  u64x2 sum = {0, 0};
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    int j = column - i;
    if (j >= 0 && j < HALF_LIMBS) {
      sum += high ? high_products(a->at[i], b->at[j]) : low_products(a->at[i], b->at[j]);
    }
  }
  return sum;
}

// base + a*b, part by part. With a = a0 + a1*B and b likewise, Karatsuba's a*b is
// a0*b0 + (a0*b0 + a1*b1 + (a0 - a1)*(b1 - b0))*B + a1*b1*B^2.
static __attribute__((noinline)) void accumulate(wide *out, const wide *base, const limbs *a,
                                                 const limbs *b) {
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    u64x2 shared = column_of_halves(a, b, i + HALF_LIMBS, false) + column_of_halves(a, b, i, true);
    u64x2 first = column_of_halves(a, b, i, false);
    out->at[i] = base->at[i] + first;
    out->at[i + HALF_LIMBS] = base->at[i + HALF_LIMBS] + first + shared;
    u64x2 last = column_of_halves(a, b, i + HALF_LIMBS, true);
    out->at[i + LIMBS] = base->at[i + LIMBS] + shared + last;
    out->at[i + LIMBS + HALF_LIMBS] = base->at[i + LIMBS + HALF_LIMBS] + last;
  }
  limbs x;
  limbs y;
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    x.at[i] = a->at[i] - PICK(a->at[i], a->at[i], 2, 3, 0, 1);
    y.at[i] = PICK(b->at[i], b->at[i], 2, 3, 0, 1) - b->at[i];
  }
  UNROLLED for (int i = 0; i < LIMBS - 1; i++) {
    out->at[i + HALF_LIMBS] += column_of_halves(&x, &y, i, false);
  }
}

void wide_by_parts(wide *out, const limbs *a, const limbs *b) { accumulate(out, &NOTHING, a, b); }

INLINE u32x4 imaginary_as_real(u32x4 a) { return (u32x4)((u64x2)a >> 32); }

// (a.re, a.re) * (b.re, b.im) + (a.im, a.im) * (-b.im, b.re)
void wide_multiply(wide *out, const limbs *a, const limbs *b) {
  limbs re;
  limbs im;
  limbs turned;
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    re.at[i] = PICK(a->at[i], a->at[i], 0, 0, 2, 2);
    im.at[i] = PICK(a->at[i], a->at[i], 1, 1, 3, 3);
    turned.at[i] = (u32x4)((u64x2)b->at[i] << 32) - imaginary_as_real(b->at[i]);
  }
  accumulate(out, &NOTHING, &re, b);
  accumulate(out, out, &im, &turned);
}

// (re + im, 2*re) * (re - im, im), where `a` and `scaled` differ at most by a factor.
static void square(wide *out, const limbs *a, const limbs *scaled) {
  limbs left;
  limbs right;
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    left.at[i] = PICK(a->at[i], a->at[i], 0, 0, 2, 2) + PICK(a->at[i], a->at[i], 1, 0, 3, 2);
    right.at[i] = scaled->at[i] - imaginary_as_real(scaled->at[i]);
  }
  accumulate(out, &NOTHING, &left, &right);
}

void wide_square(wide *out, const limbs *a) { square(out, a, a); }

// What is added to the upper columns passes through the reduction as it is. Left so, it would double with
// each squaring, so the nearest multiple of p is taken off, as judged by the top limb: 2^24 / p's is about
// 157.
void wide_triple_and_add(wide *sum, int32_t factor, const limbs *a) {
  u32x4 p[HALF_LIMBS];
  load_modulus(p);
  u32x4 times = (u32x4){0} + (uint32_t)factor;
  u32x4 top = PICK(a->at[HALF_LIMBS - 1], a->at[HALF_LIMBS - 1], 2, 3, 2, 3);
  u32x4 excess = shift_signed((top * (uint32_t)(157 * factor)) + (1 << 23), 24);
  UNROLLED for (int i = 0; i < COLUMNS; i++) {
    u64x2 column = sum->at[i] + (sum->at[i] << 1);
    if (i >= LIMBS) {
      column += times_limb(times, a->at, i - LIMBS) - times_limb(excess, p, i - LIMBS);
    }
    sum->at[i] = column;
  }
}

// Montgomery's reduction: adds the multiple m of p that clears the low 14 columns, and drops them.
void wide_reduce(limbs *out, const wide *a) {
  // x86 cannot shift these lanes with their signs. So each column gets 2^63 to make it positive, less the
  // 2^35 that this has left in the carry. An upper one also gets a unit, which rounds its carry to nearest.
  const uint64_t carry_bias = 1ULL << (63 - LIMB_BITS);
  const uint64_t bias = (1ULL << 63) - carry_bias;
  u32x4 p[HALF_LIMBS];
  load_modulus(p);
  u32x4 m[LIMBS];
  u32x4 result[LIMBS];
  u64x2 carry = {carry_bias, carry_bias};
  UNROLLED for (int column = 0; column < COLUMNS; column++) {
    u64x2 sum = a->at[column] + (column < LIMBS ? bias : bias + UNIT);
    UNROLLED for (int i = 0; i < LIMBS; i++) {
      if (i < column && column - i < LIMBS) {
        sum += times_limb(m[i], p, column - i);
      }
    }
    sum += carry;
    if (column < LIMBS) {
      u32x4 low = PICK((u32x4)sum, (u32x4)sum, 0, 2, 0, 2);
      m[column] = shift_signed(low * ((uint32_t)MINUS_INVERSE_OF_P << (32 - LIMB_BITS)), 32 - LIMB_BITS);
      sum += times_limb(m[column], p, 0);
    } else {
      result[column - LIMBS] = (u32x4)sum;
    }
    carry = sum >> LIMB_BITS;
  }
  UNROLLED for (int i = 0; i < HALF_LIMBS; i++) {
    out->at[i] = (PICK(result[i], result[i + HALF_LIMBS], 0, 2, 4, 6) & LIMB_MASK) - UNIT;
  }
}

static void finish(fp2 *out, const wide *product) {
  limbs reduced;
  wide_reduce(&reduced, product);
  limbs_to(out, &reduced);
}

void fp2_multiply(fp2 *out, const fp2 *a, const fp2 *b) {
  limbs x;
  limbs y;
  wide product;
  limbs_from(&x, &a->re, &a->im);
  limbs_from_shifted(&y, b);
  wide_multiply(&product, &x, &y);
  finish(out, &product);
}

void fp2_square(fp2 *out, const fp2 *a) {
  limbs x;
  limbs shifted;
  wide product;
  limbs_from(&x, &a->re, &a->im);
  limbs_from_shifted(&shifted, a);
  square(&product, &x, &shifted);
  finish(out, &product);
}
