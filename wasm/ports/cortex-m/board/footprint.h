// How much memory the firmware has used, in bytes.
#ifndef ITLS_PORTS_CORTEX_M_FOOTPRINT_H
#define ITLS_PORTS_CORTEX_M_FOOTPRINT_H

#include <stddef.h>

typedef struct {
  size_t flash;
  size_t statics;
  size_t heap;  // the most since the start, with the allocator's headers and gaps
  size_t stack; // the most since the last paint_stack
  // What the deeper half of that stack still holds. It grows if ITLS_STACK_WIPE_SIZE is too small.
  size_t residue;
} footprint;

// Fills the unused stack with a pattern, which stays wherever nothing writes.
void paint_stack(void);
footprint measure_footprint(void);

#endif
