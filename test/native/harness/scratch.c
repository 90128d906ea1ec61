#include "scratch.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"

typedef struct block {
  struct block *next;
  uint8_t data[];
} block;

static block *blocks;

uint8_t *scratch(size_t size) {
  block *fresh = calloc(1, sizeof *fresh + size);
  CHECK(fresh != NULL);
  fresh->next = blocks;
  blocks = fresh;
  return fresh->data;
}

uint8_t *scratch_copy(span bytes) {
  uint8_t *copy = scratch(bytes.size);
  span_copy(copy, bytes);
  return copy;
}

span keep(span bytes) { return (span){scratch_copy(bytes), bytes.size}; }

static uint8_t hex_digit(char digit) {
  static const char DIGITS[] = "0123456789abcdef";
  const char *found = strchr(DIGITS, digit);
  CHECK(found != NULL);
  return (uint8_t)(found - DIGITS);
}

span from_hex(const char *hex) {
  size_t size = strlen(hex) / 2;
  CHECK_NUMBER(strlen(hex) % 2, 0);
  uint8_t *bytes = scratch(size);
  for (size_t i = 0; i < size; i++) {
    bytes[i] = (uint8_t)(hex_digit(hex[2 * i]) << 4 | hex_digit(hex[(2 * i) + 1]));
  }
  return (span){bytes, size};
}

const void *scratch_mark(void) { return blocks; }

void scratch_release(void) { scratch_release_since(NULL); }

void scratch_release_since(const void *mark) {
  while (blocks != mark) {
    block *first = blocks;
    blocks = first->next;
    free(first);
  }
}

void tape_add(tape *to, span bytes) {
  if (bytes.size == 0) {
    return;
  }
  if (to->size + bytes.size > to->capacity) {
    to->capacity = 2 * (to->size + bytes.size);
    uint8_t *larger = scratch(to->capacity);
    span_copy(larger, tape_span(to));
    to->data = larger;
  }
  span_copy(to->data + to->size, bytes);
  to->size += bytes.size;
}

void tape_add_vector(tape *to, size_t width, span bytes) {
  uint8_t length[4];
  store_uint(length, bytes.size, width);
  tape_add(to, (span){length, width});
  tape_add(to, bytes);
}

span tape_span(const tape *from) { return (span){from->data, from->size}; }

span tape_take(tape *from) {
  span contents = tape_span(from);
  *from = (tape){0};
  return contents;
}
