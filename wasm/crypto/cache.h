// What a context remembers of its work on the curve. The caches only save time, and each may have no entries.
// curve.c uses the names, lines.c the lines, multiply.c the tables and power.c the bases.
#ifndef ITLS_CRYPTO_CACHE_H
#define ITLS_CRYPTO_CACHE_H

#include "crypto/curve.h"
#include "crypto/hash.h"

typedef struct {
  uint8_t input[HASH_SHA256];
  union {
    g1 in_g1;
    g2 in_g2;
  };
} cached_name;

typedef struct {
  uint64_t used_at;
  uint8_t points[HASH_SHA256];
  gt value;
} cached_base;

// In the two large entries, the array is uninitialised until it is filled, so an unused entry is never
// touched.

typedef struct {
  uint64_t used_at;
  lines_lease lease;
  g2 point; // if it is public
  bool filled;
  mcl_line lines[MCL_LINES];
} cached_lines;

enum { TABLE_ROWS = 26, TABLE_COLUMNS = 16 };

typedef struct {
  uint64_t used_at;
  uint64_t uses;
  g1 base;
  g1 multiples[TABLE_ROWS][TABLE_COLUMNS];
} cached_table;

struct curve_cache {
  cached_name *names;
  size_t name_count;
  cached_lines *lines;
  size_t lines_count;
  cached_table *tables;
  size_t table_count;
  cached_base *bases;
  size_t base_count;
  uint64_t lines_clock; // counts uses, for `used_at`
  uint64_t table_clock;
  uint64_t base_clock;
  uint32_t operations;
};

// NULL when out of memory.
curve_cache *curve_cache_new(allocator *heap, const itls_context_config *config);
void curve_cache_free(allocator *heap, curve_cache *cache);

#endif
