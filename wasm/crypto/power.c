// Raising a pairing value to a secret, with the same operations on the same addresses whatever the secret is.
//
// In GT the power p is the power z, and is nearly free. So the scalar is written in four parts of 64 bits,
// which share their squarings. The recoding is Faz-Hernandez, Longa and Sanchez's: in each column, the first
// part's digit is 1 or -1, and every other is that or 0. A column is then one entry of a table, or its
// inverse.
#include "crypto/cache.h"
#include "crypto/field/fp12.h"
#include "crypto/secret.h"

enum { COLUMNS_OF_SCALAR = 65, ENTRIES = 8, INVERTED = ENTRIES };

// Each column's entry, plus INVERTED. The first part is taken to be odd.
static void recode(uint8_t out[COLUMNS_OF_SCALAR], quartered_scalar parts) {
  for (int column = 0; column < COLUMNS_OF_SCALAR; column++) {
    parts.part[0] >>= 1;
    uint64_t is_negative = column + 1 < COLUMNS_OF_SCALAR ? ~parts.part[0] & 1 : 0;
    out[column] = (uint8_t)(is_negative * INVERTED);
    for (int i = 1; i < SCALAR_QUARTERS; i++) {
      uint64_t bit = parts.part[i] & 1;
      out[column] |= (uint8_t)(bit << (i - 1));
      parts.part[i] = (parts.part[i] >> 1) + (bit & is_negative);
    }
  }
}

// Entry u is the base, times base^(|z|^i) for each bit i - 1 of u.
static void fill(fp12 table[ENTRIES], gt power) {
  fp12_from(&table[0], (const fp2 *)&power);
  for (int i = 1, filled = 1; i < SCALAR_QUARTERS; i++, filled *= 2) {
    fp12 factor;
    mcl_frobenius(&power);
    fp12_from(&factor, (const fp2 *)&power);
    if (i % 2 == 1) {
      fp12_conjugate(&factor, &factor); // z is negative
    }
    for (int entry = 0; entry < filled; entry++) {
      fp12_multiply(&table[filled + entry], &table[entry], &factor);
    }
  }
}

static void fetch(fp12 *out, const fp12 table[ENTRIES], uint32_t column) {
  *out = table[0];
  for (uint32_t i = 1; i < ENTRIES; i++) {
    copy_if(out, &table[i], sizeof *out, (((column % ENTRIES) ^ i) - 1) >> 31);
  }
  fp12 inverse;
  fp12_conjugate(&inverse, out);
  copy_if(out, &inverse, sizeof *out, column / INVERTED);
}

NOINLINE gt gt_power(const gt *base, const scalar *by) {
  quartered_scalar parts = scalar_quarter(by);
  uint8_t columns[COLUMNS_OF_SCALAR];
  recode(columns, parts);
  fp12 table[ENTRIES];
  fill(table, *base);

  fp12 product;
  fp12 term;
  fetch(&product, table, columns[COLUMNS_OF_SCALAR - 1]);
  for (int column = COLUMNS_OF_SCALAR - 2; column >= 0; column--) {
    fp12_square_cyclotomic(&product);
    fetch(&term, table, columns[column]);
    fp12_multiply(&product, &product, &term);
  }
  // An even first part was taken as one more.
  fp12_conjugate(&term, &table[0]);
  fp12_multiply(&term, &term, &product);
  copy_if(&product, &term, sizeof product, (uint32_t)(~parts.part[0] & 1));
  gt out;
  fp12_to((fp2 *)&out, &product);
  return out;
}

// The pair's own entry, or else the one that has gone unused for longest, which it then fills.
static const gt *base_for(curve_cache *cache, const g1 *p, const g2 *q) {
  digest points = HASH_PARTS(BYTES_OF(p), BYTES_OF(q));
  cached_base *chosen = cache->bases;
  for (cached_base *kept = cache->bases; kept < cache->bases + cache->base_count; kept++) {
    if (span_equal(SPAN_OF(kept->points), digest_span(&points))) {
      kept->used_at = ++cache->base_clock;
      return &kept->value;
    }
    chosen = kept->used_at < chosen->used_at ? kept : chosen;
  }
  span_copy(chosen->points, digest_span(&points));
  chosen->used_at = ++cache->base_clock;
  chosen->value = pairing_of(cache, &(pairing_factor){p, q, LINES_NOT_KEPT}, NULL);
  return &chosen->value;
}

gt pairing_power(curve_cache *cache, const g1 *p, const g2 *q, const scalar *by) {
  if (cache != NULL && cache->base_count > 0) {
    count_curve_operation(cache);
    return gt_power(base_for(cache, p, q), by);
  }
  g1 multiple = g1_multiply_fixed(cache, p, by);
  return pairing_of(cache, &(pairing_factor){&multiple, q, LINES_PUBLIC}, NULL);
}
