// The handshakes of test/vectors/itls.json and itls-hidden.json, each role alone against the vector's other
// side.
#include <stdio.h>

#include "handshake/messages/messages.h"
#include "harness/check.h"
#include "harness/conversation.h"
#include "harness/vectors.h"
#include "record/traffic.h"

enum { HANDSHAKE_COUNT = 14, HIDDEN_COUNT = 7, RANDOM_AT = RECORD_HEADER_SIZE + MESSAGE_HEADER_SIZE + 2 };

// The ticket that each handshake left with the role under test.
typedef struct {
  span id;
  span kept;
} issued_ticket;

static const struct {
  const char *label;
  const char *key;
} SECRETS[] = {
    {"CLIENT_EARLY_TRAFFIC_SECRET", "secrets.client_early_traffic_secret"},
    {"CLIENT_HANDSHAKE_TRAFFIC_SECRET", "secrets.client_handshake_traffic_secret"},
    {"SERVER_HANDSHAKE_TRAFFIC_SECRET", "secrets.server_handshake_traffic_secret"},
    {"CLIENT_TRAFFIC_SECRET_0", "secrets.client_application_traffic_secret"},
    {"SERVER_TRAFFIC_SECRET_0", "secrets.server_application_traffic_secret"},
};

static bool has_retry(const vector *known) { return vector_has(known, "first_hello.x"); }

static bool hides_name(const vector *known) { return vector_has(known, "secrets.hiding_key"); }

static bool offers_early_data(const vector *known) { return vector_has(known, "early_message"); }

static bool accepts_early_data(const vector *known) { return vector_is(known, "early_accepted", "true"); }

static bool uses_ticket(const vector *known) { return vector_has(known, "ticket_used.ticket"); }

static span random_of(const flight *hello) { return (span){hello->bytes.data + RANDOM_AT, RANDOM_SIZE}; }

static const flight *server_hello_flight(const vector *known, const conversation *talk) {
  return &talk->flights[has_retry(known) ? 3 : 1];
}

// The id is in the NewSessionTicket, which is the server's flight after its hello.
static span issued_ticket_id(const vector *known, const conversation *talk) {
  span sealed = server_hello_flight(known, talk)[2].bytes;
  const cipher_suite *suite = suite_by_id(vector_number(known, "suite"));
  secret from = {{.size = suite->hash}, "tls13 "};
  span_copy(from.value.data, vector_bytes(known, "secrets.server_application_traffic_secret"));
  traffic keys;
  uint8_t type = 0;
  span message = NO_BYTES;
  new_session_ticket ticket;
  traffic_start(&keys, ITLS_LEVEL_APPLICATION, suite, &from, NULL);
  CHECK_OK(traffic_open(&keys, scratch_copy(sealed), sealed.size, &type, &message));
  CHECK_OK(decode_new_session_ticket(&(parse){0}, message, &ticket));
  return ticket.ticket;
}

static span join(span a, span b) {
  tape joined = {0};
  tape_add(&joined, a);
  tape_add(&joined, b);
  return tape_span(&joined);
}

static member client_of(const vector *known) {
  if (has_retry(known)) {
    CHECK_NUMBER(vector_number(known, "first_hello.epoch"), STALE_EPOCH);
    return STALE_SENSOR;
  }
  return vector_is(known, "client", "sensor-17") ? SENSOR : VENDOR_SENSOR;
}

static conversation conversation_of(const vector *known) {
  conversation talk = conversation_between(client_of(known), vector_number(known, "scheme"),
                                           (uint16_t)vector_number(known, "suite"));
  talk.flight_count = vector_count(known, "flights");
  CHECK(talk.flight_count <= MAX_FLIGHTS);
  for (size_t i = 0; i < talk.flight_count; i++) {
    vector item = vector_item(known, "flights", i);
    talk.flights[i].from = vector_is(&item, "from", "client") ? ITLS_ROLE_CLIENT : ITLS_ROLE_SERVER;
    talk.flights[i].bytes = vector_bytes(&item, "bytes");
  }
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    talk.of[i].config.logs_keys = true;
    talk.of[i].config.first_contact = offers_early_data(known) && !uses_ticket(known);
  }

  setup *client = &talk.of[ITLS_ROLE_CLIENT];
  span first_x = has_retry(known) ? vector_bytes(known, "first_hello.x") : NO_BYTES;
  client->config.client.shows_name = !hides_name(known);
  client->dice.bytes = random_of(&talk.flights[0]);
  client->dice.ephemerals = join(first_x, vector_bytes(known, "inputs.x"));
  if (offers_early_data(known)) {
    client->early_message = itls_text(vector_text(known, "early_message"));
  }
  setup *server = &talk.of[ITLS_ROLE_SERVER];
  server->dice.bytes = join(random_of(server_hello_flight(known, &talk)), issued_ticket_id(known, &talk));
  server->dice.ephemerals = join(vector_bytes(known, "inputs.y"), vector_bytes(known, "inputs.r"));
  return talk;
}

// The vectors' client offers a ticket a second time, but the server's store gives it up only once.
static void hand_out_ticket(const vector *known, setup *to, issued_ticket *tickets) {
  span id = vector_bytes(known, "ticket_used.ticket");
  size_t i = 0;
  while (!span_equal(tickets[i].id, id)) {
    i++;
    CHECK(i < HANDSHAKE_COUNT);
  }
  if (to->config.role == ITLS_ROLE_CLIENT) {
    to->config.client.ticket = tickets[i].kept;
  } else {
    to->stored_ticket = tickets[i].kept;
    tickets[i].kept = NO_BYTES;
  }
}

static void check_key_log(const vector *known, const conversation *talk, const side *self) {
  char random[(2 * RANDOM_SIZE) + 1];
  for (size_t i = 0; i < RANDOM_SIZE; i++) {
    (void)snprintf(random + (2 * i), 3, "%02x", random_of(&talk->flights[0]).data[i]);
  }
  bool has_early_key =
      self->given.config.role == ITLS_ROLE_CLIENT ? offers_early_data(known) : accepts_early_data(known);
  span log = tape_span(&self->key_log);
  char line[256];
  for (size_t i = has_early_key ? 0 : 1; i < COUNT_OF(SECRETS); i++) {
    const char *value = vector_text(known, SECRETS[i].key);
    int size = snprintf(line, sizeof line, "%s %s %s\n", SECRETS[i].label, random, value);
    CHECK_TEXT(span_take(&log, (size_t)size), line);
  }
  // The vectors do not give its value; RFC 8448 checks the derivation.
  int size = snprintf(line, sizeof line, "EXPORTER_SECRET %s ", random);
  CHECK_TEXT(span_take(&log, (size_t)size), line);
  CHECK_NUMBER(log.size, (2 * (size_t)suite_by_id(vector_number(known, "suite"))->hash) + 1);
}

static void check_facts(const vector *known, const side *self) {
  itls_mode mode = ITLS_MODE_FULL;
  itls_early_data early = offers_early_data(known) ? ITLS_EARLY_DECLINED : ITLS_EARLY_NONE;
  if (accepts_early_data(known)) {
    mode = uses_ticket(known) ? ITLS_MODE_TICKET : ITLS_MODE_FIRST_CONTACT;
    early = ITLS_EARLY_ACCEPTED;
  }
  CHECK_NUMBER(itls_get_info(self->connection).mode, mode);
  CHECK_NUMBER(itls_get_info(self->connection).early_data, early);
  CHECK_NUMBER(itls_get_info(self->connection).scheme, vector_number(known, "scheme"));
  CHECK_NUMBER(itls_get_info(self->connection).suite, vector_number(known, "suite"));

  bool is_client = self->given.config.role == ITLS_ROLE_CLIENT;
  bool peer_is_vendors = !is_client && client_of(known) == VENDOR_SENSOR;
  CHECK_TEXT(itls_get_info(self->connection).peer.name, vector_text(known, is_client ? "server" : "client"));
  CHECK_TEXT(itls_get_info(self->connection).peer.domain,
             peer_is_vendors ? "vendor.example" : "plant.example");
}

static void check_what_the_server_heard(const vector *known, const side *self) {
  const char *first = has_retry(known) ? "admit admit work" : "admit work";
  if (uses_ticket(known)) {
    first = "admit take-ticket work";
  } else if (offers_early_data(known)) {
    first = hides_name(known) ? "admit work check-replay" : "admit check-replay work";
  }
  bool early = accepts_early_data(known);
  char story[128];
  (void)snprintf(story, sizeof story, "%s authorize %s confirmed text peer-closed", first,
                 early ? "open early-text ticket" : "ticket open");
  CHECK_TEXT(tape_span(&self->story), story);
  CHECK_TEXT(tape_span(&self->early_data), early ? vector_text(known, "early_message") : "");
  CHECK_TEXT(tape_span(&self->data), "ping");
}

static void check_what_the_client_heard(const side *self) {
  CHECK_TEXT(tape_span(&self->story), "open ticket confirmed binary");
  CHECK_TEXT(tape_span(&self->early_data), "");
  CHECK_TEXT(tape_span(&self->data), "PING");
}

static void play_all(const vector *file, size_t count, itls_role role) {
  issued_ticket tickets[HANDSHAKE_COUNT] = {0};
  CHECK_NUMBER(vector_count(file, "handshakes"), count);
  for (size_t i = 0; i < count; i++) {
    vector known = vector_item(file, "handshakes", i);
    note("%s, as the %s", vector_text(&known, "title"), role_name(role));
    conversation talk = conversation_of(&known);
    if (uses_ticket(&known)) {
      hand_out_ticket(&known, &talk.of[role], tickets);
    }
    side self;
    bool exact = conversation_replay(&talk, role, NULL, &self);
    CHECK_BYTES(tape_span(&self.output), conversation_bytes_from(&talk, role));
    CHECK_OK(self.fault);
    CHECK(exact);
    check_key_log(&known, &talk, &self);
    check_facts(&known, &self);
    if (role == ITLS_ROLE_CLIENT) {
      check_what_the_client_heard(&self);
    } else {
      check_what_the_server_heard(&known, &self);
    }
    tickets[i] = (issued_ticket){issued_ticket_id(&known, &talk), self.ticket};
    side_free(&self);
  }
}

TEST(the_client_writes_each_handshake_byte_for_byte) {
  play_all(ITLS_VECTORS, HANDSHAKE_COUNT, ITLS_ROLE_CLIENT);
}

TEST(the_server_writes_each_handshake_byte_for_byte) {
  play_all(ITLS_VECTORS, HANDSHAKE_COUNT, ITLS_ROLE_SERVER);
}

TEST(both_roles_write_each_hidden_handshake_byte_for_byte) {
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    play_all(&(const vector){"itls-hidden"}, HIDDEN_COUNT, ROLES[i]);
  }
}
