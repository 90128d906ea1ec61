// Runs the vectors with no caches, as a device would, and prints a line for each case.
#include <stdio.h>

#include "../vectors.h"

static void report(const char *part, const char *title, const char *outcome) {
  printf("%s: %s: %s\n", part, title, outcome);
}

int main(void) { return itls_init() == ITLS_OK && run_vectors(&(vector_options){.report = report}) ? 0 : 1; }
