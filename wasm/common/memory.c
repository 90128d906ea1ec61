#include "common/memory.h"

void *memory_alloc_raw(allocator *heap, size_t size) {
  void *block = heap->allocate(heap->user, size);
  heap->live_blocks += block != NULL;
  return block;
}

void memory_free_raw(allocator *heap, void *block, size_t size) {
  if (block != NULL) {
    heap->release(heap->user, block, size);
    heap->live_blocks--;
  }
}

void *memory_alloc(allocator *heap, size_t size) {
  void *block = memory_alloc_raw(heap, size);
  return block == NULL ? NULL : memset(block, 0, size);
}

void memory_free(allocator *heap, void *block, size_t size) {
  if (block != NULL) {
    itls_wipe(block, size);
    memory_free_raw(heap, block, size);
  }
}

// Not OPENSSL_cleanse, which is a bare memset when AWS-LC is built without assembly.
void itls_wipe(void *bytes, size_t size) {
  void *(*volatile opaque_memset)(void *, int, size_t) = memset;
  opaque_memset(bytes, 0, size);
}

NOINLINE void wipe_stack(void) {
  uint8_t frames[ITLS_STACK_WIPE_SIZE];
  itls_wipe(frames, sizeof frames);
}
