// The tests' own memory, apart from the core's, whose blocks are counted and made to fail. All of it lasts
// until the group ends.
#ifndef ITLS_TEST_SCRATCH_H
#define ITLS_TEST_SCRATCH_H

#include "common/bytes.h"

// Zeroed, and ending exactly at `size`, so that ASan sees a read past it.
uint8_t *scratch(size_t size);
uint8_t *scratch_copy(span bytes);
span keep(span bytes);
span from_hex(const char *hex);
void scratch_release(void);
const void *scratch_mark(void);
void scratch_release_since(const void *mark);

// Bytes that grow at the end. Starts zeroed.
typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
} tape;

void tape_add(tape *to, span bytes);
// After their length, which takes `width` bytes.
void tape_add_vector(tape *to, size_t width, span bytes);
span tape_span(const tape *from);
// Returns the contents, which stay valid, and starts again.
span tape_take(tape *from);

#endif
