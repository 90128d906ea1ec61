// Each mode's conversation over datagrams: on a good link, on one that damages and loses, and without memory.
#include "common/reader.h"
#include "connection/connection.h"
#include "harness/check.h"
#include "harness/modes.h"
#include "record/dtls/datagram.h"

enum { MTU = 99, STEP_MS = 100, MOST_STEPS = 2000 };

// Gives `to` whatever becomes of the count-th datagram.
typedef void (*link_fn)(side *to, span bytes, size_t count);

static uint64_t now_ms;

static bool is_alive(const side *self) { return self->connection != NULL && self->fault == ITLS_OK; }

static void advance(side *self) {
  if (is_alive(self) && !self->ended) {
    side_leave(self, itls_advance(side_enter(self), now_ms));
  }
}

static void deliver(side *to, span bytes, size_t count) {
  (void)count;
  if (!to->ended && bytes.size > 0) {
    side_receive(to, bytes);
    advance(to);
  }
}

static void lose_and_repeat(side *to, span bytes, size_t count) {
  // Not in a short cycle, which the retransmissions could fall in with.
  for (size_t copies = (((uint32_t)count * 2654435761U) >> 16) % 3; copies > 0; copies--) {
    deliver(to, bytes, count);
  }
}

// A damaged ClientHello or retry can pass for a true one, so plaintext is only cut.
static void damage_first(side *to, span bytes, size_t count) {
  for (size_t at = 0; at < bytes.size; at++) {
    deliver(to, (span){bytes.data, at}, count);
    if (bytes.data[0] >= 0x20) {
      uint8_t flipped[MTU];
      span_copy(flipped, bytes);
      flipped[at] ^= (uint8_t)(1 << (at % 8));
      deliver(to, (span){flipped, bytes.size}, count);
    }
  }
  deliver(to, bytes, count);
}

static void take_turn(side *from, side *to, link_fn carry, size_t *count) {
  advance(from);
  parse state = {0};
  for (reader in = reader_start(&state, tape_take(&from->output)); reader_has_more(&in);) {
    span bytes = read_vector(&in, 2, 1, NULL);
    CHECK(bytes.size <= MTU);
    carry(to, bytes, ++*count);
  }
  now_ms += STEP_MS;
}

static void exchange(side sides[2]) {
  size_t count = 0;
  for (size_t step = 0; step < 8; step++) {
    take_turn(&sides[step % 2], &sides[1 - (step % 2)], deliver, &count);
  }
}

static void speak(side *self) {
  if (!is_alive(self) || self->closed || !self->confirmed) {
    return;
  }
  if (self->peer_closed || (self->data.size > 0 && self->given.config.role == ITLS_ROLE_CLIENT)) {
    side_close(self);
  } else if (self->given.config.role == ITLS_ROLE_CLIENT || self->data.size > 0) {
    side_send(self, ITLS_KIND_BINARY, itls_text("ping"));
  }
}

// Until both have ended or one has failed. The caller frees the sides.
static void converse(const conversation *talk, link_fn carry, side sides[2]) {
  size_t count = 0;
  now_ms = 0;
  side_start(&sides[0], &talk->of[0]);
  side_start(&sides[1], &talk->of[1]);
  for (size_t step = 0; is_alive(&sides[0]) && is_alive(&sides[1]) && !(sides[0].ended && sides[1].ended);
       step++) {
    CHECK(step < MOST_STEPS);
    side *from = &sides[step % 2];
    speak(from);
    take_turn(from, &sides[1 - (step % 2)], carry, &count);
  }
}

static conversation on_datagrams(mode which) {
  conversation talk = *mode_conversation(which);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    setup *own = &talk.of[i];
    own->config.datagram.mtu = MTU;
    own->config.datagram.is_slow = which % 2;
    own->config.server.defers_agreement = which % 3 == 0;
    own->config.datagram.is_path_unproved = true;
    own->config.datagram.uses_connection_ids = true;
    own->config.key_update_after = 2;
    own->config.datagram.connection_id = itls_text(i == 0 ? "c" : "gate");
    if (own->config.suites[0] == ITLS_AES_128_CCM_8_SHA256) {
      set_suites(own, from_hex("1304"));
    }
  }
  // What the streams left is of no use here, so an earlier conversation takes its place.
  side sides[2];
  converse(&talk, deliver, sides);
  span *kept[] = {&talk.of[0].config.client.ticket, &talk.of[1].stored_ticket, &talk.of[1].stored_offload};
  span fresh[] = {sides[0].ticket, sides[1].ticket, sides[1].offload};
  for (size_t i = 0; i < COUNT_OF(kept); i++) {
    *kept[i] = kept[i]->size > 0 ? fresh[i] : NO_BYTES;
  }
  side_free(&sides[0]);
  side_free(&sides[1]);
  return talk;
}

static uint32_t mode_on_a_stream(mode which) {
  side server;
  conversation_replay(mode_conversation(which), ITLS_ROLE_SERVER, NULL, &server);
  uint32_t found = itls_get_info(server.connection).mode;
  side_free(&server);
  return found;
}

static void check_every_mode(link_fn carry) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    conversation talk = on_datagrams(which);
    note("%s", mode_name(which));
    size_t blocks = live_blocks();
    side sides[2];
    uint32_t expected = mode_on_a_stream(which);
    converse(&talk, carry, sides);
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
      CHECK_NUMBER(itls_get_info(sides[i].connection).mode, expected);
      CHECK_OK(sides[i].fault);
      CHECK(sides[i].ended && sides[i].data.size > 0);
      side_free(&sides[i]);
    }
    CHECK_NUMBER(live_blocks(), blocks);
  }
}

TEST(every_mode_works_on_datagrams) { check_every_mode(deliver); }

TEST(every_mode_works_through_loss_and_repeats) { check_every_mode(lose_and_repeat); }

TEST(every_mode_drops_damaged_datagrams) { check_every_mode(damage_first); }

static size_t flip_at;

static void flip_in_hellos(side *to, span bytes, size_t count) {
  uint8_t flipped[MTU];
  span_copy(flipped, bytes);
  flipped[flip_at % bytes.size] ^= 0x41;
  if (bytes.data[0] < 0x20 && to->given.config.role == ITLS_ROLE_CLIENT && count < 8) {
    deliver(to, (span){flipped, bytes.size}, count);
  }
  deliver(to, bytes, count);
}

TEST(a_client_recovers_from_any_damaged_server_hello) {
  conversation talk = on_datagrams(MODE_PSK_DHE_KE);
  for (flip_at = 0; flip_at < MTU; flip_at++) {
    note("flipping byte %zu", flip_at);
    size_t blocks = live_blocks();
    side sides[2];
    converse(&talk, flip_in_hellos, sides);
    CHECK(sides[0].ended && sides[1].ended);
    side_free(&sides[0]);
    side_free(&sides[1]);
    CHECK_NUMBER(live_blocks(), blocks);
  }
}

// Returns how many allocations there were to fail.
static size_t fail_each_allocation(mode which, link_fn carry) {
  conversation talk = on_datagrams(which);
  size_t blocks = live_blocks();
  for (size_t use = 1;; use++) {
    note("%s, failing allocation %zu", mode_name(which), use);
    host.allocations = (tripwire){.fails_at = use};
    side sides[2];
    converse(&talk, carry, sides);
    bool tripped = was_tripped(&host.allocations);
    host.allocations = (tripwire){0};
    CHECK_NUMBER(sides[0].fault == ITLS_FAULT_OUT_OF_MEMORY || sides[1].fault == ITLS_FAULT_OUT_OF_MEMORY,
                 tripped);
    side_free(&sides[0]);
    side_free(&sides[1]);
    CHECK_NUMBER(live_blocks(), blocks);
    if (!tripped) {
      return use - 1;
    }
  }
}

// Between them these have early data, a retry, pauses, held records and offloaded state.
TEST(a_conversation_on_datagrams_ends_cleanly_without_memory) {
  CHECK(fail_each_allocation(MODE_PSK_KE, lose_and_repeat) >= 50);
  CHECK(fail_each_allocation(MODE_RESUMED_CLIENT_OFFLOAD, deliver) >= 50);
  CHECK(fail_each_allocation(MODE_FALLBACK_WITH_CLIENT_CERTIFICATE, deliver) >= 50);
}

// Stops both sides once they are confirmed, with nothing unacknowledged.
static void connect_only(side sides[2]) {
  conversation talk = on_datagrams(MODE_PSK_KE);
  talk.of[0].config.key_update_after = talk.of[1].config.key_update_after = 0;
  side_start(&sides[0], &talk.of[0]);
  side_start(&sides[1], &talk.of[1]);
  exchange(sides);
  CHECK(sides[0].confirmed && sides[1].confirmed);
}

TEST(a_key_is_replaced_half_way_and_never_used_past_16_bits) {
  side sides[2];
  connect_only(sides);
  datagram *client = (datagram *)sides[0].connection->records;
  datagram *server = (datagram *)sides[1].connection->records;
  client->write[3]->keys.sequence = server->read[3]->keys.sequence = 32768;
  exchange(sides);
  CHECK(client->writing == 4 && server->reading == 4);

  client->write[0]->keys.sequence = 65535;
  side_send(&sides[0], ITLS_KIND_BINARY, itls_text("dropped"));
  CHECK_OK(itls_advance(side_enter(&sides[0]), 100000000));
  CHECK_NUMBER(client->write[0]->keys.sequence, 65536); // the KeyUpdate has taken the last number
  sides[0].fault = itls_advance(side_enter(&sides[0]), 1000000000);
  CHECK_FAULT(sides[0].fault, KEY_WORN_OUT);
  side_free(&sides[0]);
  side_free(&sides[1]);
}

TEST(many_forgeries_make_the_peer_replace_its_key) {
  side sides[2];
  connect_only(sides);
  datagram *server = (datagram *)sides[1].connection->records;
  uint64_t limit = server->read[3]->keys.cipher.suite->forgery_limit;
  uint8_t forged[40] = {0x2b};
  server->read[3]->forgeries = (limit / 2) - 1;
  deliver(&sides[1], SPAN_OF(forged), 0);
  exchange(sides);
  CHECK_NUMBER(server->reading, 4);

  server->read[3]->forgeries = server->read[0]->forgeries = limit - 1;
  deliver(&sides[1], SPAN_OF(forged), 0);
  CHECK(sides[1].fault == ITLS_OK && server->read[3] == NULL);
  forged[0] = 0x28;
  deliver(&sides[1], SPAN_OF(forged), 0);
  CHECK_FAULT(sides[1].fault, KEY_WORN_OUT);
  side_free(&sides[0]);
  side_free(&sides[1]);
}
