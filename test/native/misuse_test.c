// ITLS_FAULT_MISUSE means that nothing was done. After each call of a conversation, every call that is wrong
// at that point is made, and the conversation must still come out byte for byte.
#include "harness/check.h"
#include "harness/modes.h"

static const uint8_t BYTES[256] = {0};

static void misuse_options(itls_connection *connection, bool started) {
  CHECK_FAULT(itls_set_number(connection, ITLS_NUMBER_COUNT, 1), MISUSE);
  CHECK_FAULT(itls_set_number(connection, ITLS_NUMBER_SCHEME, 3), MISUSE);
  CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_COUNT, BYTES, 1), MISUSE);
  CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_SUITES, from_hex("13011306").data, 4), MISUSE);
  CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_SUITES, from_hex("130113").data, 3), MISUSE);
  CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_ALPN, from_hex("0268").data, 2), MISUSE);
  CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_SEALING_KEYS, BYTES, ITLS_SEALING_KEY_SIZE - 1), MISUSE);
  if (started) {
    CHECK_FAULT(itls_set_number(connection, ITLS_NUMBER_MAX_MESSAGE, 1), MISUSE);
    CHECK_FAULT(itls_set_bytes(connection, ITLS_BYTES_PEER_NAME, BYTES, 1), MISUSE);
    CHECK_FAULT(itls_start(connection, false, 0), MISUSE);
  }
}

static void misuse_input(itls_connection *connection, const side *self) {
  size_t taken = 1;
  if (!self->paused) {
    CHECK_FAULT(itls_answer(connection, ITLS_FAULT_ACCESS_DENIED, NULL, 0), MISUSE);
  }
  if (!self->started) {
    CHECK_FAULT(itls_receive(connection, BYTES, 1, &taken), MISUSE);
    CHECK_NUMBER(taken, 0);
  } else if (self->paused) { // no misuse, but nothing may be done either
    CHECK_OK(itls_receive(connection, BYTES, 1, &taken));
    CHECK_NUMBER(taken, 0);
  }
}

// No message of a conversation, early or not, is as long as BYTES.
static void misuse_output(itls_connection *connection, const side *self) {
  bool is_stream = side_is_stream(self);
  bool may_send = self->open && !self->closed;
  if (!may_send || !is_stream) {
    CHECK_FAULT(itls_write(connection, BYTES, sizeof BYTES), MISUSE);
  }
  if (!may_send || is_stream || self->mid_message) {
    CHECK_FAULT(itls_begin_message(connection, ITLS_KIND_BINARY, sizeof BYTES), MISUSE);
  }
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a host can pass the reserved kind
  CHECK_FAULT(itls_begin_message(connection, (itls_message_kind)3, 1), MISUSE);
  if (!may_send) {
    CHECK_FAULT(itls_update_keys(connection, true), MISUSE);
  }
  if (!self->open || self->mid_message) {
    CHECK_FAULT(itls_close(connection), MISUSE);
  }
}

static void misuse_exporter(itls_connection *connection, bool open) {
  uint8_t out[1] = {0x55};
  CHECK_FAULT(itls_export(connection, BYTES, 250, NULL, 0, out, 1), MISUSE);
  CHECK_FAULT(itls_export(connection, BYTES, 1, NULL, 0, out, (255 * 48) + 1), MISUSE);
  if (!open) {
    CHECK_FAULT(itls_export(connection, BYTES, 1, NULL, 0, out, 1), MISUSE);
  }
  CHECK_NUMBER(out[0], 0x55);
}

static void misuse_everything(side *self) {
  size_t events = self->events;
  size_t allocations = host.allocations.uses;
  size_t draws = host.randomness.uses;
  misuse_options(self->connection, self->started);
  misuse_input(self->connection, self);
  misuse_output(self->connection, self);
  misuse_exporter(self->connection, self->open);
  CHECK_NUMBER(self->events, events);
  CHECK_NUMBER(host.allocations.uses, allocations);
  CHECK_NUMBER(host.randomness.uses, draws);
}

TEST(wrong_calls_change_nothing_in_any_state_of_any_mode) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    conversation talk = *mode_conversation(which);
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
      note("%s, as the %s", mode_name(which), role_name(ROLES[i]));
      talk.of[i].after_call = misuse_everything;
      side self;
      CHECK(conversation_replay(&talk, ROLES[i], NULL, &self));
      side_free(&self);
    }
  }
}

TEST(starting_without_suites_can_be_put_right) {
  itls_connection *connection = itls_new(ITLS_ROLE_SERVER, cast_keyring(GATEWAY));
  CHECK_FAULT(itls_start(connection, false, 0), MISUSE);
  CHECK_OK(itls_set_bytes(connection, ITLS_BYTES_SUITES, from_hex("1301").data, 2));
  CHECK_OK(itls_start(connection, false, 0));
  itls_free(connection);
}
