#include "scene.h"

#include "../native/harness/check.h"
#include "../native/harness/mock_certificates.h"
#include "actor.h"
#include "crypto/aead.h"

// The flags that what a side has stored depends on.
enum { DECIDING_FLAGS = ON_DATAGRAMS | STATELESS_TICKETS, MOST_PUZZLE_BITS = 8 };

static conversation prepared[MODE_COUNT][DECIDING_FLAGS + 1];

static span mock_p256(span scalar_bytes, span peer) {
  static const uint8_t POINT[P256_POINT_SIZE] = {4};
  if (peer.size == 0) {
    return SPAN_OF(POINT);
  }
  return peer.data[P256_POINT_SIZE - 1] == 0xff ? NO_BYTES : scalar_bytes;
}

static void set_up_datagrams(setup *own, uint16_t flags) {
  itls_config *config = &own->config;
  config->datagram.mtu = flags & SMALL_MTU ? 99 : 1200;
  config->datagram.is_path_unproved = (flags & WITH_COOKIE) != 0;
  config->datagram.is_slow = (flags & SLOW) != 0;
  config->datagram.uses_connection_ids = (flags & WITH_CONNECTION_IDS) != 0;
  if (flags & (AGGRESSIVE | DOUBLING)) {
    config->datagram.retransmission =
        flags & AGGRESSIVE ? ITLS_RETRANSMISSION_AGGRESSIVE : ITLS_RETRANSMISSION_DOUBLING;
  }
  if (flags & WITH_CONNECTION_IDS) {
    own->config.datagram.connection_id = itls_text(own->config.role == ITLS_ROLE_CLIENT ? "c" : "gate");
  }
  own->config.datagram.peer_address = itls_text("192.0.2.1:4433");
  if (own->config.suites[0] == ITLS_AES_128_CCM_8_SHA256) {
    set_suites(own, from_hex("1304"));
  }
}

static void allow_every_mode(setup *own) {
  if (own->config.role == ITLS_ROLE_SERVER) {
    use_mock_certificates(own, "the server's certificate");
    own->config.first_contact = own->config.post_quantum != ITLS_POST_QUANTUM_REQUIRE;
    own->config.server.finds_psks = true;
  } else if (own->certificates.verify_chain == NULL) {
    use_mock_certificates(own, NULL);
  }
}

static conversation varied(conversation talk, uint16_t flags) {
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    setup *own = &talk.of[i];
    itls_config *config = &own->config;
    config->client.max_puzzle_bits = MOST_PUZZLE_BITS;
    config->server.stateless_tickets = (flags & STATELESS_TICKETS) != 0;
    config->key_update_after = flags & SHORT_LIVED_KEYS ? 2 : 0;
    config->traces = config->logs_keys = (flags & TRACED) != 0;
    if (flags & SMALL_LIMITS) {
      config->max_record_size = ITLS_MIN_RECORD_SIZE;
      config->max_message_size = config->server.max_early_data = 64;
    }
    config->server.grace_seconds = flags & WITH_GRACE ? 4 * EPOCH_SECONDS : 0;
    config->server.defers_agreement = (flags & SLOW) != 0;
    own->refuses_to_spend = (flags & NOTHING_SPENT) != 0;
    if (flags & EVERY_MODE) {
      allow_every_mode(own);
    }
    if (flags & EVERY_SUITE) {
      set_suites(own, from_hex("1301130213031304"));
    }
    own->certificates.p256 = mock_p256;
    if (flags & ON_DATAGRAMS) {
      set_up_datagrams(own, flags);
    }
  }
  return talk;
}

static conversation with_own_tickets(conversation talk) {
  span *kept[] = {&talk.of[0].config.client.ticket, &talk.of[1].stored_ticket, &talk.of[1].stored_offload};
  bool is_wanted[COUNT_OF(kept)];
  for (size_t i = 0; i < COUNT_OF(kept); i++) {
    is_wanted[i] = kept[i]->size > 0;
    *kept[i] = NO_BYTES;
  }
  actor both[2];
  actors_start(both, &talk);
  CHECK(actors_converse(both));
  span fresh[] = {both[0].end.ticket, both[1].end.ticket, both[1].end.offload};
  for (size_t i = 0; i < COUNT_OF(kept); i++) {
    *kept[i] = is_wanted[i] ? fresh[i] : NO_BYTES;
  }
  actors_finish(both);
  return talk;
}

void scenes_prepare(void) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    for (unsigned flags = 0; flags <= DECIDING_FLAGS; flags++) {
      prepared[which][flags] = with_own_tickets(varied(*mode_conversation(which), flags));
    }
  }
}

conversation scene_of(script_head head) {
  return varied(prepared[head.mode % MODE_COUNT][head.flags & DECIDING_FLAGS], head.flags);
}

void for_each_scene(uint16_t flags, void (*visit)(script_head head)) {
  static const uint16_t VARIANTS[] = {
      0,
      STATELESS_TICKETS | WITH_COOKIE | WITH_CONNECTION_IDS | TRACED | SMALL_LIMITS,
      SMALL_MTU | SLOW | SHORT_LIVED_KEYS | WITH_GRACE | EVERY_MODE | EVERY_SUITE,
  };
  for (mode which = 0; which < MODE_COUNT; which++) {
    for (size_t i = 0; i < COUNT_OF(VARIANTS); i++) {
      visit((script_head){which, flags | VARIANTS[i]});
    }
  }
}
