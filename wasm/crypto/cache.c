#include "crypto/cache.h"

// Sets `count` only if it has the entries.
static void *allocate_entries(allocator *heap, size_t wanted, size_t entry_size, size_t *count) {
  void *entries =
      wanted == 0 || wanted > SIZE_MAX / entry_size ? NULL : memory_alloc_raw(heap, wanted * entry_size);
  *count = entries == NULL ? 0 : wanted;
  return entries;
}

curve_cache *curve_cache_new(allocator *heap, const itls_context_config *config) {
  curve_cache *cache = memory_alloc(heap, sizeof *cache);
  if (cache == NULL) {
    return NULL;
  }
  cache->names = allocate_entries(heap, config->cached_names, sizeof *cache->names, &cache->name_count);
  cache->lines = allocate_entries(heap, config->cached_lines, sizeof *cache->lines, &cache->lines_count);
  cache->tables = allocate_entries(heap, config->cached_tables, sizeof *cache->tables, &cache->table_count);
  cache->bases = allocate_entries(heap, config->cached_bases, sizeof *cache->bases, &cache->base_count);
  for (size_t i = 0; i < cache->base_count; i++) {
    memset(&cache->bases[i], 0, offsetof(cached_base, value));
  }
  for (size_t i = 0; i < cache->name_count; i++) {
    memset(cache->names[i].input, 0, sizeof cache->names[i].input);
  }
  for (size_t i = 0; i < cache->lines_count; i++) {
    memset(&cache->lines[i], 0, offsetof(cached_lines, lines));
  }
  for (size_t i = 0; i < cache->table_count; i++) {
    memset(&cache->tables[i], 0, offsetof(cached_table, multiples));
  }
  if (cache->name_count != config->cached_names || cache->lines_count != config->cached_lines ||
      cache->table_count != config->cached_tables || cache->base_count != config->cached_bases) {
    curve_cache_free(heap, cache);
    return NULL;
  }
  return cache;
}

// Only lines can be secret.
void curve_cache_free(allocator *heap, curve_cache *cache) {
  if (cache != NULL) {
    memory_free_raw(heap, cache->names, cache->name_count * sizeof *cache->names);
    memory_free(heap, cache->lines, cache->lines_count * sizeof *cache->lines);
    memory_free_raw(heap, cache->tables, cache->table_count * sizeof *cache->tables);
    memory_free_raw(heap, cache->bases, cache->base_count * sizeof *cache->bases);
    memory_free(heap, cache, sizeof *cache);
  }
}

void count_curve_operation(curve_cache *cache) {
  if (cache != NULL) {
    cache->operations++;
  }
}
