// What itls_connection_new refuses, and what it copies.
#include "harness/check.h"
#include "harness/modes.h"

static itls_fault fault_with(const setup *given) {
  size_t blocks = live_blocks();
  side self;
  side_start(&self, given);
  CHECK((self.connection == NULL) == (self.fault != ITLS_OK));
  side_free(&self);
  CHECK_NUMBER(live_blocks(), blocks);
  return self.fault;
}

#define CHECK_REFUSED(which, change, fault)                                                                  \
  do {                                                                                                       \
    setup given = mode_conversation(which)->of[ITLS_ROLE_CLIENT];                                            \
    given.change;                                                                                            \
    CHECK_FAULT(fault_with(&given), fault);                                                                  \
  } while (0)

// NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): a program can pass any number
TEST(a_configuration_that_is_out_of_range_is_refused) {
  CHECK_REFUSED(MODE_FULL, config.role = (itls_role)2, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.suites[0] = 0, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.suites[1] = 0x1306, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.alpn = itls_text("mqtt"), MISUSE);
  CHECK_REFUSED(MODE_FULL, config.sealing_keys = itls_text("too short"), MISUSE);
  CHECK_REFUSED(MODE_FULL, config.resumption[0] = (itls_resumption)4, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.delivery = (itls_delivery)3, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.post_quantum = (itls_post_quantum)3, MISUSE);
  CHECK_REFUSED(MODE_FIRST_CONTACT, config.post_quantum = ITLS_POST_QUANTUM_REQUIRE, MISUSE);
  CHECK_REFUSED(MODE_PSK_KE, config.post_quantum = ITLS_POST_QUANTUM_REQUIRE, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.max_record_size = ITLS_MIN_RECORD_SIZE - 1, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.max_record_size = ITLS_MAX_RECORD_SIZE + 1, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.client.scheme = ITLS_SCHEME_NONE, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.datagram.mtu = ITLS_MIN_MTU - 1, MISUSE);
  CHECK_REFUSED(MODE_FULL, config.datagram.mtu = ITLS_MAX_MTU + 1, MISUSE);
}
// NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)

TEST(a_client_needs_a_way_to_know_its_server) {
  CHECK_REFUSED(MODE_FULL, config.client.peer_name = NO_BYTES, BAD_NAME);
  CHECK_REFUSED(MODE_FULL, config.keyring = NULL, MISUSE);
  CHECK_REFUSED(MODE_PSK_KE, config.client.psk.key.size = 15, MISUSE);
  CHECK_REFUSED(MODE_PSK_KE, config.client.psk.modes = 0, MISUSE);
  CHECK_REFUSED(MODE_PSK_KE, config.client.psk_identity = NO_BYTES, MISUSE);
  CHECK_REFUSED(MODE_FALLBACK_WITH_CLIENT_CERTIFICATE, config.certificates.chain = NO_BYTES, MISUSE);
}

TEST(a_connection_needs_its_event_callback) {
  itls_config config;
  itls_connection *connection = NULL;
  itls_config_init(&config, ITLS_ROLE_SERVER);
  CHECK_FAULT(itls_connection_new(&connection, library, &config), MISUSE);
}

// Those that the harness does not read again itself.
static void for_each_bytes(itls_config *config, void (*visit)(span *bytes)) {
  itls_client_config *client = &config->client;
  span *all[] = {&config->alpn,   &config->sealing_keys, &client->peer_name,    &client->peer_authority,
                 &client->ticket, &client->host_name,    &client->psk_identity, &client->psk.key};
  for (size_t i = 0; i < COUNT_OF(all); i++) {
    visit(all[i]);
  }
}

static void make_own(span *bytes) { *bytes = keep(*bytes); }

static void overwrite(span *bytes) { memset((uint8_t *)bytes->data, 0xff, bytes->size); }

static void overwrite_bytes(side *self) { for_each_bytes(&self->given.config, overwrite); }

TEST(a_configurations_bytes_may_be_overwritten_at_once) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    note("%s", mode_name(which));
    conversation talk = *mode_conversation(which);
    for_each_bytes(&talk.of[ITLS_ROLE_CLIENT].config, make_own);
    talk.of[ITLS_ROLE_CLIENT].after_call = overwrite_bytes;
    side self;
    CHECK(conversation_replay(&talk, ITLS_ROLE_CLIENT, NULL, &self));
    side_free(&self);
  }
}
