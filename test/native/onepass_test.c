// One-pass packets in buffers of their exact size, changed in every way and with every resource failing.
#include "common/fault.h"
#include "harness/cast.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"
#include "identity/keyring.h"
#include "itls/onepass.h"

enum { TAG = 16, WITH_X = ITLS_HEADER_TIME | ITLS_HEADER_EPHEMERAL };

#define READING itls_text("21.5 degrees, and rising")

typedef struct {
  itls_pair *sender;
  itls_pair *recipient;
  itls_series *writing;
  itls_series *reading;
} ends;

static itls_fault new_pair(itls_pair **out, member who, const char *peer) {
  span name = itls_text(peer);
  return itls_pair_new(out, cast_keyring(who)->home->credential,
                       who == GATEWAY ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT, PRESENT_EPOCH, name.data,
                       name.size);
}

static itls_fault meet(ends *both) {
  TRY(new_pair(&both->sender, SENSOR, "gateway"));
  return new_pair(&both->recipient, GATEWAY, "sensor-17");
}

static void part(ends *both) {
  itls_pair_free(both->sender);
  itls_pair_free(both->recipient);
  itls_series_free(both->writing);
  itls_series_free(both->reading);
}

static itls_fault seal(ends *both, uint32_t flags, span data, span *packet) {
  uint8_t *out = scratch(data.size + ITLS_ONEPASS_MAX_OVERHEAD_SIZE);
  packet->data = out;
  itls_series_free(both->writing);
  both->writing = NULL;
  return itls_onepass_seal(&both->writing, both->sender, flags, 1, data.data, data.size, out, &packet->size);
}

// A packet that fails must be left as it came.
static itls_fault open_copy(ends *both, span packet, span *opened) {
  uint8_t *copy = scratch_copy(packet);
  *opened = (span){copy, packet.size};
  itls_series_free(both->reading);
  both->reading = NULL;
  itls_fault fault = itls_onepass_open(&both->reading, both->recipient, copy, packet.size);
  CHECK(fault == ITLS_OK || (both->reading == NULL && span_equal(*opened, packet)));
  return fault;
}

static itls_fault write_to(tape *segment, const ends *both, itls_sample_kind kind, bool with_tag,
                           span sample) {
  uint8_t *out = scratch(sample.size + ITLS_ONEPASS_MAX_OVERHEAD_SIZE);
  size_t size = 0;
  TRY(itls_series_write(both->writing, kind, with_tag, sample.data, sample.size, out, &size));
  tape_add_vector(segment, 2, (span){out, size});
  return ITLS_OK;
}

static itls_fault read_copy(const ends *both, span segment, span *opened) {
  uint8_t *copy = scratch_copy(segment);
  *opened = (span){copy, segment.size};
  itls_fault fault = itls_series_read(both->reading, copy, segment.size);
  CHECK(fault == ITLS_OK || span_equal(*opened, segment));
  return fault;
}

static span last_body(span opened) {
  return (span){opened.data + opened.size - TAG - READING.size, READING.size};
}

static itls_fault begin_stream(ends *both, uint32_t flags) {
  span header;
  span opened;
  TRY(seal(both, ITLS_HEADER_STREAM | flags, NO_BYTES, &header));
  return open_copy(both, header, &opened);
}

static itls_fault exchange(ends *both) {
  span packet;
  span opened;
  TRY(meet(both));
  TRY(seal(both, WITH_X, READING, &packet));
  TRY(open_copy(both, packet, &opened));
  CHECK_BYTES(last_body(opened), READING);
  TRY(begin_stream(both, ITLS_HEADER_TIME));
  tape segment = {0};
  for (int i = 1; i <= ITLS_ONEPASS_SEGMENT_SAMPLES; i++) {
    TRY(write_to(&segment, both, ITLS_SAMPLE_TEXT, i == ITLS_ONEPASS_SEGMENT_SAMPLES, READING));
  }
  TRY(read_copy(both, tape_span(&segment), &opened));
  CHECK_BYTES(last_body(opened), READING);
  return ITLS_OK;
}

static void fail_each_use(tripwire *wire, itls_fault expected) {
  cast_keyring(SENSOR);
  cast_keyring(GATEWAY);
  size_t blocks = live_blocks();
  bool tripped = true;
  for (size_t use = 1; tripped; use++) {
    note("failing use %zu", use);
    *wire = (tripwire){.fails_at = use};
    ends both = {0};
    itls_fault fault = exchange(&both);
    tripped = was_tripped(wire);
    CHECK_NUMBER(fault, tripped ? expected : ITLS_OK);
    CHECK(tripped || use > 3);
    part(&both);
    CHECK_NUMBER(live_blocks(), blocks);
  }
}

TEST(each_allocation_may_fail) { fail_each_use(&host.allocations, ITLS_FAULT_OUT_OF_MEMORY); }

TEST(each_draw_may_fail) { fail_each_use(&host.randomness, ITLS_FAULT_NO_RANDOMNESS); }

static void refuse_changes(ends *both, span bytes, bool is_segment, unsigned bits) {
  span opened;
  for (size_t at = 0; at < bytes.size; at++) {
    for (unsigned bit = 0; bit <= bits; bit++) {
      note("byte %zu, bit %u", at, bit);
      uint8_t *copy = scratch_copy(bytes);
      copy[at] ^= (uint8_t)(1U << bit);
      span changed = {copy, bit == bits ? at : bytes.size};
      CHECK((is_segment ? read_copy(both, changed, &opened) : open_copy(both, changed, &opened)) != ITLS_OK);
    }
  }
  CHECK_OK(is_segment ? read_copy(both, bytes, &opened) : open_copy(both, bytes, &opened));
}

TEST(every_flip_and_cut_is_refused_with_nothing_decrypted) {
  ends both = {0};
  span packet;
  CHECK_OK(meet(&both));
  CHECK_OK(seal(&both, ITLS_HEADER_TIME, READING, &packet));
  refuse_changes(&both, packet, false, 8);
  CHECK_OK(seal(&both, WITH_X, NO_BYTES, &packet));
  refuse_changes(&both, packet, false, 1);

  CHECK_OK(begin_stream(&both, 0));
  tape segment = {0};
  CHECK_OK(write_to(&segment, &both, ITLS_SAMPLE_BINARY, false, READING));
  CHECK_OK(write_to(&segment, &both, ITLS_SAMPLE_TEXT, false, NO_BYTES));
  CHECK_OK(write_to(&segment, &both, ITLS_SAMPLE_END, true, NO_BYTES));
  refuse_changes(&both, tape_span(&segment), true, 8);
  part(&both);
}

TEST(a_segment_has_at_most_sixteen_packets) {
  ends both = {0};
  CHECK_OK(meet(&both));
  CHECK_OK(begin_stream(&both, 0));
  tape segment = {0};
  for (int i = 1; i < ITLS_ONEPASS_SEGMENT_SAMPLES; i++) {
    CHECK_OK(write_to(&segment, &both, ITLS_SAMPLE_BINARY, false, READING));
  }
  CHECK_FAULT(write_to(&segment, &both, ITLS_SAMPLE_BINARY, false, READING), MISUSE);
  tape_add_vector(&segment, 2, from_hex("800f"));
  tape_add_vector(&segment, 2, from_hex("8010"));
  span opened;
  CHECK_FAULT(read_copy(&both, tape_span(&segment), &opened), MALFORMED_MESSAGE);
  part(&both);
}

TEST(no_index_is_written_twice) {
  ends both = {0};
  tape sink = {0};
  CHECK_OK(meet(&both));
  CHECK_OK(begin_stream(&both, 0));
  for (int i = 0; i < ITLS_ONEPASS_STREAM_SEGMENTS; i++) {
    CHECK_OK(write_to(&sink, &both, ITLS_SAMPLE_BINARY, true, READING));
  }
  CHECK_FAULT(write_to(&sink, &both, ITLS_SAMPLE_BINARY, true, READING), MISUSE);
  CHECK_OK(begin_stream(&both, 0));
  CHECK_FAULT(write_to(&sink, &both, ITLS_SAMPLE_END, true, READING), MISUSE);
  CHECK_OK(write_to(&sink, &both, ITLS_SAMPLE_END, true, NO_BYTES));
  CHECK_FAULT(write_to(&sink, &both, ITLS_SAMPLE_BINARY, true, READING), MISUSE);
  // A recipient's keys are the sender's, so it must not write with them.
  ends backwards = {.writing = both.reading};
  CHECK_FAULT(write_to(&sink, &backwards, ITLS_SAMPLE_BINARY, true, READING), MISUSE);
  part(&both);
}

TEST(a_pair_works_in_one_direction_and_for_its_own_names) {
  ends both = {0};
  span packet;
  span opened;
  CHECK_OK(meet(&both));
  CHECK_OK(seal(&both, 0, READING, &packet));
  ends backwards = {.sender = both.recipient, .recipient = both.sender};
  CHECK_FAULT(open_copy(&backwards, packet, &opened), MISUSE);
  CHECK_FAULT(seal(&backwards, 0, READING, &opened), MISUSE);
  ends other = {0};
  CHECK_OK(new_pair(&other.recipient, GATEWAY, "sensor-18"));
  CHECK_FAULT(open_copy(&other, packet, &opened), MISUSE);
  CHECK_FAULT(new_pair(&other.sender, VENDOR_SENSOR, "gateway"), NO_COMMON_EPOCH);
  CHECK_FAULT(new_pair(&other.sender, SENSOR, ""), BAD_NAME);
  CHECK_FAULT(seal(&both, ITLS_HEADER_STREAM, READING, &packet), MISUSE);
  size_t too_many = ITLS_ONEPASS_MAX_MESSAGE_SIZE + 1;
  CHECK_FAULT(seal(&both, 0, (span){scratch(too_many), too_many}, &packet), MESSAGE_TOO_LARGE);
  part(&other);
  part(&both);
}
