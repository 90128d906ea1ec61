#include "ports/cortex-m/board/footprint.h"

#include "ports/cortex-m/board/startup.h"

static const uint32_t PAINT = 0xa5c3e187;

static size_t heap_size;

// newlib's malloc takes its memory from here, and never gives any back.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)
void *_sbrk(ptrdiff_t more);
void *_sbrk(ptrdiff_t more) {
  uint8_t *end = heap_start + heap_size;
  if (more < 0 || (size_t)more > bytes_between(end, heap_end)) {
    return (void *)-1;
  }
  heap_size += (size_t)more;
  return end;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)

void paint_stack(void) {
  uint32_t *in_use = NULL;
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
  for (volatile uint32_t *word = stack_start; word < in_use; word++) {
    *word = PAINT;
  }
}

// Wipes leave zeros, and the small frames of their own calls.
static size_t residue_in_lower_half(const uint32_t *deepest) {
  size_t words = bytes_between(deepest, stack_end) / sizeof *deepest / 2;
  size_t residue = 0;
  for (size_t i = 0; i < words; i++) {
    residue += deepest[i] == 0 || deepest[i] == PAINT ? 0 : sizeof *deepest;
  }
  return residue;
}

footprint measure_footprint(void) {
  const uint32_t *deepest = stack_start;
  while (*deepest == PAINT) {
    deepest++;
  }
  return (footprint){
      .flash = bytes_between(flash_start, data_in_flash) + bytes_between(data_start, data_end),
      .statics = bytes_between(data_start, bss_end),
      .heap = heap_size,
      .stack = bytes_between(deepest, stack_end),
      .residue = residue_in_lower_half(deepest),
  };
}
