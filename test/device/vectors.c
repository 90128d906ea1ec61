// Firmware that runs the known answers through the public API, and checks that the stack is wiped deep
// enough.
#include "../native/public/vectors.h"
#include "ports/cortex-m/board/footprint.h"
#include "ports/cortex-m/console.h"

// Each wipe leaves the frame of its memset, and perhaps that of an interrupt.
enum { WIPE_FRAMES_SIZE = 256 };

static void report(const char *part, const char *title, const char *outcome) {
  const char *words[] = {part, ", ", title, ": ", outcome, "\n"};
  for (size_t i = 0; i < sizeof words / sizeof words[0]; i++) {
    print(words[i]);
  }
}

int main(void) {
  paint_stack();
  bool have_passed = itls_init() == ITLS_OK && run_vectors(&(vector_options){.report = report});
  footprint used = measure_footprint();
  print_field("stack", (uint32_t)used.stack);
  print_field("residue", (uint32_t)used.residue);
  print("\n");
  return have_passed && used.residue < WIPE_FRAMES_SIZE ? 0 : 1;
}
