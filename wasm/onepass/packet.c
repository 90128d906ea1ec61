#include "onepass/packet.h"

#include "common/fault.h"
#include "common/reader.h"
#include "identity/authority.h"
#include "identity/name.h"

#if ITLS_WITH_ONEPASS

// This and the next return the most that the body may hold.
static size_t read_header(itls_claims *out, reader *in, size_t size) {
  out->has_tag = true;
  out->flags = read_uint(in, 1, NULL) & HEADER_FLAGS;
  out->authority_at = (uint32_t)(size - in->rest.size);
  read_bytes(in, AUTHORITY_ID_SIZE, NULL);
  out->epoch = read_uint(in, 4, NULL);
  out->time = read_uint(in, out->flags & ITLS_HEADER_TIME ? 4 : 0, NULL);
  span name = read_vector(in, 1, 1, NULL);
  out->name_size = (uint32_t)name.size;
  out->name_at = (uint32_t)(size - in->rest.size - name.size);
  read_bytes(in, PACKET_NONCE_SIZE + (out->flags & ITLS_HEADER_EPHEMERAL ? G1_SIZE : 0), NULL);
  bool is_stream = out->flags & ITLS_HEADER_STREAM;
  in->shared->failed |=
      !name_is_valid_for(ITLS_ROLE_CLIENT, name) || (is_stream && (out->flags & ITLS_HEADER_TEXT));
  return is_stream ? 0 : ITLS_ONEPASS_MAX_MESSAGE_SIZE;
}

static size_t read_prefix(itls_claims *out, reader *in) {
  uint32_t prefix = read_uint(in, PREFIX_SIZE, NULL);
  out->has_tag = (prefix & PREFIX_HAS_TAG) != 0;
  out->kind = prefix >> PREFIX_KIND_SHIFT & 3;
  out->segment = (prefix & PREFIX_INDEX) / ITLS_ONEPASS_SEGMENT_SAMPLES;
  out->position = prefix % ITLS_ONEPASS_SEGMENT_SAMPLES;
  bool has_sample = out->kind < ITLS_SAMPLE_FLUSH;
  in->shared->failed |= !out->has_tag && (!has_sample || out->position == ITLS_ONEPASS_SEGMENT_SAMPLES - 1);
  return has_sample ? ITLS_ONEPASS_MAX_SAMPLE_SIZE : 0;
}

itls_fault itls_onepass_claims(itls_claims *out, const uint8_t *packet, size_t size) {
  REQUIRE(size > 0 && packet[0] >= HEADER_VERSION_1, MALFORMED_MESSAGE);
  *out = (itls_claims){.is_header = packet[0] < PREFIX_MARK >> 8};
  REQUIRE(!out->is_header || packet[0] <= (HEADER_VERSION_1 | HEADER_FLAGS), NO_COMMON_VERSION);
  parse state = {0};
  reader in = reader_start(&state, (span){packet, size});
  size_t most = out->is_header ? read_header(out, &in, size) : read_prefix(out, &in);
  size_t tag_size = out->has_tag ? PACKET_TAG_SIZE : 0;
  REQUIRE(!state.failed && in.rest.size >= tag_size && in.rest.size - tag_size <= most, MALFORMED_MESSAGE);
  out->body_at = (uint32_t)(size - in.rest.size);
  out->body_size = (uint32_t)(in.rest.size - tag_size);
  return ITLS_OK;
}

#endif
