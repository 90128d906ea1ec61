// The only allocator. Every block is wiped when it is freed, so no caller has to judge what is secret.
#ifndef ITLS_COMMON_MEMORY_H
#define ITLS_COMMON_MEMORY_H

#include "itls/itls.h"

// Zeroed, or NULL.
void *memory_alloc(size_t size);
void memory_free(void *block, size_t size);
void wipe(void *bytes, size_t size);

// Wipes the stack below the caller. mcl and AWS-LC leave secrets in their frames, so each entry point that
// works with a key ends with this, and the functions under it need not wipe their own locals.
void wipe_stack(void);
// For the function that such an entry point calls: inlined, its locals would lie above the wiped part.
#define NOINLINE __attribute__((noinline))

#ifdef ITLS_TEST_SEAM
// Defined by the tests: whether to pretend that memory has run out.
bool seam_allocation_fails(void);
#endif

#endif
