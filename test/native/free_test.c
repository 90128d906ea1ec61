// itls_connection_free is safe after any call, and leaves nothing behind.
#include "harness/check.h"
#include "harness/modes.h"

static size_t last_call;
static uint32_t pauses_freed_in; // a bit for each itls_event_type

static void free_at_last_call(side *self) {
  if (self->calls == last_call) {
    pauses_freed_in |= self->paused ? 1U << self->pause : 0;
    size_t events = self->events;
    side_free(self);
    CHECK_NUMBER(self->events, events);
  }
}

// So that some of the states hold a partial record.
static void deliver_in_halves(side *to, size_t flight_index, span bytes) {
  (void)flight_index;
  side_receive(to, span_take(&bytes, bytes.size / 2));
  side_receive(to, bytes);
}

static void free_after_each_call(mode which, itls_role role) {
  conversation talk = *mode_conversation(which);
  talk.of[role].after_call = free_at_last_call;
  size_t blocks = live_blocks();
  bool finished = false;
  for (last_call = 1; !finished; last_call++) {
    note("%s, as the %s, after call %zu", mode_name(which), role_name(role), last_call);
    side self;
    finished = conversation_replay(&talk, role, deliver_in_halves, &self);
    // From here on the other modes are alike.
    finished |= self.confirmed && which != MODE_FULL && which != MODE_RESUMED_CLIENT_OFFLOAD;
    CHECK_OK(self.fault);
    CHECK(self.connection == NULL);
    CHECK_NUMBER(live_blocks(), blocks);
  }
}

TEST(a_connection_is_freed_in_every_state_of_every_mode) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    free_after_each_call(which, ITLS_ROLE_CLIENT);
    free_after_each_call(which, ITLS_ROLE_SERVER);
  }
  static const itls_event_type PAUSES[] = {ITLS_EVENT_ADMIT, ITLS_EVENT_TAKE_TICKET, ITLS_EVENT_CHECK_REPLAY,
                                           ITLS_EVENT_WORK,  ITLS_EVENT_AUTHORIZE,   ITLS_EVENT_FIND_PSK,
                                           ITLS_EVENT_SPEND, ITLS_EVENT_SOLVE};
  for (size_t i = 0; i < COUNT_OF(PAUSES); i++) {
    note("the pause %u", (unsigned)PAUSES[i]);
    CHECK((pauses_freed_in >> PAUSES[i] & 1) == 1);
  }
}

TEST(an_idle_connection_holds_itself_and_its_names) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    const conversation *talk = mode_conversation(which);
    size_t blocks = live_blocks();
    side sides[2];
    note("%s", mode_name(which));
    conversation_connect(talk, sides);
    // A client that will offload also holds the message that it will send at its close.
    CHECK_NUMBER(live_blocks(), blocks + 4 + (which == MODE_RESUMED_CLIENT_OFFLOAD));
    side_free(&sides[0]);
    side_free(&sides[1]);
  }
}
