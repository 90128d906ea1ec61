// A carrier can cut a conversation's bytes up, which must not matter, and change them, which must.
#include "crypto/ml_kem.h"
#include "harness/check.h"
#include "harness/modes.h"
#include "record/traffic.h"

static size_t target_flight;
static size_t target_offset;
static size_t heard_before_flip;

static void deliver_bytewise(side *to, size_t flight_index, span bytes) {
  (void)flight_index;
  while (bytes.size > 0) {
    side_receive(to, span_take(&bytes, 1));
  }
}

static void deliver_split(side *to, size_t flight_index, span bytes) {
  (void)flight_index;
  side_receive(to, span_take(&bytes, target_offset));
  side_receive(to, bytes);
}

static size_t amount_heard(const side *self) {
  return self->early_data.size + self->data.size + self->confirmed + self->peer_closed;
}

static void deliver_flipped(side *to, size_t flight_index, span bytes) {
  uint8_t *copy = scratch_copy(bytes);
  if (flight_index == target_flight) {
    heard_before_flip = amount_heard(to);
    copy[target_offset] ^= (uint8_t)(1U << (target_offset % 8));
  }
  side_receive(to, (span){copy, bytes.size});
}

TEST(every_mode_survives_arriving_byte_by_byte) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
      const conversation *talk = mode_conversation(which);
      note("%s, as the %s", mode_name(which), role_name(ROLES[i]));
      side self;
      CHECK(conversation_replay(talk, ROLES[i], deliver_bytewise, &self));
      side_free(&self);
    }
  }
}

static size_t longest_flight_to(const conversation *talk, itls_role role) {
  size_t longest = 0;
  for (const flight *each = talk->flights; each < talk->flights + talk->flight_count; each++) {
    longest = each->from != role && each->bytes.size > longest ? each->bytes.size : longest;
  }
  return longest;
}

TEST(every_flight_survives_a_split_at_every_offset) {
  const conversation *talk = mode_conversation(MODE_FULL);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    for (target_offset = 1; target_offset < longest_flight_to(talk, ROLES[i]); target_offset++) {
      note("as the %s, at offset %zu", role_name(ROLES[i]), target_offset);
      side self;
      CHECK(conversation_replay(talk, ROLES[i], deliver_split, &self));
      side_free(&self);
    }
  }
}

static void flip_one_byte(const conversation *talk) {
  const flight *target = &talk->flights[target_flight];
  note("flight %zu, byte %zu", target_flight, target_offset);
  side self;
  bool exact = conversation_replay(talk, ROLES[1 - target->from], deliver_flipped, &self);
  // A flight of this mode has at most one plaintext record, its first. RFC 8446, section 5.1 has that
  // record's version ignored, and nothing else goes unprotected.
  bool is_legacy_version = target->bytes.data[0] == HANDSHAKE && (target_offset == 1 || target_offset == 2);
  CHECK_NUMBER(exact, is_legacy_version);
  if (!is_legacy_version) {
    CHECK_NUMBER(amount_heard(&self), heard_before_flip);
    CHECK(self.fault != ITLS_FAULT_INTERNAL && self.fault != ITLS_FAULT_MISUSE);
  }
  side_free(&self);
}

TEST(nothing_is_delivered_or_confirmed_after_a_flip_in_any_byte) {
  const conversation *talk = mode_conversation(MODE_FULL);
  size_t blocks = live_blocks();
  CHECK_NUMBER(talk->flight_count, 7);
  for (target_flight = 0; target_flight < talk->flight_count; target_flight++) {
    for (target_offset = 0; target_offset < talk->flights[target_flight].bytes.size; target_offset++) {
      flip_one_byte(talk);
      CHECK_NUMBER(live_blocks(), blocks);
    }
  }
}

// Returns how many bytes there were to flip.
static size_t flip_each_byte_of_hello(mode which) {
  const conversation *talk = mode_conversation(which);
  const flight *target = &talk->flights[target_flight];
  size_t size = (size_t)target->bytes.data[3] << 8 | target->bytes.data[4];
  size_t blocks = live_blocks();
  size_t step = size > ML_KEM_CIPHERTEXT_SIZE ? 11 : 1;
  for (target_offset = RECORD_HEADER_SIZE; target_offset < RECORD_HEADER_SIZE + size; target_offset += step) {
    note("%s, flight %zu, byte %zu", mode_name(which), target_flight, target_offset);
    side self;
    CHECK(!conversation_replay(talk, ROLES[1 - target->from], deliver_flipped, &self));
    CHECK(!self.open && amount_heard(&self) == 0);
    CHECK(self.fault != ITLS_FAULT_INTERNAL && self.fault != ITLS_FAULT_MISUSE);
    side_free(&self);
    CHECK_NUMBER(live_blocks(), blocks);
  }
  return size;
}

// This takes damaged tickets, binders and key shares past the decoders, in the modes that are cheap to run.
TEST(nothing_opens_after_a_flip_in_either_first_hello_of_a_mode_without_pairings) {
  for (mode which = MODE_PSK_DHE_KE; which < MODE_COUNT; which++) {
    for (target_flight = 0; target_flight < 2; target_flight++) {
      CHECK(flip_each_byte_of_hello(which) > RANDOM_SIZE);
    }
  }
}
