// The one decoder: a cursor that cannot leave its length.
//
// A read that fails returns zeros and marks the whole parse as failed, so a decoder reads straight through
// and asks once, at the end. Each read names its field, which is all that tracing needs.
#ifndef ITLS_COMMON_READER_H
#define ITLS_COMMON_READER_H

#include "common/context.h"

typedef struct {
  bool failed;
  bool is_datagram;                 // a ClientHello has one more field
  const connection_context *traced; // gets a TRACE_FIELD event for each named read, unless NULL
  const uint8_t *origin;            // offset 0 of those events
} parse;

typedef struct {
  span rest;
  parse *shared;
} reader;

reader reader_start(parse *shared, span bytes);
bool reader_has_more(const reader *in);
// Fails the parse if bytes are left. True if it has not failed.
bool reader_end(const reader *in);

// `field` may be NULL.
span read_bytes(reader *in, size_t size, const char *field);
uint32_t read_uint(reader *in, size_t width, const char *field);
// A vector of at least `least` bytes, after a length of `width` bytes.
span read_vector(reader *in, size_t width, size_t least, const char *field);
// The same, for a vector with fields of its own.
reader read_nested(reader *in, size_t width, size_t least, const char *field);

bool list_has_u8(span list, uint8_t value);
// Whether a list of uint16 values holds `value`.
bool list_has_u16(span list, uint16_t value);
// The list must not be empty.
uint16_t list_first_u16(span list);
// Whether a list of names, each after its uint8 length, holds `name`.
bool list_has_name(span list, span name);
// Empty for an empty list.
span list_first_name(span list);
bool list_of_names_is_valid(span list);

#endif
