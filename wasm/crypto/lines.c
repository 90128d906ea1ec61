#include "crypto/lines.h"

#include "crypto/cache.h"

static bool may_keep(const curve_cache *cache, lines_lease lease) {
  return cache != NULL && cache->lines_count > 0 && lease != LINES_NOT_KEPT;
}

static cached_lines *find(curve_cache *cache, lines_lease lease, const g2 *point) {
  for (cached_lines *kept = cache->lines; kept < cache->lines + cache->lines_count; kept++) {
    if (kept->lease == lease && (point == NULL || span_equal(BYTES_OF(&kept->point), BYTES_OF(point)))) {
      kept->used_at = ++cache->lines_clock;
      return kept;
    }
  }
  return NULL;
}

static void empty(cached_lines *kept) {
  if (kept->filled && kept->lease != LINES_PUBLIC) {
    itls_wipe(kept->lines, sizeof kept->lines);
  }
  kept->lease = LINES_NOT_KEPT;
  kept->filled = false;
  kept->used_at = 0;
}

static cached_lines *take_oldest(curve_cache *cache, lines_lease lease) {
  cached_lines *oldest = cache->lines;
  for (cached_lines *kept = cache->lines; kept < cache->lines + cache->lines_count; kept++) {
    oldest = kept->used_at < oldest->used_at ? kept : oldest;
  }
  empty(oldest);
  oldest->lease = lease;
  oldest->used_at = ++cache->lines_clock;
  return oldest;
}

void lines_renew(curve_cache *cache, lines_lease lease) {
  if (may_keep(cache, lease) && find(cache, lease, NULL) == NULL) {
    take_oldest(cache, lease);
  }
}

void lines_release(curve_cache *cache, lines_lease lease) {
  cached_lines *kept = may_keep(cache, lease) ? find(cache, lease, NULL) : NULL;
  if (kept != NULL) {
    empty(kept);
  }
}

void lines_release_all(curve_cache *cache) {
  for (size_t i = 0; i < cache->lines_count; i++) {
    if (cache->lines[i].lease != LINES_PUBLIC) {
      empty(&cache->lines[i]);
    }
  }
}

const mcl_line *lines_of(curve_cache *cache, const g2 *q, lines_lease lease) {
  if (!may_keep(cache, lease)) {
    return NULL;
  }
  cached_lines *kept = find(cache, lease, lease == LINES_PUBLIC ? q : NULL);
  // A cache's only entry is not given to a public point, because the other factor of a product may be using
  // it.
  if (kept == NULL && lease == LINES_PUBLIC && cache->lines_count > 1) {
    kept = take_oldest(cache, lease);
    kept->point = *q;
  }
  if (kept == NULL) {
    return NULL;
  }
  if (!kept->filled) {
    mcl_lines(kept->lines, q);
    kept->filled = true;
  }
  return kept->lines;
}
