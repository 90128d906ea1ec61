// The client machine (RFC 8446, appendix A.1), from the ServerHello on.
#include "common/fault.h"
#include "common/memory.h"
#include "handshake/certificate.h"
#include "handshake/client/hello.h"
#include "handshake/client/hidden.h"
#include "handshake/client/identity.h"
#include "handshake/path.h"
#include "handshake/record_size.h"

static bool has_hybrid_share(const server_hello *hello) {
  return !hello->is_retry && hello->ext.share.group == GROUP_X25519_MLKEM768;
}

// RFC 8446, sections 4.1.3 and 4.1.4: what a ServerHello and a retry have in common.
static itls_fault check_negotiation(const handshake *hs, const server_hello *hello) {
  uint32_t present = hello->ext.present;
  REQUIRE((present & HAS_SUPPORTED_VERSIONS) != 0, NO_COMMON_VERSION);
  REQUIRE(span_equal(hello->ext.versions, SPAN_OF(hs->records->kind->version)), NOT_AS_OFFERED);
  REQUIRE(span_equal(hello->session_id, client_session_id(hs)), BAD_LEGACY_FIELD);
  REQUIRE(list_has_u16(buffer_span(&hs->client.suites), hello->suite), NOT_AS_OFFERED);
  REQUIRE(!hs->retried || hello->suite == hs->settled->suite->id, NOT_AS_OFFERED);
  uint32_t of_plain_tls = HAS_PRE_SHARED_KEY | (has_hybrid_share(hello) ? 0 : HAS_KEY_SHARE);
  bool mixes_modes = (present & HAS_NAME_SHARE) != 0 && (present & of_plain_tls) != 0;
  uint32_t allowed = hs->client.offered;
  if (hello->is_retry) {
    allowed |= HAS_COOKIE | (hs->keyring != NULL ? HAS_IDENTITY_SHARE : 0);
  }
  REQUIRE(!mixes_modes || (hello->is_retry && (present & ~allowed) != 0), MISPLACED_EXTENSION);
  REQUIRE((present & ~allowed) == 0, UNSOLICITED_EXTENSION);
  return ITLS_OK;
}

static void start_without_early_key(handshake *hs, const server_hello *hello, itls_mode mode) {
  session_decline_early_data(hs->settled, ITLS_REASON_PEER_DECLINED);
  hs->settled->suite = suite_by_id(hello->suite);
  hs->settled->mode = mode;
  start_key_schedule(hs, NO_BYTES);
}

static itls_fault agree_by_key_share(handshake *hs, const server_hello *hello, agreed_secret *shared) {
  REQUIRE((hello->ext.present & HAS_KEY_SHARE) != 0, MISSING_EXTENSION);
  REQUIRE(key_exchange_offers(&hs->ephemeral, hello->ext.share.group), NOT_AS_OFFERED);
  return key_exchange_decapsulate(&hs->ephemeral, hs->ctx, hello->ext.share, shared);
}

static itls_fault agree_by_name(handshake *hs, const server_hello *hello, agreement_result *result) {
  uint8_t status = hello->ext.identity.status;
  REQUIRE(!hs->client.repeats_share, NOT_AS_OFFERED);
  hs->client.refusal = hs->settled->hides_name && status == SHARE_REFUSES ? REFUSED : NOT_REFUSED;
  if (status == SHARE_WITHOUT_EARLY_KEY || hs->client.refusal == REFUSED) {
    start_without_early_key(hs, hello, ITLS_MODE_FULL);
  } else {
    REQUIRE(status == SHARE_WITH_EARLY_KEY && early_data_is(hs, ITLS_EARLY_OFFERED), NOT_AS_OFFERED);
    REQUIRE(hello->suite == hs->settled->suite->id, NOT_AS_OFFERED);
    hs->settled->early_data = ITLS_EARLY_ACCEPTED;
  }
  TRY(client_agree_with(hs, &hello->ext.identity, result));
  return has_hybrid_share(hello) ? agree_by_key_share(hs, hello, &result->secret) : ITLS_OK;
}

// Whether its early data was accepted is said only in EncryptedExtensions.
static itls_fault agree_by_psk(handshake *hs, const server_hello *hello, agreed_secret *shared) {
  bool has_share = (hello->ext.present & HAS_KEY_SHARE) != 0;
  hs->settled->suite = suite_by_id(hello->suite);
  REQUIRE(hello->ext.psk.selected == 0 && hs->settled->suite->hash == hs->psk.suite->hash, NOT_AS_OFFERED);
  REQUIRE((hs->psk.modes & (has_share ? ITLS_PSK_DHE_KE : ITLS_PSK_KE)) != 0, NOT_AS_OFFERED);
  start_key_schedule(hs, short_bytes_span(&hs->psk.key));
  itls_wipe(&hs->psk.key, sizeof hs->psk.key);
  return has_share ? agree_by_key_share(hs, hello, shared) : ITLS_OK;
}

// Anyone on the path can steer a client here, so it must have been asked for (protocol section 7).
static itls_fault fall_back(handshake *hs, const server_hello *hello, agreed_secret *shared) {
  REQUIRE(!hs->psk.external, PSK_REFUSED);
  REQUIRE(allows_certificates(hs->ctx), NO_IDENTITY_SHARE);
  REQUIRE(!hs->client.retried_as_itls, FALLBACK_AFTER_RETRY);
  start_without_early_key(hs, hello, ITLS_MODE_CERTIFICATE);
  resumption_wipe(&hs->settled->resumption);
  return agree_by_key_share(hs, hello, shared);
}

// The early key stays in use for as long as EndOfEarlyData may have to be sent under it.
static itls_fault leave_early_keys_if_done(handshake *hs) {
  bool may_be_accepted = early_data_is(hs, ITLS_EARLY_OFFERED) || early_data_is(hs, ITLS_EARLY_ACCEPTED);
  if (may_be_accepted && hs->records->kind->has_end_of_early_data) {
    return ITLS_OK;
  }
  TRY(client_appease_middleboxes(hs));
  return write_at(hs, ITLS_LEVEL_HANDSHAKE);
}

// Until now the session has said whether the state that was offered is post-quantum.
static itls_fault settle_post_quantum(handshake *hs, const server_hello *hello) {
  session *settled = hs->settled;
  bool resumes = settled->mode == ITLS_MODE_RESUMED && (hello->ext.present & HAS_PRE_SHARED_KEY) != 0;
  settled->is_post_quantum = resumes ? settled->is_post_quantum : has_hybrid_share(hello);
  REQUIRE(settled->is_post_quantum || !requires_post_quantum(hs->ctx), NOT_POST_QUANTUM);
  return ITLS_OK;
}

// Not inlined, or its result would lie on the stack under a second hello's.
static NOINLINE itls_fault accept_server_hello(handshake *hs, const server_hello *hello, span message) {
  TRY(client_settle_ids(hs, &hello->ext));
  TRY(settle_post_quantum(hs, hello));
  agreement_result result = {.secret.size = 0};
  if ((hello->ext.present & HAS_NAME_SHARE) != 0) {
    TRY(agree_by_name(hs, hello, &result));
  } else if ((hello->ext.present & HAS_PRE_SHARED_KEY) != 0) {
    TRY(agree_by_psk(hs, hello, &result.secret));
  } else {
    TRY(fall_back(hs, hello, &result.secret));
  }
  transcript_add(&hs->messages, message);
  derive_handshake_keys(hs, agreed_span(&result.secret));
  hs->expects = EXPECT_ENCRYPTED_EXTENSIONS;
  TRY(read_at(hs, ITLS_LEVEL_HANDSHAKE));
  return leave_early_keys_if_done(hs);
}

static itls_fault on_server_hello(handshake *hs, span message) {
  server_hello hello;
  TRY(decode_server_hello(&(parse){0}, message, &hello));
  REQUIRE(!hello.is_retry || !hs->retried, UNEXPECTED_MESSAGE);
  TRY(check_negotiation(hs, &hello));
  return hello.is_retry ? client_on_retry(hs, &hello, message) : accept_server_hello(hs, &hello, message);
}

static itls_fault settle_psk_early_data(handshake *hs, bool accepted) {
  if (accepted) {
    REQUIRE(hs->settled->suite == hs->psk.suite, NOT_AS_OFFERED);
    hs->settled->early_data = ITLS_EARLY_ACCEPTED;
    return ITLS_OK;
  }
  session_decline_early_data(hs->settled, ITLS_REASON_PEER_DECLINED);
  return hs->records->kind->has_end_of_early_data ? write_at(hs, ITLS_LEVEL_HANDSHAKE) : ITLS_OK;
}

static itls_fault on_encrypted_extensions(handshake *hs, span message) {
  extensions ext;
  TRY(decode_encrypted_extensions(&(parse){0}, message, &ext));
  if (hs->client.refusal != NOT_REFUSED) {
    transcript_add(&hs->messages, message);
    hs->expects = EXPECT_FINISHED;
    return client_read_refusal(hs, &ext);
  }
  bool accepted = (ext.present & HAS_EARLY_DATA) != 0;
  REQUIRE((ext.present & HAS_IDENTITY_SHARE) == 0, MISPLACED_EXTENSION);
  REQUIRE((ext.present & ~hs->client.offered) == 0, UNSOLICITED_EXTENSION);
  TRY(client_settle_record_size(hs, &ext));
  if (early_data_is(hs, ITLS_EARLY_OFFERED)) {
    TRY(settle_psk_early_data(hs, accepted));
  }
  REQUIRE(accepted == early_data_is(hs, ITLS_EARLY_ACCEPTED), EARLY_SIGNALS_DISAGREE);

  span offered = hs->config->alpn;
  span chosen = list_first_name(ext.alpn);
  // A plain server may ignore ALPN (RFC 7301). Between names, that would make messages of a stream.
  REQUIRE(offered.size == 0 || chosen.size > 0 || !session_has_names(hs->settled), NO_COMMON_PROTOCOL);
  REQUIRE(chosen.size == 0 || list_has_name(offered, chosen), NOT_AS_OFFERED);
  REQUIRE(!accepted || span_equal(chosen, list_first_name(offered)), NOT_AS_OFFERED);
  text_set(&hs->settled->alpn, chosen);
  if ((ext.present & HAS_DELIVERY) != 0) {
    REQUIRE(session_has_names(hs->settled), NOT_AS_OFFERED);
    hs->settled->delivery = hs->config->delivery;
    span_copy(hs->settled->hello_id, (span){hs->client_random, ITLS_HELLO_ID_SIZE});
  }

  transcript_add(&hs->messages, message);
  hs->expects = hs->settled->mode == ITLS_MODE_CERTIFICATE ? EXPECT_CERTIFICATE_OR_REQUEST : EXPECT_FINISHED;
  return ITLS_OK;
}

static itls_fault on_certificate_request(handshake *hs, span message) {
  extensions ext;
  TRY(decode_certificate_request(&(parse){0}, message, &ext));
  REQUIRE((ext.present & HAS_SIGNATURE_SCHEMES) != 0, MISSING_EXTENSION);
  choose_signature_scheme(hs, ext.signature_schemes);
  hs->client.certificate_requested = true;
  transcript_add(&hs->messages, message);
  hs->expects = EXPECT_CERTIFICATE;
  return ITLS_OK;
}

static itls_fault end_early_data(handshake *hs) {
  buffer message = buffer_for(hs->ctx);
  encode_message(&message, END_OF_EARLY_DATA, NO_BYTES);
  TRY(send_message(hs, &message));
  return write_at(hs, ITLS_LEVEL_HANDSHAKE);
}

static itls_fault on_finished(handshake *hs, span message) {
  TRY(verify_finished(hs, message));
  if (hs->client.refusal != NOT_REFUSED) {
    return client_end_refusal(hs);
  }
  derive_application_keys(hs);
  TRY(read_at(hs, ITLS_LEVEL_APPLICATION));
  if (early_data_is(hs, ITLS_EARLY_ACCEPTED) && hs->records->kind->has_end_of_early_data) {
    TRY(end_early_data(hs));
  }
  if (allows_certificates(hs->ctx) && hs->client.certificate_requested) {
    TRY(send_certificate(hs));
  }
  TRY(send_finished(hs));
  TRY(write_at(hs, ITLS_LEVEL_APPLICATION));
  if (hs->settled->resumption.offered != 0 && hs->settled->resumption.for_store.exists) {
    derive_resumption_secret(hs);
  }
  hs->expects = EXPECT_NOTHING;
  hs->done = true;
  return session_has_names(hs->settled) ? client_report_watermark(hs) : ITLS_OK;
}

itls_fault client_receive(handshake *hs, span message) {
  static const transition TRANSITIONS[] = {
      {EXPECT_SERVER_HELLO, SERVER_HELLO, on_server_hello},
      {EXPECT_ENCRYPTED_EXTENSIONS, ENCRYPTED_EXTENSIONS, on_encrypted_extensions},
      {EXPECT_CERTIFICATE_OR_REQUEST, CERTIFICATE_REQUEST, IF_CERTIFICATES(on_certificate_request)},
      {EXPECT_CERTIFICATE_OR_REQUEST, CERTIFICATE, IF_CERTIFICATES(on_certificate)},
      {EXPECT_CERTIFICATE, CERTIFICATE, IF_CERTIFICATES(on_certificate)},
      {EXPECT_CERTIFICATE_VERIFY, CERTIFICATE_VERIFY, IF_CERTIFICATES(on_certificate_verify)},
      {EXPECT_FINISHED, FINISHED, on_finished},
  };
  // Its own hello comes back from an echo service.
  REQUIRE(hs->expects != EXPECT_SERVER_HELLO || message.data[0] != CLIENT_HELLO, NOT_TLS);
  return dispatch(hs, TRANSITIONS, sizeof TRANSITIONS / sizeof TRANSITIONS[0], message);
}
