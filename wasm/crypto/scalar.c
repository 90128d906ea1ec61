// A scalar x is held as mcl would hold it, x * 2^256 mod q, but mcl's routines for it branch.
#include "crypto/scalar.h"

#include "crypto/secret.h"

enum { WORDS = 8 };

typedef struct {
  uint32_t word[WORDS];
} number;

static const number Q = {
    {0x1, 0xffffffff, 0xfffe5bfe, 0x53bda402, 0x9a1d805, 0x3339d808, 0x299d7d48, 0x73eda753}};
static const number TWO_TO_512 = {
    {0xf3f29c6d, 0xc999e990, 0x87925c23, 0x2b6cedcb, 0x7254398f, 0x5d31496, 0x9f59ff11, 0x748d9d9}};
static const number TWO_TO_768 = {
    {0x439b73af, 0xc62c1807, 0x8cf06990, 0x1b3e0d18, 0xc7b5f418, 0x73d13c71, 0xc8db33e9, 0x6e2a5bb9}};

// Subtracts `b` unless that would leave less than zero, and returns 1 if it did.
static uint32_t take_off(number *a, const number *b) {
  number less;
  uint64_t borrow = 0;
  for (int i = 0; i < WORDS; i++) {
    uint64_t difference = (uint64_t)a->word[i] - b->word[i] - borrow;
    less.word[i] = (uint32_t)difference;
    borrow = difference >> 63;
  }
  uint32_t keep = (uint32_t)mask_of(borrow);
  for (int i = 0; i < WORDS; i++) {
    a->word[i] = less.word[i] ^ ((less.word[i] ^ a->word[i]) & keep);
  }
  return 1 - (uint32_t)borrow;
}

// Adds a*factor to `sum`, and returns what does not fit.
static uint32_t add_multiple(number *sum, const number *a, uint32_t factor) {
  uint64_t carry = 0;
  for (int i = 0; i < WORDS; i++) {
    carry += sum->word[i] + ((uint64_t)a->word[i] * factor);
    sum->word[i] = (uint32_t)carry;
    carry >>= 32;
  }
  return (uint32_t)carry;
}

// Montgomery's any*reduced / 2^256 mod q. As q is 1 mod 2^32, the multiple that clears a word is its
// negative.
static number multiply(const number *any, const number *reduced) {
  number sum = {{0}};
  for (int i = 0; i < WORDS; i++) {
    uint32_t top = add_multiple(&sum, reduced, any->word[i]);
    top += add_multiple(&sum, &Q, 0 - sum.word[0]);
    memmove(sum.word, sum.word + 1, sizeof sum - sizeof top);
    sum.word[WORDS - 1] = top;
  }
  take_off(&sum, &Q);
  return sum;
}

// The 32 bytes that end `skip` bytes before the end.
static number read_number(span bytes, size_t skip) {
  number out = {{0}};
  for (size_t i = 0; i < SCALAR_SIZE && skip + i < bytes.size; i++) {
    out.word[i / 4] |= (uint32_t)bytes.data[bytes.size - 1 - skip - i] << (8 * (i % 4));
  }
  return out;
}

static number plain(const scalar *value) {
  number held;
  memcpy(&held, value, sizeof held);
  return multiply(&(number){{1}}, &held);
}

bool scalar_reduce(scalar *out, span bytes) {
  number low = read_number(bytes, 0);
  number high = read_number(bytes, SCALAR_SIZE);
  low = multiply(&low, &TWO_TO_512);
  high = multiply(&high, &TWO_TO_768);
  add_multiple(&low, &high, 1);
  take_off(&low, &Q);
  memcpy(out, &low, sizeof low);
  uint32_t any = 0;
  for (int i = 0; i < WORDS; i++) {
    any |= low.word[i];
  }
  return bytes.size <= 2 * sizeof low && any != 0;
}

bool scalar_decode(scalar *out, span bytes) {
  number value = read_number(bytes, 0);
  return bytes.size == SCALAR_SIZE && !take_off(&value, &Q) && scalar_reduce(out, bytes);
}

void scalar_encode(uint8_t out[SCALAR_SIZE], const scalar *value) {
  number words = plain(value);
  for (size_t i = 0; i < WORDS; i++) {
    store_uint(out + (4 * i), words.word[WORDS - 1 - i], 4);
  }
}

// Long division, a bit at a time, which leaves the remainder in `rest`. The quotient has `bits` bits, and the
// divisor comes multiplied by 2^bits.
static number divide(number *rest, number divisor, int bits) {
  number quotient = {{0}};
  for (int bit = bits - 1; bit >= 0; bit--) {
    for (int i = 0; i < WORDS; i++) {
      divisor.word[i] = divisor.word[i] >> 1 | (i + 1 < WORDS ? divisor.word[i + 1] << 31 : 0);
    }
    quotient.word[bit / 32] |= take_off(rest, &divisor) << (bit % 32);
  }
  return quotient;
}

// q is below z^4, so the quotient fits as well as the remainder.
split_scalar scalar_split(const scalar *value) {
  number rest = plain(value);
  number quotient = divide(&rest, (number){{0, 0, 0, 0, 0x0, 0x1, 0x1a402, 0xac45a401}}, 128);
  split_scalar out;
  memcpy(out.half[0], rest.word, sizeof out.half[0]);
  memcpy(out.half[1], quotient.word, sizeof out.half[1]);
  return out;
}

quartered_scalar scalar_quarter(const scalar *value) {
  split_scalar halves = scalar_split(value);
  quartered_scalar out;
  for (size_t i = 0; i < 2; i++) {
    number rest = {{0}};
    memcpy(rest.word, halves.half[i], sizeof halves.half[i]);
    number quotient = divide(&rest, (number){{0, 0, 0x10000, 0xd2010000}}, 64);
    out.part[2 * i] = (uint64_t)rest.word[1] << 32 | rest.word[0];
    out.part[(2 * i) + 1] = (uint64_t)quotient.word[1] << 32 | quotient.word[0];
  }
  return out;
}
