// Each step is a packet for the gateway, which opens it as ts/onepass does.
#include "itls/onepass.h"
#include "../../native/harness/cast.h"
#include "../target.h"
#include "common/fault.h"
#include "identity/keyring.h"

typedef struct {
  itls_series *series; // of the last header
  tape segment;
} recipient;

static itls_credential *credential_of(member who) { return cast_keyring(who)->home->credential; }

static itls_fault open_header(recipient *self, const itls_claims *claims, span packet) {
  REQUIRE(span_equal((span){packet.data + claims->authority_at, AUTHORITY_ID_SIZE},
                     authority_id(cast_authority(PLANT))),
          UNKNOWN_AUTHORITY);
  itls_pair *pair = NULL;
  TRY(itls_pair_new(&pair, credential_of(GATEWAY), ITLS_ROLE_SERVER, claims->epoch,
                    packet.data + claims->name_at, claims->name_size));
  itls_series_free(self->series);
  self->series = NULL;
  uint8_t *copy = scratch_copy(packet);
  itls_fault fault = itls_onepass_open(&self->series, pair, copy, packet.size);
  itls_pair_free(pair);
  CHECK(fault == ITLS_OK || (self->series == NULL && span_equal((span){copy, packet.size}, packet)));
  return fault;
}

static itls_fault read_segment(recipient *self) {
  span segment = tape_take(&self->segment);
  uint8_t *copy = scratch_copy(segment);
  itls_fault fault = itls_series_read(self->series, copy, segment.size);
  CHECK(fault == ITLS_OK || span_equal((span){copy, segment.size}, segment));
  return fault;
}

static void take(recipient *self, span packet) {
  itls_claims claims;
  itls_fault fault = itls_onepass_claims(&claims, packet.data, packet.size);
  if (fault == ITLS_OK) {
    CHECK((size_t)claims.body_at + claims.body_size <= packet.size);
    CHECK((size_t)claims.name_at + claims.name_size <= claims.body_at);
  }
  if (fault == ITLS_OK && claims.is_header) {
    note_outcome(open_header(self, &claims, packet));
    return;
  }
  // A bad packet joins the segment too: the core must not count on its host to have refused it.
  tape_add_vector(&self->segment, 2, packet);
  if (self->series != NULL && (fault != ITLS_OK || claims.has_tag)) {
    note_outcome(read_segment(self));
  }
}

static void run(script input) {
  recipient self = {0};
  for (step next; script_next(&input, &next);) {
    take(&self, next.bytes);
  }
  itls_series_free(self.series);
}

static void add_samples(tape *seed, itls_series *series, span sample) {
  uint8_t packet[2 * ITLS_ONEPASS_MAX_OVERHEAD_SIZE];
  size_t size = 0;
  for (unsigned i = 1; i <= ITLS_ONEPASS_SEGMENT_SAMPLES + 1; i++) {
    bool is_last = i == ITLS_ONEPASS_SEGMENT_SAMPLES;
    CHECK_OK(itls_series_write(series, i % 2, is_last, sample.data, sample.size, packet, &size));
    script_add(seed, 0, (span){packet, size});
  }
  CHECK_OK(itls_series_write(series, ITLS_SAMPLE_END, true, NULL, 0, packet, &size));
  script_add(seed, 0, (span){packet, size});
}

static void make_seeds(void) {
  span name = itls_text("gateway");
  span reading = itls_text("21.5 C");
  itls_pair *pair = NULL;
  CHECK_OK(
      itls_pair_new(&pair, credential_of(SENSOR), ITLS_ROLE_CLIENT, PRESENT_EPOCH, name.data, name.size));
  for (uint32_t flags = 0; flags < 2 * ITLS_HEADER_STREAM; flags++) {
    bool is_stream = flags & ITLS_HEADER_STREAM;
    if (is_stream && (flags & ITLS_HEADER_TEXT)) {
      continue;
    }
    uint8_t packet[2 * ITLS_ONEPASS_MAX_OVERHEAD_SIZE];
    size_t size = 0;
    itls_series *series = NULL;
    CHECK_OK(itls_onepass_seal(&series, pair, flags, 1, reading.data, is_stream ? 0 : reading.size, packet,
                               &size));
    tape seed = script_start((script_head){0});
    script_add(&seed, 0, (span){packet, size});
    if (is_stream) {
      add_samples(&seed, series, reading);
    }
    itls_series_free(series);
    add_seed(&seed);
  }
  itls_pair_free(pair);
}

const target ONEPASS_TARGET = {"onepass", make_seeds, run};
