// Inversion in a fixed number of steps, from Bernstein and Yang, "Fast constant-time gcd computation and
// modular inversion". Start with f = p and g = a. A step halves g, having first added or subtracted f if g is
// odd, and sometimes swaps the two. In the end g is 0 and f is 1 or -1. The same steps, done mod p to d = 0
// and e = 1, keep f = d*a and g = e*a, so they leave the inverse in d, but for its sign.
#include "crypto/field/digits.h"
#include "crypto/secret.h"

// Their theorem 11.2 asks for (49*381 + 57) / 17 = 1101 steps. 30 at a time need only the lowest digits.
enum { DIGITS = 13, DIGIT_BITS = 30, BATCHES = 37 };

// Only the top digit has a sign.
typedef struct {
  int64_t digit[DIGITS];
} integer;

// What a batch does to a pair: (f, g) becomes (u*f + v*g, q*f + r*g) / 2^30.
typedef struct {
  int64_t u, v, q, r;
} transition;

INLINE int64_t negated_if(int64_t value, int64_t mask) { return (value ^ mask) - mask; }

static transition run_batch(int64_t *delta, int64_t f, int64_t g) {
  transition t = {1, 0, 0, 1};
  int64_t lead = *delta;
  for (int step = 0; step < DIGIT_BITS; step++) {
    int64_t odd = (int64_t)mask_of((uint64_t)g & 1);
    int64_t ahead = (int64_t)mask_of((uint64_t)-lead >> 63);
    int64_t swap = odd & ahead;
    g += negated_if(f, ahead) & odd;
    t.q += negated_if(t.u, ahead) & odd;
    t.r += negated_if(t.v, ahead) & odd;
    f += g & swap;
    t.u = 2 * (t.u + (t.q & swap));
    t.v = 2 * (t.v + (t.r & swap));
    lead = 1 + negated_if(lead, swap);
    g >>= 1;
  }
  *delta = lead;
  return t;
}

// (j*a + k*b + m*p) / 2^30, where m makes the division exact. For f and g it is exact already, and m is 0.
static void combine(integer *out, int64_t j, const integer *a, int64_t k, const integer *b,
                    const integer *p) {
  int64_t sum = (j * a->digit[0]) + (k * b->digit[0]);
  int64_t m = (int64_t)low_bits((uint64_t)sum * MINUS_INVERSE_OF_P, DIGIT_BITS);
  sum = (sum + (m * p->digit[0])) >> DIGIT_BITS;
  for (int i = 1; i < DIGITS; i++) {
    sum += (j * a->digit[i]) + (k * b->digit[i]) + (m * p->digit[i]);
    out->digit[i - 1] = (int64_t)low_bits((uint64_t)sum, DIGIT_BITS);
    sum >>= DIGIT_BITS;
  }
  out->digit[DIGITS - 1] = sum;
}

static void apply(const transition *t, integer *f, integer *g, const integer *p) {
  integer old = *f;
  combine(f, t->u, &old, t->v, g, p);
  combine(g, t->q, &old, t->r, g, p);
}

void fp_invert(fp *out, const fp *a) {
  // 2^(3*384 + 30) mod p, which restores mcl's factor of 2^384 and undoes the last division below.
  static const fp CORRECTION = {{0xf08431347dfe7945, 0x54416ed5c168ebd5, 0xa9d91f6725941086,
                                 0x4ec74628892a3c7f, 0xc08a7ac6c2fb8dea, 0xc789b59ece60256}};
  integer p;
  integer g;
  for (int i = 0; i < DIGITS; i++) {
    p.digit[i] = (int64_t)bits_at(&FP_MODULUS, i * DIGIT_BITS, DIGIT_BITS);
    g.digit[i] = (int64_t)bits_at(a, i * DIGIT_BITS, DIGIT_BITS);
  }
  integer f = p;
  integer d = {{0}};
  integer e = {{1}};
  int64_t delta = 1;
  for (int batch = 0; batch < BATCHES; batch++) {
    transition t = run_batch(&delta, f.digit[0], g.digit[0]);
    apply(&t, &f, &g, &p);
    apply(&t, &d, &e, &p);
  }
  // A batch can add p to the size of d. Adding 64p makes it positive, and one more division brings it below
  // 2p, which is small enough to multiply.
  combine(&d, (f.digit[DIGITS - 1] >> 63) | 1, &d, 64, &p, &p);
  fp inverse = {{0}};
  for (int i = 0; i < DIGITS; i++) {
    put_bits(&inverse, i * DIGIT_BITS, DIGIT_BITS, (uint64_t)d.digit[i]);
  }
  fp_multiply(out, &inverse, &CORRECTION);
}
