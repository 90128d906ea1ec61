#include "check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BYTES_SHOWN = 64 };

static char current_case[256];

void note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(current_case, sizeof current_case, format, arguments);
  va_end(arguments);
}

void check_failed(place at) {
  printf("%s:%d: %s\n  in: %s\n", at.file, at.line, at.expression, current_case);
  (void)fflush(stdout);
  abort(); // exit would bury this under a report of leaks, and with _Exit a fuzzer would not keep its input
}

void check_number(place at, uint64_t actual, uint64_t expected) {
  if (actual != expected) {
    printf("got %" PRIu64 ", expected %" PRIu64 "\n", actual, expected);
    check_failed(at);
  }
}

static void show_bytes(const char *title, span bytes, size_t from) {
  printf("%s %zu bytes, from offset %zu: ", title, bytes.size, from);
  for (size_t i = from; i < min_size(bytes.size, from + MOST_BYTES_SHOWN); i++) {
    printf("%02x", bytes.data[i]);
  }
  printf("\n");
}

void check_bytes(place at, span actual, span expected) {
  size_t same = 0;
  while (same < min_size(actual.size, expected.size) && actual.data[same] == expected.data[same]) {
    same++;
  }
  if (same != actual.size || same != expected.size) {
    show_bytes("got     ", actual, same);
    show_bytes("expected", expected, same);
    check_failed(at);
  }
}

void check_text(place at, span actual, const char *expected) {
  if (!span_equal(actual, itls_text(expected))) {
    const char *text = actual.size == 0 ? "" : (const char *)actual.data;
    printf("got      \"%.*s\"\nexpected \"%s\"\n", (int)actual.size, text, expected);
    check_failed(at);
  }
}

void check_fault(place at, itls_fault actual, itls_fault expected) {
  if (actual != expected) {
    printf("got %s, expected %s\n", itls_fault_name(actual), itls_fault_name(expected));
    check_failed(at);
  }
}
