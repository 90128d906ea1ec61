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
  size_t blocks = itls_live_blocks();
  side self;
  CHECK(!conversation_replay(talk, role, NULL, &self));
  CHECK(!self.open);
  side_free(&self);
  CHECK_NUMBER(itls_live_blocks(), blocks);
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
  talk.of[ITLS_ROLE_SERVER].number[ITLS_NUMBER_CLIENT_CERTIFICATE] = 2;
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), CERTIFICATE_REQUIRED);
}

TEST(an_unknown_psk_and_a_wrong_one_are_refused) {
  conversation talk = *mode_conversation(MODE_PSK_KE);
  setup *server = &talk.of[ITLS_ROLE_SERVER];
  uint8_t *other = scratch_copy(server->psk);
  other[server->psk.size - 1] ^= 1;
  server->psk.data = other;
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), BAD_BINDER);
  server->psk_identity = span_of_text("meter-5");
  CHECK_FAULT(refusal_by(&talk, ITLS_ROLE_SERVER), UNKNOWN_PSK);
}

static void check_early_data_is_declined(conversation *talk, itls_mode outcome, itls_early_reason why) {
  side sides[2];
  conversation_record(talk, sides);
  CHECK_NUMBER(sides[ITLS_ROLE_SERVER].early_data.size, 0);
  CHECK_NUMBER(itls_number(sides[ITLS_ROLE_SERVER].connection, ITLS_FACT_EARLY_REASON), why);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_NUMBER(itls_number(sides[i].connection, ITLS_FACT_MODE), outcome);
    CHECK_NUMBER(itls_number(sides[i].connection, ITLS_FACT_EARLY_DATA), ITLS_EARLY_DECLINED);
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
    talk.of[ITLS_ROLE_SERVER].bytes[ITLS_BYTES_RESUMPTION] = from_hex(CASES[i].kinds);
    check_early_data_is_declined(&talk, ITLS_MODE_FULL, ITLS_REASON_RETRY);
  }
}

TEST(a_server_that_allows_only_client_offload_takes_the_compact_state_of_a_lost_close) {
  conversation talk = *mode_conversation(MODE_RESUMED_COMPACT);
  talk.of[ITLS_ROLE_SERVER].bytes[ITLS_BYTES_RESUMPTION] = from_hex("03");
  side sides[2];
  conversation_record(&talk, sides);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_NUMBER(itls_number(sides[i].connection, ITLS_FACT_RESUMPTION), ITLS_RESUMPTION_COMPACT);
    side_free(&sides[i]);
  }
}

// Takes only scalars that begin with a zero, and no peer's point.
static span fussy_p256(span scalar_bytes, span peer) {
  return peer.size == 0 && scalar_bytes.data[0] == 0 ? (span){scratch(P256_POINT_SIZE), P256_POINT_SIZE}
                                                     : NO_BYTES;
}

static itls_fault start_p256_after(size_t bad_draws, ecdhe *out) {
  size_t size = (bad_draws + 1) * ECDHE_SECRET_SIZE;
  uint8_t *draws = scratch(size);
  for (size_t i = 0; i < bad_draws; i++) {
    draws[i * ECDHE_SECRET_SIZE] = 0xff;
  }
  draws[size - 1] = 1;
  host.dice.bytes = (span){draws, size};
  host.certificates.p256 = fussy_p256;
  return ecdhe_start(out, GROUP_P256);
}

TEST(a_p256_scalar_is_drawn_again_but_not_for_ever) {
  ecdhe own = {0};
  CHECK_OK(start_p256_after(3, &own));
  CHECK_NUMBER(own.private_bytes[ECDHE_SECRET_SIZE - 1], 1);
  CHECK_FAULT(start_p256_after(4, &own), NO_RANDOMNESS);
}

TEST(a_refused_p256_point_is_a_bad_key_share_and_erases_the_scalar) {
  const uint8_t point[P256_POINT_SIZE] = {4};
  const uint8_t zeros[ECDHE_SECRET_SIZE] = {0};
  ecdhe own = {0};
  CHECK_OK(start_p256_after(0, &own));
  CHECK_FAULT(ecdhe_agree(&own, SPAN_OF(point), scratch(ECDHE_SECRET_SIZE)), BAD_KEY_SHARE);
  CHECK_BYTES(SPAN_OF(own.private_bytes), SPAN_OF(zeros));
}
