#include "common/bytes.h"

#include <string.h>

#include "common/memory.h"

enum { SMALLEST_CAPACITY = 64 };

span span_of_text(const char *text) { return (span){(const uint8_t *)text, strlen(text)}; }

bool span_equal(span a, span b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void span_copy(uint8_t *out, span from) {
  if (from.data != NULL) {
    memcpy(out, from.data, from.size);
  }
}

span span_take(span *from, size_t most) {
  span front = {from->data, min_size(from->size, most)};
  if (front.size > 0) {
    *from = (span){from->data + front.size, from->size - front.size};
  }
  return front;
}

void store_uint(uint8_t *out, uint64_t value, size_t width) {
  for (size_t i = width; i > 0; i--) {
    out[i - 1] = (uint8_t)value;
    value >>= 8;
  }
}

void short_bytes_set(short_bytes *out, span from) {
  out->size = (uint8_t)min_size(from.size, sizeof out->data);
  span_copy(out->data, (span){from.data, out->size});
}

span short_bytes_span(const short_bytes *bytes) { return (span){bytes->data, bytes->size}; }

span buffer_span(const buffer *from) { return (span){from->data, from->size}; }

void buffer_free(buffer *to_free) {
  memory_free(to_free->data, to_free->capacity);
  *to_free = (buffer){0};
}

// Moves by hand, since realloc would leave the old bytes behind.
static bool grow(buffer *out, size_t needed) {
  size_t capacity = out->capacity == 0 ? SMALLEST_CAPACITY : 2 * out->capacity;
  capacity = capacity < needed ? needed : capacity;
  uint8_t *data = memory_alloc(capacity);
  if (data == NULL) {
    out->fault = ITLS_FAULT_OUT_OF_MEMORY;
    return false;
  }
  span_copy(data, buffer_span(out));
  memory_free(out->data, out->capacity);
  out->data = data;
  out->capacity = capacity;
  return true;
}

uint8_t *put_space(buffer *out, size_t size) {
  size_t needed = out->size + size;
  if (out->fault != ITLS_OK || ((out->data == NULL || needed > out->capacity) && !grow(out, needed))) {
    return NULL;
  }
  out->size = needed;
  return out->data + needed - size;
}

void put_bytes(buffer *out, span bytes) {
  uint8_t *space = bytes.size == 0 ? NULL : put_space(out, bytes.size);
  if (space != NULL) {
    span_copy(space, bytes);
  }
}

void put_uint(buffer *out, uint64_t value, size_t width) {
  uint8_t *space = put_space(out, width);
  if (space != NULL) {
    store_uint(space, value, width);
  }
}

void put_vector(buffer *out, size_t width, span bytes) {
  length_mark mark = open_vector(out, width);
  put_bytes(out, bytes);
  close_vector(out, mark);
}

length_mark open_vector(buffer *out, size_t width) {
  length_mark mark = {out->size, width};
  put_uint(out, 0, width);
  return mark;
}

void close_vector(buffer *out, length_mark mark) {
  if (out->fault != ITLS_OK) {
    return;
  }
  uint64_t length = out->size - mark.offset - mark.width;
  if (length >> (8 * mark.width) != 0) {
    out->fault = ITLS_FAULT_HANDSHAKE_TOO_LARGE;
    return;
  }
  store_uint(out->data + mark.offset, length, mark.width);
}
