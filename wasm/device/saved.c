#include "device/saved.h"

#include "common/fault.h"
#include "crypto/hash.h"

enum { SAVED_VERSION = 1, CHECKSUM_SIZE = 4, HEADER_SIZE = 1 + CHECKSUM_SIZE };

static span content_of(span bytes) {
  span_take(&bytes, HEADER_SIZE);
  return bytes;
}

span saved_content(const saved_state *state) { return content_of(saved_bytes(state)); }

bool saved_decode(span bytes, span *content) {
  *content = content_of(bytes);
  return bytes.size == 0 || (bytes.size > HEADER_SIZE && bytes.data[0] == SAVED_VERSION &&
                             memcmp(bytes.data + 1, hash_of(HASH_SHA256, *content).data, CHECKSUM_SIZE) == 0);
}

itls_fault saved_set(saved_state *state, itls_context *context, span content) {
  saved_state fresh = {0};
  if (content.size > 0) {
    fresh.size = HEADER_SIZE + content.size;
    fresh.bytes = itls_allocate(context, fresh.size);
    REQUIRE(fresh.bytes != NULL, OUT_OF_MEMORY);
    fresh.bytes[0] = SAVED_VERSION;
    memcpy(fresh.bytes + 1, hash_of(HASH_SHA256, content).data, CHECKSUM_SIZE);
    span_copy(fresh.bytes + HEADER_SIZE, content);
  }
  itls_release(context, state->bytes, state->size);
  *state = fresh;
  return ITLS_OK;
}
