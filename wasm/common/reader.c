#include "common/reader.h"

static void trace(const reader *in, const uint8_t *start, const char *field) {
  const parse *shared = in->shared;
  if (ITLS_WITH_TRACE && shared->traced != NULL && field != NULL && !shared->failed) {
    emit(shared->traced, &(itls_event){ITLS_EVENT_TRACE_FIELD,
                                       .trace_field = {itls_text(field), (uint32_t)(start - shared->origin),
                                                       (uint32_t)(in->rest.data - start)}});
  }
}

reader reader_start(parse *shared, span bytes) { return (reader){bytes, shared}; }

bool reader_has_more(const reader *in) { return in->rest.size > 0 && !in->shared->failed; }

bool reader_end(const reader *in) {
  in->shared->failed |= in->rest.size > 0;
  return !in->shared->failed;
}

span read_bytes(reader *in, size_t size, const char *field) {
  in->shared->failed |= size > in->rest.size;
  if (in->shared->failed || size == 0) {
    return NO_BYTES;
  }
  span bytes = {in->rest.data, size};
  in->rest = (span){bytes.data + size, in->rest.size - size};
  trace(in, bytes.data, field);
  return bytes;
}

uint32_t read_uint(reader *in, size_t width, const char *field) {
  span bytes = read_bytes(in, width, field);
  uint32_t value = 0;
  for (size_t i = 0; i < bytes.size; i++) {
    value = value << 8 | bytes.data[i];
  }
  return value;
}

span read_vector(reader *in, size_t width, size_t least, const char *field) {
  const uint8_t *start = in->rest.data;
  size_t size = read_uint(in, width, NULL);
  in->shared->failed |= size < least;
  span bytes = read_bytes(in, size, NULL);
  trace(in, start, field);
  return bytes;
}

reader read_nested(reader *in, size_t width, size_t least, const char *field) {
  return reader_start(in->shared, read_vector(in, width, least, field));
}

bool list_has_u8(span list, uint8_t value) {
  return list.size > 0 && memchr(list.data, value, list.size) != NULL;
}

uint16_t list_first_u16(span list) { return (uint16_t)(list.data[0] << 8 | list.data[1]); }

bool list_has_u16(span list, uint16_t value) {
  for (size_t i = 0; i + 1 < list.size; i += 2) {
    if (list_first_u16((span){list.data + i, 2}) == value) {
      return true;
    }
  }
  return false;
}

bool list_has_name(span list, span name) {
  parse state = {0};
  for (reader in = reader_start(&state, list); reader_has_more(&in);) {
    if (span_equal(read_vector(&in, 1, 1, NULL), name)) {
      return !state.failed;
    }
  }
  return false;
}

span list_first_name(span list) {
  parse state = {0};
  reader in = reader_start(&state, list);
  return read_vector(&in, 1, 1, NULL);
}

bool list_of_names_is_valid(span list) {
  parse state = {0};
  for (reader in = reader_start(&state, list); reader_has_more(&in);) {
    read_vector(&in, 1, 1, NULL);
  }
  return !state.failed;
}
