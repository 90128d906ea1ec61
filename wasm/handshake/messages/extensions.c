// Extension blocks.
#include "common/fault.h"
#include "handshake/messages/extension_kinds.h"

static itls_fault find_kind(uint16_t type, extension_place place, const extension_kind **out) {
  static const extension_kind UNKNOWN = {0, "unknown_extension", HAS_OTHER, 0, NULL, NULL};
  itls_fault fault = ITLS_OK;
  *out = &UNKNOWN;
  for (size_t i = 0; i < KIND_COUNT; i++) {
    if (KINDS[i].type == type && (KINDS[i].places & place) != 0) {
      *out = &KINDS[i];
      return ITLS_OK;
    }
    fault = KINDS[i].type == type ? ITLS_FAULT_MISPLACED_EXTENSION : fault;
  }
  return fault;
}

// A bit for every type would take 8 kB of stack. So the types are cut into ranges, and the list is read once
// for each range that it has types in.
enum { RANGE_SIZE = 4096, RANGES = 65536 / RANGE_SIZE, EXTENSION_HEADER_SIZE = 4 };

static NOINLINE bool has_duplicate(span list) {
  uint32_t ranges = 1;
  for (uint32_t range = 0; range < RANGES; range++) {
    if ((ranges >> range & 1) == 0) {
      continue;
    }
    uint8_t seen[RANGE_SIZE / 8] = {0};
    for (size_t at = 0; at + EXTENSION_HEADER_SIZE <= list.size;) {
      uint16_t type = list_first_u16((span){list.data + at, 2});
      at += EXTENSION_HEADER_SIZE + list_first_u16((span){list.data + at + 2, 2});
      ranges |= 1U << (type / RANGE_SIZE);
      if (type / RANGE_SIZE == range) {
        uint8_t *byte = &seen[type % RANGE_SIZE / 8];
        if ((*byte >> (type % 8) & 1) != 0) {
          return true;
        }
        *byte |= (uint8_t)(1 << (type % 8));
      }
    }
  }
  return false;
}

itls_fault read_extensions(reader *in, extension_place place, extensions *out) {
  reader list = read_nested(in, 2, 0, "extensions");
  span all = list.rest;
  while (reader_has_more(&list)) {
    uint16_t type = (uint16_t)read_uint(&list, 2, "extension_type");
    const extension_kind *kind = NULL;
    itls_fault placed = find_kind(type, place, &kind);
    reader body = read_nested(&list, 2, 0, kind->name);
    REQUIRE(!in->shared->failed, MALFORMED_MESSAGE);
    TRY(placed);
    REQUIRE(kind->bit == HAS_OTHER || (out->present & kind->bit) == 0, DUPLICATE_EXTENSION);
    // RFC 8446, section 4.2.11: pre_shared_key is the last of a ClientHello.
    REQUIRE(place != IN_CLIENT_HELLO || (out->present & HAS_PRE_SHARED_KEY) == 0, MISPLACED_EXTENSION);
    out->present |= kind->bit;
    if (kind->read != NULL) {
      kind->read(&body, place, out);
      reader_end(&body);
    }
  }
  REQUIRE(reader_end(&list), MALFORMED_MESSAGE);
  // Unknown types share one bit.
  REQUIRE((out->present & HAS_OTHER) == 0 || !has_duplicate(all), DUPLICATE_EXTENSION);
  return ITLS_OK;
}

void put_extensions(buffer *out, extension_place place, const extensions *ext) {
  length_mark list = open_vector(out, 2);
  for (size_t i = 0; i < KIND_COUNT; i++) {
    const extension_kind *kind = &KINDS[i];
    if ((ext->present & kind->bit) != 0 && (kind->places & place) != 0 && kind->put != NULL) {
      put_uint(out, kind->type, 2);
      length_mark body = open_vector(out, 2);
      kind->put(out, place, ext);
      close_vector(out, body);
    }
  }
  close_vector(out, list);
}
