#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

// More than the deepest call uses; a test searches the module's memory for what is left.
enum { STACK_WIPE_SIZE = 128 * 1024 };

static size_t live_blocks;

void *memory_alloc(size_t size) {
#ifdef ITLS_TEST_SEAM
  if (seam_allocation_fails()) {
    return NULL;
  }
#endif
  void *block = calloc(1, size);
  live_blocks += block != NULL;
  return block;
}

void memory_free(void *block, size_t size) {
  if (block != NULL) {
    wipe(block, size);
    free(block);
    live_blocks--;
  }
}

// Not OPENSSL_cleanse, which is a bare memset when AWS-LC is built without assembly.
void wipe(void *bytes, size_t size) {
  static void *(*const volatile opaque_memset)(void *, int, size_t) = memset;
  opaque_memset(bytes, 0, size);
}

NOINLINE void wipe_stack(void) {
  uint8_t frames[STACK_WIPE_SIZE];
  wipe(frames, sizeof frames);
}

void *itls_reserve(size_t size) { return calloc(1, size); }

size_t itls_live_blocks(void) { return live_blocks; }
