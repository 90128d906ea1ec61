// What the core does when its host says no: to a chain, a signature, a P-256 value, a PSK or stored state.
#include "harness/check.h"
#include "harness/modes.h"

static itls_fault distrust_chain(void *receiver) {
  (void)receiver;
  return ITLS_FAULT_CERTIFICATE_EXPIRED;
}

static bool distrust_signature(void *receiver, uint32_t scheme, span content, span signature) {
  (void)receiver;
  (void)scheme;
  (void)content;
  (void)signature;
  return false;
}

static span fail_to_sign(void *receiver, uint32_t scheme, span content) {
  (void)receiver;
  (void)scheme;
  (void)content;
  return NO_BYTES;
}

static itls_fault refusal_by(const conversation *talk, itls_role role) {
  size_t blocks = live_blocks();
  side self;
  CHECK(!conversation_replay(talk, role, NULL, &self));
  CHECK(!self.open);
  side_free(&self);
  CHECK_NUMBER(live_blocks(), blocks);
  return self.fault;
}

TEST(neither_side_opens_when_a_certificate_function_fails) {
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    conversation talk = *mode_conversation(MODE_FALLBACK_WITH_CLIENT_CERTIFICATE);
    note("as the %s", role_name(ROLES[i]));
    certificate_host *functions = &talk.of[i].certificates;
    const certificate_host working = *functions;
    functions->verify_chain = distrust_chain;
    CHECK_FAULT(refusal_by(&talk, ROLES[i]), CERTIFICATE_EXPIRED);
    *functions = working;
    functions->verify_signature = distrust_signature;
    CHECK_FAULT(refusal_by(&talk, ROLES[i]), BAD_SIGNATURE);
    *functions = working;
    functions->sign = fail_to_sign;
    CHECK_FAULT(refusal_by(&talk, ROLES[i]), INTERNAL);
  }
}

TEST(a_server_that_requires_a_certificate_refuses_a_client_without_one) {
  conversation talk = *mode_conversation(MODE_ANONYMOUS_CLIENT);
  talk.of[ITLS_ROLE_SERVER].config.server.client_certificate = ITLS_CLIENT_CERTIFICATE_REQUIRED;
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), CERTIFICATE_REQUIRED);
}

TEST(an_unknown_psk_and_a_wrong_one_are_refused) {
  conversation talk = *mode_conversation(MODE_PSK_KE);
  setup *server = &talk.of[ITLS_ROLE_SERVER];
  uint8_t *other = scratch_copy(server->psk.key);
  other[server->psk.key.size - 1] ^= 1;
  server->psk.key.data = other;
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), BAD_BINDER);
  server->psk_identity = itls_text("meter-5");
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), UNKNOWN_PSK);
}

static void check_early_data_is_declined(conversation *talk, itls_mode outcome, itls_early_reason why) {
  side sides[2];
  conversation_record(talk, sides);
  CHECK_NUMBER(sides[ITLS_ROLE_SERVER].early_data.size, 0);
  CHECK_NUMBER(itls_get_info(sides[ITLS_ROLE_SERVER].connection).early_reason, why);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_NUMBER(itls_get_info(sides[i].connection).mode, outcome);
    CHECK_NUMBER(itls_get_info(sides[i].connection).early_data, ITLS_EARLY_DECLINED);
    side_free(&sides[i]);
  }
}

TEST(a_binder_seen_before_loses_its_early_data) {
  conversation talk = *mode_conversation(MODE_PSK_DHE_KE);
  talk.of[ITLS_ROLE_SERVER].refuses_to_spend = true;
  check_early_data_is_declined(&talk, ITLS_MODE_PSK, ITLS_REASON_REPLAY);
}

TEST(offloaded_state_seen_before_means_a_full_handshake) {
  conversation talk = *mode_conversation(MODE_RESUMED_GATEWAY_OFFLOAD);
  talk.of[ITLS_ROLE_SERVER].refuses_to_spend = true;
  check_early_data_is_declined(&talk, ITLS_MODE_FULL, ITLS_REASON_RETRY);
}

TEST(state_of_a_kind_that_the_server_no_longer_allows_means_a_full_handshake) {
  static const struct {
    mode issued;
    const char *kinds;
  } CASES[] = {
      {MODE_RESUMED_COMPACT, ""},
      {MODE_RESUMED_COMPACT, "02"},
      {MODE_RESUMED_GATEWAY_OFFLOAD, ""},
      {MODE_RESUMED_GATEWAY_OFFLOAD, "0103"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    conversation talk = *mode_conversation(CASES[i].issued);
    note("%s, with the kinds \"%s\"", mode_name(CASES[i].issued), CASES[i].kinds);
    set_resumption(&talk.of[ITLS_ROLE_SERVER], from_hex(CASES[i].kinds));
    check_early_data_is_declined(&talk, ITLS_MODE_FULL, ITLS_REASON_RETRY);
  }
}

TEST(a_server_that_allows_only_client_offload_takes_the_compact_state_of_a_lost_close) {
  conversation talk = *mode_conversation(MODE_RESUMED_COMPACT);
  set_resumption(&talk.of[ITLS_ROLE_SERVER], from_hex("03"));
  side sides[2];
  conversation_record(&talk, sides);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_NUMBER(itls_get_info(sides[i].connection).resumed_from, ITLS_RESUMPTION_COMPACT);
    side_free(&sides[i]);
  }
}

static uint32_t spent_by_server(conversation *talk) {
  side sides[2];
  conversation_record(talk, sides);
  talk->of[ITLS_ROLE_CLIENT].config.client.ticket = sides[ITLS_ROLE_CLIENT].ticket;
  side_free(&sides[0]);
  side_free(&sides[1]);
  return sides[ITLS_ROLE_SERVER].spent;
}

TEST(each_thing_that_is_spent_has_its_own_kind) {
  static const struct {
    mode which;
    itls_spend_kind kind;
  } CASES[] = {{MODE_RESUMED_GATEWAY_OFFLOAD, ITLS_SPEND_RESUMPTION},
               {MODE_PSK_KE, ITLS_SPEND_PSK_BINDER},
               {MODE_PUZZLE, ITLS_SPEND_SOLUTION}};
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    conversation talk = *mode_conversation(CASES[i].which);
    CHECK_NUMBER(spent_by_server(&talk), 1U << CASES[i].kind);
  }
  conversation talk = *mode_conversation(MODE_TICKET);
  talk.of[ITLS_ROLE_SERVER].config.server.stateless_tickets = true;
  CHECK_NUMBER(spent_by_server(&talk), 0); // this one takes a stored ticket, and issues a stateless one
  CHECK_NUMBER(spent_by_server(&talk), 1U << ITLS_SPEND_TICKET);
}

// Takes only scalars that begin with a zero, and no peer's point.
static bool fussy_p256(void *user, const uint8_t *scalar_bytes, const uint8_t *peer, uint8_t *out) {
  (void)user;
  out[0] = 4;
  return peer == NULL && scalar_bytes[0] == 0;
}

static connection_context with_fussy_p256(key_exchange *own) {
  *own = (key_exchange){.share = buffer_on(&library->heap), .private_key = buffer_on(&library->heap)};
  return (connection_context){.library = library, .config.p256 = fussy_p256};
}

static itls_fault start_p256_after(size_t bad_draws, const connection_context *ctx, key_exchange *own) {
  size_t size = (bad_draws + 1) * P256_SCALAR_SIZE;
  uint8_t *draws = scratch(size);
  for (size_t i = 0; i < bad_draws; i++) {
    draws[i * P256_SCALAR_SIZE] = 0xff;
  }
  draws[size - 1] = 1;
  host.dice.bytes = (span){draws, size};
  return key_exchange_generate(own, ctx, GROUP_P256);
}

TEST(a_p256_scalar_is_drawn_again_but_not_for_ever) {
  key_exchange own;
  connection_context ctx = with_fussy_p256(&own);
  CHECK_OK(start_p256_after(3, &ctx, &own));
  CHECK_NUMBER(own.private_key.data[P256_SCALAR_SIZE - 1], 1);
  CHECK_FAULT(start_p256_after(4, &ctx, &own), NO_RANDOMNESS);
  key_exchange_free(&own);
}

TEST(a_refused_p256_point_is_a_bad_key_share_and_erases_the_scalar) {
  const uint8_t point[P256_POINT_SIZE] = {4};
  key_exchange own;
  connection_context ctx = with_fussy_p256(&own);
  CHECK_OK(start_p256_after(0, &ctx, &own));
  key_share share = {.group = GROUP_P256, .key = SPAN_OF(point)};
  CHECK_FAULT(key_exchange_decapsulate(&own, &ctx, share, &(agreed_secret){0}), BAD_KEY_SHARE);
  CHECK(own.private_key.data == NULL);
}
