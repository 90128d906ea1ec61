// ITLS_FAULT_MISUSE means that nothing was done. After each call of a conversation, every call that is wrong
// at that point is made, and the conversation must still come out byte for byte.
#include "harness/check.h"
#include "harness/modes.h"

static const uint8_t BYTES[256] = {0};

static void misuse_start(itls_connection *connection, const side *self) {
  if (self->started) {
    CHECK_FAULT(itls_start(connection), MISUSE);
  }
  if (self->started || self->given.config.role == ITLS_ROLE_SERVER) {
    CHECK_FAULT(itls_start_early(connection, 1), MISUSE);
  }
}

// No conversation here is on datagrams.
static void misuse_datagrams(itls_connection *connection) {
  CHECK_FAULT(itls_advance(connection, 0), MISUSE);
  CHECK_FAULT(itls_set_source(connection, BYTES, 1), MISUSE);
  CHECK_FAULT(itls_set_close_message(connection, BYTES, 1), MISUSE);
}

static void misuse_input(itls_connection *connection, const side *self) {
  size_t taken = 1;
  if (!self->paused) {
    CHECK_FAULT(itls_proceed(connection, &(itls_answer){.refusal = ITLS_FAULT_ACCESS_DENIED}), MISUSE);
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
  CHECK_FAULT(itls_export(connection, (span){BYTES, 250}, NO_BYTES, out, 1), MISUSE);
  CHECK_FAULT(itls_export(connection, (span){BYTES, 1}, NO_BYTES, out, (255 * 48) + 1), MISUSE);
  if (!open) {
    CHECK_FAULT(itls_export(connection, (span){BYTES, 1}, NO_BYTES, out, 1), MISUSE);
  }
  CHECK_NUMBER(out[0], 0x55);
}

static void misuse_everything(side *self) {
  size_t events = self->events;
  size_t allocations = host.allocations.uses;
  size_t draws = host.randomness.uses;
  misuse_start(self->connection, self);
  misuse_datagrams(self->connection);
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
