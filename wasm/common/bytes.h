// Borrowed bytes, and a growing buffer that writes TLS's presentation language.
#ifndef ITLS_COMMON_BYTES_H
#define ITLS_COMMON_BYTES_H

#include "itls/itls.h"

typedef struct {
  const uint8_t *data;
  size_t size;
} span;

#define SPAN_OF(array) ((span){(array), sizeof(array)})
#define NO_BYTES ((span){NULL, 0})

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }

span span_of_text(const char *text);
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

// Starts zeroed. A write that fails sets `fault` and makes the later ones do nothing, so a whole message is
// checked once, at its end.
typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
  itls_fault fault;
} buffer;

// A length prefix that is filled in when its contents have been written.
typedef struct {
  size_t offset;
  size_t width;
} length_mark;

span buffer_span(const buffer *from);
void buffer_free(buffer *to_free);
// Adds `size` zeros and returns them, or NULL.
uint8_t *put_space(buffer *out, size_t size);
void put_bytes(buffer *out, span bytes);
void put_uint(buffer *out, uint64_t value, size_t width);
void put_vector(buffer *out, size_t width, span bytes);
length_mark open_vector(buffer *out, size_t width);
void close_vector(buffer *out, length_mark mark);

#endif
