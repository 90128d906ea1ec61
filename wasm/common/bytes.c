#include "common/bytes.h"

enum { SMALLEST_CAPACITY = 64 };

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
  memory_free(to_free->heap, to_free->data, to_free->capacity);
  *to_free = buffer_on(to_free->heap);
}

void buffer_reserve(buffer *out, size_t capacity) {
  if (out->fault != ITLS_OK || capacity <= out->capacity) {
    return;
  }
  uint8_t *data = memory_alloc(out->heap, capacity);
  if (data == NULL) {
    out->fault = ITLS_FAULT_OUT_OF_MEMORY;
    return;
  }
  span_copy(data, buffer_span(out));
  memory_free(out->heap, out->data, out->capacity);
  out->data = data;
  out->capacity = capacity;
}

uint8_t *put_space(buffer *out, size_t size) {
  size_t needed = out->size + size;
  if (out->data == NULL || needed > out->capacity) {
    size_t doubled = out->capacity == 0 ? SMALLEST_CAPACITY : 2 * out->capacity;
    buffer_reserve(out, doubled < needed ? needed : doubled);
  }
  if (out->fault != ITLS_OK) {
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

static buffer *member(void *owner, uint16_t offset) { return (buffer *)((uint8_t *)owner + offset); }

void buffers_start(void *owner, buffer_list list, allocator *heap) {
  for (size_t i = 0; i < list.count; i++) {
    *member(owner, list.offsets[i]) = buffer_on(heap);
  }
}

void buffers_free(void *owner, buffer_list list) {
  for (size_t i = 0; i < list.count; i++) {
    buffer_free(member(owner, list.offsets[i]));
  }
}

itls_fault buffers_duplicate(void *owner, buffer_list list) {
  itls_fault fault = ITLS_OK;
  for (size_t i = 0; i < list.count; i++) {
    buffer *copy = member(owner, list.offsets[i]);
    span shared = buffer_span(copy);
    *copy = buffer_on(copy->heap);
    put_bytes(copy, shared);
    fault = fault == ITLS_OK ? copy->fault : fault;
  }
  return fault;
}
