#include "onepass/series.h"

#include "common/fault.h"
#include "common/memory.h"
#include "common/reader.h"

#if ITLS_WITH_ONEPASS

void series_tag(uint8_t out[PACKET_TAG_SIZE], const series_keys *keys, digest covered) {
  digest mac = hmac(HASH_SHA256, SPAN_OF(keys->mac), digest_span(&covered));
  span_copy(out, (span){mac.data, PACKET_TAG_SIZE});
}

itls_fault series_check_tag(const uint8_t tag[PACKET_TAG_SIZE], const series_keys *keys, digest covered) {
  uint8_t expected[PACKET_TAG_SIZE];
  series_tag(expected, keys, covered);
  REQUIRE(equal_in_constant_time(SPAN_OF(expected), (span){tag, PACKET_TAG_SIZE}), BAD_RECORD_MAC);
  return ITLS_OK;
}

static NOINLINE itls_fault write_packet(itls_series *series, itls_sample_kind kind, bool with_tag,
                                        span sample, uint8_t *out, size_t *out_size) {
  REQUIRE(series->indexes_left > 0 && kind <= ITLS_SAMPLE_END, MISUSE);
  REQUIRE(sample.size <= ITLS_ONEPASS_MAX_SAMPLE_SIZE, MESSAGE_TOO_LARGE);
  uint32_t index = SERIES_INDEXES - series->indexes_left;
  uint16_t prefix = PREFIX_MARK | (with_tag ? PREFIX_HAS_TAG : 0) | kind << PREFIX_KIND_SHIFT | index;
  size_t size = PREFIX_SIZE + sample.size;
  store_uint(out, prefix, PREFIX_SIZE);
  *out_size = size + (with_tag ? PACKET_TAG_SIZE : 0);
  itls_claims claims;
  REQUIRE(itls_onepass_claims(&claims, out, *out_size) == ITLS_OK, MISUSE);

  span_copy(out + PREFIX_SIZE, sample);
  keystream_apply(series->keys.encryption, prefix, out + PREFIX_SIZE, sample.size);
  if (claims.position == 0) {
    hasher_start(&series->segment, HASH_SHA256);
  }
  uint8_t length[4];
  store_uint(length, size, sizeof length);
  hasher_add(&series->segment, SPAN_OF(length));
  hasher_add(&series->segment, (span){out, size});
  if (with_tag) {
    series_tag(out + size, &series->keys, hasher_peek(&series->segment));
  }
  uint32_t used = with_tag ? ITLS_ONEPASS_SEGMENT_SAMPLES - claims.position : 1;
  series->indexes_left -= kind == ITLS_SAMPLE_END ? series->indexes_left : used;
  return ITLS_OK;
}

itls_fault itls_series_write(itls_series *series, itls_sample_kind kind, bool with_tag, const uint8_t *sample,
                             size_t size, uint8_t *out, size_t *out_size) {
  itls_fault fault = write_packet(series, kind, with_tag, (span){sample, size}, out, out_size);
  wipe_stack();
  return fault;
}

// The tag covers each packet's prefix and length, so it fails for one that is missing, moved or cut short.
static NOINLINE itls_fault read_segment(const itls_series *series, uint8_t *packets, size_t size) {
  parse state = {0};
  reader in = reader_start(&state, (span){packets, size});
  span parts[ITLS_ONEPASS_SEGMENT_SAMPLES];
  size_t count = 0;
  // The last position has a tag, so this ends within `parts`.
  for (itls_claims claims = {0}; !claims.has_tag; count++) {
    span packet = read_vector(&in, 2, 1, NULL);
    TRY(itls_onepass_claims(&claims, packet.data, packet.size));
    REQUIRE(!claims.is_header && claims.position == count, MALFORMED_MESSAGE);
    parts[count] = (span){packet.data, PREFIX_SIZE + claims.body_size};
  }
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  TRY(series_check_tag(packets + size - PACKET_TAG_SIZE, &series->keys, hash_parts(parts, count)));
  for (size_t i = 0; i < count; i++) {
    uint8_t *body = packets + (parts[i].data - packets) + PREFIX_SIZE;
    keystream_apply(series->keys.encryption, list_first_u16(parts[i]), body, parts[i].size - PREFIX_SIZE);
  }
  return ITLS_OK;
}

itls_fault itls_series_read(const itls_series *series, uint8_t *packets, size_t size) {
  itls_fault fault = read_segment(series, packets, size);
  wipe_stack();
  return fault;
}

const uint8_t *itls_series_id(const itls_series *series) { return series->keys.id; }

void itls_series_free(itls_series *series) {
  if (series != NULL) {
    itls_release(series->context, series, sizeof *series);
  }
}

#endif
