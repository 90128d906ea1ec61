#include "run.h"

typedef struct {
  vector_run *run;
  const known_handshake *known;
  itls_role role;
  itls_connection *connection;
  kept_ticket *issued;

  itls_bytes unwritten;  // the rest of the flight that it should be writing
  bool has_strayed;      // from the known bytes
  itls_bytes unheard[2]; // the rest of the peer's data, and of its early data
  bool is_confirmed;
  bool has_peer_closed;
  bool has_spoken;

  bool is_paused;
  itls_event_type pause;
  uint8_t *job; // a copy, and then room for its result
} player;

enum { JOB_ROOM = ITLS_AGREEMENT_JOB_SIZE + ITLS_AGREEMENT_RESULT_SIZE };

static void compare(player *self, itls_bytes *expected, itls_bytes actual) {
  self->has_strayed |= !same_bytes(take_bytes(expected, actual.size), actual);
}

static void on_event(void *user, const itls_event *event) {
  player *self = user;
  if (itls_event_is_pause(event->type)) {
    self->is_paused = true;
    self->pause = event->type;
  }
  self->is_confirmed |= event->type == ITLS_EVENT_CONFIRMED;
  self->has_peer_closed |= event->type == ITLS_EVENT_PEER_CLOSED;
  if (event->type == ITLS_EVENT_OUTPUT) {
    compare(self, &self->unwritten, event->output.bytes);
  } else if (event->type == ITLS_EVENT_DATA) {
    compare(self, &self->unheard[event->data.is_early], event->data.bytes);
  } else if (event->type == ITLS_EVENT_TICKET && event->ticket.state.size <= MAX_TICKET_SIZE) {
    self->issued->size = event->ticket.state.size;
    memcpy(self->issued->bytes, event->ticket.state.data, self->issued->size);
  } else if (event->type == ITLS_EVENT_AGREEMENT) {
    memcpy(self->job, event->agreement.job.data, ITLS_AGREEMENT_JOB_SIZE);
  }
}

static itls_bytes ticket_used(const player *self) {
  const kept_ticket *kept = &self->run->tickets[self->known->ticket_from];
  return (itls_bytes){kept->bytes, self->known->offered_mode == ITLS_MODE_TICKET ? kept->size : 0};
}

static itls_fault proceed(player *self) {
  itls_answer answer = {.refusal = ITLS_OK};
  // The vectors' client offers a ticket a second time, but a server's store gives it up only once.
  if (self->pause == ITLS_EVENT_TAKE_TICKET) {
    answer.bytes = ticket_used(self);
    self->run->tickets[self->known->ticket_from].size = 0;
  } else if (self->pause == ITLS_EVENT_AGREEMENT) {
    uint8_t *result = self->job + ITLS_AGREEMENT_JOB_SIZE;
    answer.refusal = self->run->options->run_deferred(self->job, result);
    answer.bytes = (itls_bytes){result, ITLS_AGREEMENT_RESULT_SIZE};
  }
  self->is_paused = false;
  return itls_proceed(self->connection, &answer);
}

static itls_fault receive(player *self, itls_bytes flight) {
  itls_fault fault = ITLS_OK;
  while (fault == ITLS_OK && (self->is_paused || flight.size > 0)) {
    size_t taken = 0;
    fault =
        self->is_paused ? proceed(self) : itls_receive(self->connection, flight.data, flight.size, &taken);
    take_bytes(&flight, taken);
  }
  return fault;
}

static itls_fault send(const player *self, itls_message_kind kind, itls_bytes payload) {
  itls_fault fault = itls_begin_message(self->connection, kind, (uint32_t)payload.size);
  return fault == ITLS_OK ? itls_write(self->connection, payload.data, payload.size) : fault;
}

// The application's part, after each of the peer's flights.
static itls_fault speak(player *self) {
  bool is_client = self->role == ITLS_ROLE_CLIENT;
  bool has_heard = self->unheard[0].size == 0;
  if (!self->has_spoken && (is_client ? self->is_confirmed : has_heard)) {
    self->has_spoken = true;
    return is_client ? send(self, ITLS_KIND_TEXT, itls_text("ping"))
                     : send(self, ITLS_KIND_BINARY, itls_text("PING"));
  }
  return is_client && has_heard ? itls_close(self->connection) : ITLS_OK;
}

static itls_fault start(const player *self) {
  itls_bytes early = self->known->early_message;
  if (self->role == ITLS_ROLE_SERVER || early.size == 0) {
    return itls_start(self->connection);
  }
  itls_fault fault = itls_start_early(self->connection, (uint32_t)early.size);
  return fault == ITLS_OK ? send(self, ITLS_KIND_TEXT, early) : fault;
}

static itls_fault create(player *self) {
  static const uint8_t SEALING_KEY[ITLS_SEALING_KEY_SIZE] = {0, 0, 0, 1, 0x5e, 0xa1};
  const known_handshake *known = self->known;
  const known_identity *server = &IDENTITIES[known->identity[ITLS_ROLE_SERVER]];
  itls_config config;
  itls_config_init(&config, self->role);
  config.keyring = self->run->keyrings[known->identity[self->role]];
  config.on_event = on_event;
  config.user = self;
  config.suites[0] = known->suite;
  config.suites[1] = 0;
  config.first_contact = known->offered_mode == ITLS_MODE_FIRST_CONTACT;
  config.sealing_keys = (itls_bytes){SEALING_KEY, sizeof SEALING_KEY};
  config.client.peer_name = server->name;
  config.client.peer_authority = AUTHORITIES[server->authority].hash;
  config.client.scheme = known->scheme;
  config.client.shows_name = known->shows_name;
  config.client.has_no_clock = known->stale_epoch != 0;
  config.client.ticket = ticket_used(self);
  config.server.defers_agreement = self->job != NULL;
  return itls_connection_new(&self->connection, self->run->context, &config);
}

static outcome check_ending(const player *self) {
  const known_handshake *known = self->known;
  itls_info info = itls_get_info(self->connection);
  EXPECT(self->is_confirmed && self->has_peer_closed == (self->role == ITLS_ROLE_SERVER));
  EXPECT(self->unheard[0].size == 0 && self->unheard[1].size == 0 && self->issued->size > 0);
  EXPECT(self->run->draws.random.size == 0 && self->run->draws.ephemerals.size == 0);
  EXPECT(info.mode == (known->is_early_accepted ? known->offered_mode : ITLS_MODE_FULL));
  EXPECT(info.scheme == known->scheme && info.suite == known->suite);
  EXPECT(same_bytes(
      info.peer.name,
      IDENTITIES[known->identity[self->role == ITLS_ROLE_CLIENT ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT]]
          .name));
  return NULL;
}

// Each turn takes in the peer's flight, if there is one, and must then write the next.
static outcome play(player *self) {
  const itls_bytes *flights = self->known->flights;
  itls_set_time(self->connection, KNOWN_TIME);
  self->unwritten = self->role == ITLS_ROLE_CLIENT ? flights[0] : (itls_bytes){0};
  EXPECT(start(self) == ITLS_OK);
  for (size_t i = 1 - self->role; i < MAX_FLIGHTS && flights[i].size > 0; i += 2) {
    EXPECT(!self->has_strayed && self->unwritten.size == 0);
    self->unwritten = i + 1 < MAX_FLIGHTS ? flights[i + 1] : (itls_bytes){0};
    EXPECT(receive(self, flights[i]) == ITLS_OK && speak(self) == ITLS_OK);
  }
  EXPECT(!self->has_strayed && self->unwritten.size == 0);
  return check_ending(self);
}

outcome play_handshake(vector_run *run, size_t index, itls_role role) {
  const known_handshake *known = &HANDSHAKES[index];
  bool is_server = role == ITLS_ROLE_SERVER;
  player self = {.run = run, .known = known, .role = role, .issued = &run->tickets[index]};
  self.issued->size = 0;
  self.unheard[0] = itls_text(is_server ? "ping" : "PING");
  self.unheard[1] = is_server && known->is_early_accepted ? known->early_message : (itls_bytes){0};
  self.job = run->options->run_deferred == NULL ? NULL : itls_allocate(run->context, JOB_ROOM);
  run->draws = known->draws[role];
  itls_fault fault = create(&self);
  outcome result = fault == ITLS_FAULT_NOT_BUILT ? NOT_BUILT : itls_fault_name(fault);
  if (fault == ITLS_OK) {
    result = play(&self);
  }
  itls_connection_free(self.connection);
  itls_release(run->context, self.job, JOB_ROOM);
  return result;
}
