#include "conversation.h"

#include "check.h"
#include "vectors.h"

const itls_role ROLES[2] = {ITLS_ROLE_CLIENT, ITLS_ROLE_SERVER};

const char *role_name(itls_role role) { return role == ITLS_ROLE_CLIENT ? "client" : "server"; }

conversation conversation_between(member client, uint32_t scheme, uint16_t suite) {
  static const uint8_t SEALING_KEY[ITLS_SEALING_KEY_SIZE] = {0, 0, 0, 1, 0x5e, 0xa1};
  static uint32_t next_seed = 1;
  uint8_t suites[2];
  store_uint(suites, suite, sizeof suites);

  conversation talk = {0};
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    setup *each = &talk.of[i];
    *each = setup_for(ROLES[i]);
    each->config.keyring = cast_keyring(ROLES[i] == ITLS_ROLE_CLIENT ? client : GATEWAY);
    each->time = vector_number(ITLS_VECTORS, "time");
    each->dice.seed = next_seed++ << 16;
    set_suites(each, SPAN_OF(suites));
  }
  setup *own = &talk.of[ITLS_ROLE_CLIENT];
  own->config.client.scheme = scheme;
  own->config.client.shows_name = true;
  own->config.client.has_no_clock = client == STALE_SENSOR;
  own->config.client.peer_name = itls_text("gateway");
  if (client == VENDOR_SENSOR) {
    own->config.client.peer_authority = itls_authority_hash(cast_authority(PLANT));
  }
  talk.of[ITLS_ROLE_SERVER].config.sealing_keys = SPAN_OF(SEALING_KEY);
  return talk;
}

static bool has_heard(const side *self, const char *word) {
  return span_equal(tape_span(&self->data), itls_text(word));
}

// The application's part, after each flight.
static void speak(side *self) {
  if (self->given.config.role == ITLS_ROLE_SERVER) {
    if (self->messages_sent == 0 && has_heard(self, "ping")) {
      side_send(self, ITLS_KIND_BINARY, itls_text("PING"));
    }
  } else if (self->messages_sent == 0 && self->confirmed) {
    side_send(self, ITLS_KIND_TEXT, itls_text("ping"));
  } else if (!self->closed && has_heard(self, "PING")) {
    side_close(self);
  }
}

static bool has_heard_it_out(const side *self) {
  return self->fault == ITLS_OK &&
         (self->given.config.role == ITLS_ROLE_CLIENT ? self->closed : self->peer_closed);
}

static void run_both(conversation *talk, side sides[2], bool with_application) {
  side_start(&sides[ITLS_ROLE_CLIENT], &talk->of[ITLS_ROLE_CLIENT]);
  side_start(&sides[ITLS_ROLE_SERVER], &talk->of[ITLS_ROLE_SERVER]);
  talk->flight_count = 0;
  for (size_t from = 0; sides[from].output.size > 0; from = 1 - from) {
    CHECK(talk->flight_count < MAX_FLIGHTS);
    span bytes = tape_take(&sides[from].output);
    talk->flights[talk->flight_count++] = (flight){ROLES[from], bytes};
    side_receive(&sides[1 - from], bytes);
    if (with_application) {
      speak(&sides[1 - from]);
    }
  }
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_OK(sides[i].fault);
    CHECK(with_application ? has_heard_it_out(&sides[i]) : sides[i].confirmed);
  }
}

void conversation_record(conversation *talk, side sides[2]) { run_both(talk, sides, true); }

void conversation_connect(const conversation *talk, side sides[2]) {
  conversation copy = *talk;
  run_both(&copy, sides, false);
}

bool conversation_replay(const conversation *talk, itls_role role, courier deliver, side *self) {
  bool exact = true;
  size_t written = 0;
  side_start(self, &talk->of[role]);
  for (size_t i = 0; i < talk->flight_count; i++) {
    span bytes = talk->flights[i].bytes;
    if (talk->flights[i].from == role) {
      span fresh = tape_span(&self->output);
      span_take(&fresh, written);
      exact &= span_equal(fresh, bytes);
      written = self->output.size;
      continue;
    }
    if (deliver == NULL) {
      side_receive(self, bytes);
    } else {
      deliver(self, i, bytes);
    }
    speak(self);
  }
  return exact && written == self->output.size && has_heard_it_out(self);
}

span conversation_bytes_from(const conversation *talk, itls_role role) {
  tape joined = {0};
  for (size_t i = 0; i < talk->flight_count; i++) {
    if (talk->flights[i].from == role) {
      tape_add(&joined, talk->flights[i].bytes);
    }
  }
  return tape_span(&joined);
}
