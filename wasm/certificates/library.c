#include "certificates/library.h"

#include <openssl/err.h>
#include <openssl/mem.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "certificates/random.h"

// Goes before each block, since AWS-LC frees without giving the size.
typedef union {
  size_t size;
  max_align_t alignment;
} block_header;

enum { DEEP_STACK_SIZE = 128 * 1024 };

static bool allocation_failed;
static size_t live_blocks;

size_t itls_cert_live_blocks(void) { return live_blocks; }

NOINLINE void wipe_deep_stack(void) {
  uint8_t frames[DEEP_STACK_SIZE];
  itls_wipe(frames, sizeof frames);
}

void *itls_cert_alloc(size_t size) {
#ifdef ITLS_TEST_SEAM
  if (seam_allocation_fails()) {
    return NULL;
  }
#endif
  block_header *header = size <= SIZE_MAX - sizeof *header ? calloc(1, sizeof *header + size) : NULL;
  if (header == NULL) {
    return NULL;
  }
  header->size = size;
  live_blocks++;
  return header + 1;
}

void itls_cert_free(void *block) {
  if (block != NULL) {
    block_header *header = (block_header *)block - 1;
    itls_wipe(header, sizeof *header + header->size);
    free(header);
    live_blocks--;
  }
}

static void *library_alloc(size_t size, const char *file, int line) {
  (void)file;
  (void)line;
  void *block = itls_cert_alloc(size);
  allocation_failed |= block == NULL;
  return block;
}

static void *library_realloc(void *old, size_t size, const char *file, int line) {
  void *block = library_alloc(size, file, line);
  if (block != NULL && old != NULL) {
    size_t old_size = ((block_header *)old - 1)->size;
    memcpy(block, old, old_size < size ? old_size : size);
    itls_cert_free(old);
  }
  return block;
}

static void library_free(void *block, const char *file, int line) {
  (void)file;
  (void)line;
  itls_cert_free(block);
}

void itls_cert_init(const uint8_t seed[ITLS_CERT_SEED_SIZE]) {
  if (!CRYPTO_set_mem_functions(library_alloc, library_realloc, library_free)) {
    __builtin_trap();
  }
  random_seed(seed);
}

itls_cert_result settle(itls_cert_result result) {
  ERR_clear_error();
  bool failed = allocation_failed;
  allocation_failed = false;
  return failed ? ITLS_CERT_OUT_OF_MEMORY : result;
}

bool bytes_allocate(itls_cert_bytes *out, size_t size) {
  out->data = OPENSSL_malloc(size);
  out->size = out->data == NULL ? 0 : size;
  return out->data != NULL;
}

// The verifier asks the system for the time only when it was given none, and it always is. The module's link
// sends that call here, so that the module imports no clock.
time_t wrapped_time(const time_t *out) __asm__("__wrap_time");

time_t wrapped_time(const time_t *out) {
  (void)out;
  __builtin_trap();
}

// Likewise, older versions of Emscripten import an exit for this.
void wrapped_abort(void) __asm__("__wrap_abort");

void wrapped_abort(void) { __builtin_trap(); }
