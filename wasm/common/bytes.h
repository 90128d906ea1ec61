// Borrowed bytes, and a growing buffer that writes TLS's presentation language.
#ifndef ITLS_COMMON_BYTES_H
#define ITLS_COMMON_BYTES_H

#include "common/memory.h"
#include "itls/itls.h"

typedef itls_bytes span;

#define SPAN_OF(array) ((span){(array), sizeof(array)})
#define NO_BYTES ((span){NULL, 0})

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }

// Not constant-time.
bool span_equal(span a, span b);
// memcpy that takes an empty span.
void span_copy(uint8_t *out, span from);
// Removes up to `most` bytes from the front, and returns them.
span span_take(span *from, size_t most);
void store_uint(uint8_t *out, uint64_t value, size_t width);

// Up to 255 bytes, held in place: a name or an ALPN protocol.
typedef struct {
  uint8_t size;
  uint8_t data[255];
} short_bytes;

void short_bytes_set(short_bytes *out, span from);
span short_bytes_span(const short_bytes *bytes);

// Starts from buffer_on. A write that fails sets `fault` and makes the later ones do nothing, so a whole
// message is checked once, at its end.
typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
  itls_fault fault;
  allocator *heap;
} buffer;

// A length prefix that is filled in when its contents have been written.
typedef struct {
  size_t offset;
  size_t width;
} length_mark;

static inline buffer buffer_on(allocator *heap) { return (buffer){.heap = heap}; }
span buffer_span(const buffer *from);
// Leaves it empty, and ready for more.
void buffer_free(buffer *to_free);
// Makes room for exactly `capacity` bytes in all, unless there is that much already.
void buffer_reserve(buffer *out, size_t capacity);
// Adds `size` zeros and returns them, or NULL.
uint8_t *put_space(buffer *out, size_t size);
void put_bytes(buffer *out, span bytes);
void put_uint(buffer *out, uint64_t value, size_t width);
void put_vector(buffer *out, size_t width, span bytes);
length_mark open_vector(buffer *out, size_t width);
void close_vector(buffer *out, length_mark mark);

// The buffers that are members of one struct, by their offsets, so that they are listed only once.
typedef struct {
  const uint16_t *offsets;
  size_t count;
} buffer_list;

#define BUFFER_LIST(offsets) ((buffer_list){(offsets), sizeof(offsets) / sizeof *(offsets)})

void buffers_start(void *owner, buffer_list list, allocator *heap);
void buffers_free(void *owner, buffer_list list);
// Gives a struct that has just been copied its own copy of each buffer's bytes.
itls_fault buffers_duplicate(void *owner, buffer_list list);

#endif
