// Memory from the context's allocator. A block is wiped when it is freed, so no caller has to judge what is
// secret.
#ifndef ITLS_COMMON_MEMORY_H
#define ITLS_COMMON_MEMORY_H

#include "itls/context.h"

typedef struct {
  void *(*allocate)(void *user, size_t size);
  void (*release)(void *user, void *block, size_t size);
  void *user;
  size_t live_blocks;
} allocator;

// Zeroed, or NULL.
void *memory_alloc(allocator *heap, size_t size);
void memory_free(allocator *heap, void *block, size_t size);
// These two neither zero nor wipe. They are for large blocks whose owner knows which part was used.
void *memory_alloc_raw(allocator *heap, size_t size);
void memory_free_raw(allocator *heap, void *block, size_t size);

// Wipes the stack below the caller. mcl and AWS-LC leave secrets in their frames, so each entry point that
// works with a key ends with this, and the functions under it need not wipe their own locals.
void wipe_stack(void);
// For the function that such an entry point calls: inlined, its locals would lie above the wiped part.
#define NOINLINE __attribute__((noinline))

#endif
