// The library's set-up, and its contexts.
#include "common/library.h"

#include <stdlib.h>

#include "common/fault.h"
#include "crypto/aead.h"
#include "crypto/cache.h"

// Written by the first itls_init alone.
static bool is_set_up;

itls_fault itls_init(void) {
  if (!is_set_up) {
    REQUIRE(curve_set_up(), INTERNAL);
    hash_set_up();
    aead_set_up();
    is_set_up = true;
  }
  return ITLS_OK;
}

static void *default_allocate(void *user, size_t size) {
  (void)user;
  return malloc(size);
}

static void default_release(void *user, void *block, size_t size) {
  (void)user;
  (void)size;
  free(block);
}

itls_fault itls_context_new(itls_context **out, const itls_context_config *config) {
  REQUIRE(is_set_up && config->random != NULL && (config->allocate == NULL) == (config->release == NULL),
          MISUSE);
  allocator heap = {.allocate = default_allocate, .release = default_release};
  if (config->allocate != NULL) {
    heap = (allocator){.allocate = config->allocate, .release = config->release, .user = config->user};
  }
  itls_context *context = memory_alloc(&heap, sizeof *context);
  REQUIRE(context != NULL, OUT_OF_MEMORY);
  *context = (itls_context){.config = *config, .heap = heap, .cache = curve_cache_new(&heap, config)};
  if (context->cache == NULL) {
    itls_context_free(context);
    return ITLS_FAULT_OUT_OF_MEMORY;
  }
  context->heap.live_blocks = 0;
  *out = context;
  return ITLS_OK;
}

void itls_context_free(itls_context *context) {
  if (context != NULL) {
    allocator heap = context->heap;
    curve_cache_free(&heap, context->cache);
    memory_free(&heap, context, sizeof *context);
  }
}

itls_context_stats itls_context_get_stats(const itls_context *context) {
  return (itls_context_stats){context->heap.live_blocks, context->cache->operations};
}

itls_fault itls_random(itls_context *context, uint8_t *out, size_t size) {
  REQUIRE(context->config.random(context->config.user, out, size), NO_RANDOMNESS);
  return ITLS_OK;
}

void *itls_allocate(itls_context *context, size_t size) { return memory_alloc(&context->heap, size); }

void itls_release(itls_context *context, void *block, size_t size) {
  memory_free(&context->heap, block, size);
}
