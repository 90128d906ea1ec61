// The client machine (RFC 8446, appendix A.1, without certificates).
#include "common/fault.h"
#include "handshake/client_early.h"
#include "handshake/client_identity.h"

static bool early_data_is(const handshake *hs, itls_early_data state) {
  return hs->settled->early_data == state;
}

// Early data is protected under the first suite offered, so a ticket's suite moves to the front.
static itls_fault list_suites(handshake *hs) {
  span configured = option_bytes(hs, ITLS_BYTES_SUITES);
  uint16_t first =
      early_data_is(hs, ITLS_EARLY_OFFERED) ? hs->settled->suite->id : list_first_u16(configured);
  put_uint(&hs->client.suites, first, 2);
  for (size_t i = 0; i < configured.size; i += 2) {
    span suite = {configured.data + i, 2};
    if (list_first_u16(suite) != first) {
      put_bytes(&hs->client.suites, suite);
    }
  }
  return hs->client.suites.fault;
}

// `ext` has what differs between the first hello and the second.
static itls_fault send_hello(handshake *hs, extensions ext) {
  uint8_t share[G1_SIZE];
  client_share_encode(share, &hs->client.x);
  ext.versions = SPAN_OF(hs->records->kind->version);
  ext.identity = party_share(&hs->settled->client, hs->settled->scheme, SPAN_OF(share));
  ext.alpn = option_bytes(hs, ITLS_BYTES_ALPN);
  ext.present |= HAS_SUPPORTED_VERSIONS | HAS_IDENTITY_SHARE | (ext.alpn.size > 0 ? HAS_ALPN : 0);
  hs->client.offered = ext.present;

  client_hello hello = {
      .legacy_version = hs->records->kind->legacy_version,
      .random = SPAN_OF(hs->client_random),
      .suites = buffer_span(&hs->client.suites),
      .ext = ext,
  };
  buffer message = {0};
  encode_client_hello(&message, &hello);
  return send_message(hs, &message);
}

itls_fault client_start(handshake *hs, const uint32_t *early_size) {
  hs->expects = EXPECT_SERVER_HELLO;
  hs->settled->scheme = scheme_by_id(option_number(hs, ITLS_NUMBER_SCHEME));
  REQUIRE(name_is_valid(option_bytes(hs, ITLS_BYTES_PEER_NAME)), BAD_NAME);
  REQUIRE(itls_host_random(hs->client_random, RANDOM_SIZE), NO_RANDOMNESS);
  TRY(client_choose_identity(hs));
  extensions ext = {0};
  if (early_size != NULL) {
    TRY(client_offer_early_data(hs, *early_size, &ext));
  }
  TRY(list_suites(hs));
  TRY(send_hello(hs, ext));
  return early_data_is(hs, ITLS_EARLY_OFFERED) ? use_early_keys(hs) : ITLS_OK;
}

// RFC 8446, sections 4.1.3 and 4.1.4: what a ServerHello and a retry have in common.
static itls_fault check_negotiation(const handshake *hs, const server_hello *hello) {
  uint32_t present = hello->ext.present;
  REQUIRE((present & HAS_SUPPORTED_VERSIONS) != 0, NO_COMMON_VERSION);
  REQUIRE(span_equal(hello->ext.versions, SPAN_OF(hs->records->kind->version)), NOT_AS_OFFERED);
  REQUIRE(hello->session_id.size == 0, BAD_LEGACY_FIELD);
  REQUIRE(list_has_u16(buffer_span(&hs->client.suites), hello->suite), NOT_AS_OFFERED);
  REQUIRE(!hs->retried || hello->suite == hs->settled->suite->id, NOT_AS_OFFERED);
  bool mixes_modes = (present & HAS_IDENTITY_SHARE) != 0 && (present & (HAS_KEY_SHARE | HAS_PRE_SHARED_KEY));
  REQUIRE(hello->is_retry || !mixes_modes, MISPLACED_EXTENSION);
  REQUIRE((present & ~(hs->client.offered | HAS_COOKIE)) == 0, UNSOLICITED_EXTENSION);
  return ITLS_OK;
}

static itls_fault on_retry(handshake *hs, const server_hello *retry, span message) {
  const party *own = &hs->settled->client;
  const identity_share *asked = &retry->ext.identity;
  bool moves = (retry->ext.present & HAS_IDENTITY_SHARE) != 0 &&
               (asked->epoch != own->epoch || !span_equal(asked->authority_id, authority_id(own->authority)));
  REQUIRE(moves || (retry->ext.present & HAS_COOKIE) != 0, POINTLESS_RETRY);
  TRY(client_follow_retry(hs, moves ? asked : NULL));

  hs->retried = true;
  hs->settled->suite = suite_by_id(retry->suite);
  session_decline_early_data(hs->settled, ITLS_REASON_RETRY);
  digest first_hello = transcript_hash(&hs->messages, hs->settled->suite->hash);
  transcript_restart(&hs->messages, &first_hello);
  transcript_add(&hs->messages, message);
  TRY(hs->records->kind->write_with(hs->records, ITLS_LEVEL_PLAINTEXT, NULL, NULL));
  return send_hello(hs,
                    (extensions){.present = retry->ext.present & HAS_COOKIE, .cookie = retry->ext.cookie});
}

static itls_fault settle_early_key(handshake *hs, const server_hello *hello) {
  session *settled = hs->settled;
  if (hello->ext.identity.early_key == 0) {
    settled->suite = suite_by_id(hello->suite);
    session_decline_early_data(settled, ITLS_REASON_PEER_DECLINED);
    start_key_schedule(hs, NO_BYTES);
    return ITLS_OK;
  }
  REQUIRE(hello->ext.identity.early_key == 1 && early_data_is(hs, ITLS_EARLY_OFFERED), NOT_AS_OFFERED);
  REQUIRE(hello->suite == settled->suite->id, NOT_AS_OFFERED);
  settled->early_data = ITLS_EARLY_ACCEPTED;
  return ITLS_OK;
}

static bool must_end_early_data(const handshake *hs) {
  return early_data_is(hs, ITLS_EARLY_ACCEPTED) && hs->records->kind->has_end_of_early_data;
}

static itls_fault on_server_hello(handshake *hs, span message) {
  server_hello hello;
  TRY(decode_server_hello(&(parse){0}, message, &hello));
  REQUIRE(!hello.is_retry || !hs->retried, UNEXPECTED_MESSAGE);
  TRY(check_negotiation(hs, &hello));
  if (hello.is_retry) {
    return on_retry(hs, &hello, message);
  }
  REQUIRE((hello.ext.present & HAS_IDENTITY_SHARE) != 0, NO_IDENTITY_SHARE);
  TRY(settle_early_key(hs, &hello));
  agreed_secret shared;
  TRY(client_agree_with(hs, &hello.ext.identity, &shared));
  transcript_add(&hs->messages, message);
  derive_handshake_keys(hs, agreed_span(&shared));
  hs->expects = EXPECT_ENCRYPTED_EXTENSIONS;
  TRY(read_at(hs, ITLS_LEVEL_HANDSHAKE));
  return must_end_early_data(hs) ? ITLS_OK : write_at(hs, ITLS_LEVEL_HANDSHAKE);
}

static itls_fault on_encrypted_extensions(handshake *hs, span message) {
  extensions ext;
  TRY(decode_encrypted_extensions(&(parse){0}, message, &ext));
  bool accepted = early_data_is(hs, ITLS_EARLY_ACCEPTED);
  REQUIRE((ext.present & ~hs->client.offered) == 0, UNSOLICITED_EXTENSION);
  REQUIRE(((ext.present & HAS_EARLY_DATA) != 0) == accepted, EARLY_SIGNALS_DISAGREE);

  span offered = option_bytes(hs, ITLS_BYTES_ALPN);
  span chosen = list_first_name(ext.alpn);
  REQUIRE(offered.size == 0 || chosen.size > 0, NO_COMMON_PROTOCOL);
  REQUIRE(chosen.size == 0 || list_has_name(offered, chosen), NOT_AS_OFFERED);
  REQUIRE(!accepted || span_equal(chosen, list_first_name(offered)), NOT_AS_OFFERED);
  short_bytes_set(&hs->settled->alpn, chosen);

  transcript_add(&hs->messages, message);
  hs->expects = EXPECT_FINISHED;
  return ITLS_OK;
}

static itls_fault end_early_data(handshake *hs) {
  buffer message = {0};
  encode_message(&message, END_OF_EARLY_DATA, NO_BYTES);
  TRY(send_message(hs, &message));
  return write_at(hs, ITLS_LEVEL_HANDSHAKE);
}

static itls_fault on_finished(handshake *hs, span message) {
  TRY(verify_finished(hs, message));
  derive_application_keys(hs);
  TRY(read_at(hs, ITLS_LEVEL_APPLICATION));
  if (must_end_early_data(hs)) {
    TRY(end_early_data(hs));
  }
  TRY(send_finished(hs));
  TRY(write_at(hs, ITLS_LEVEL_APPLICATION));
  TRY(client_report_watermark(hs));
  hs->expects = EXPECT_NOTHING;
  hs->done = true;
  return ITLS_OK;
}

itls_fault client_receive(handshake *hs, span message) {
  uint8_t type = message.data[0];
  if (hs->expects == EXPECT_SERVER_HELLO && type == SERVER_HELLO) {
    return on_server_hello(hs, message);
  }
  if (hs->expects == EXPECT_ENCRYPTED_EXTENSIONS && type == ENCRYPTED_EXTENSIONS) {
    return on_encrypted_extensions(hs, message);
  }
  if (hs->expects == EXPECT_FINISHED && type == FINISHED) {
    return on_finished(hs, message);
  }
  // Its own hello comes back from an echo service.
  bool echoed = hs->expects == EXPECT_SERVER_HELLO && type == CLIENT_HELLO;
  return echoed ? ITLS_FAULT_NOT_TLS : ITLS_FAULT_UNEXPECTED_MESSAGE;
}
