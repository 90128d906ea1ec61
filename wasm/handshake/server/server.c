// The server machine (RFC 8446, appendix A.2), from its reply on. hello.c has what comes before.
#include "common/fault.h"
#include "common/memory.h"
#include "handshake/certificate.h"
#include "handshake/hidden.h"
#include "handshake/path.h"
#include "handshake/record_size.h"
#include "handshake/server/early.h"
#include "handshake/server/hello.h"
#include "handshake/server/identity.h"
#include "handshake/server/resumption.h"

void server_start(handshake *hs) { hs->expects = EXPECT_CLIENT_HELLO; }

void server_expect_early_data(handshake *hs) {
  if ((hs->server.hello.ext.present & HAS_EARLY_DATA) != 0) {
    uint32_t limit = hs->server.early_limit;
    if (!early_data_is(hs, ITLS_EARLY_ACCEPTED)) {
      uint32_t of_tickets = hs->config->server.max_early_data;
      limit = limit > of_tickets ? limit : of_tickets;
      limit = limit > BASE_EARLY_DATA_LIMIT ? limit : BASE_EARLY_DATA_LIMIT;
    }
    hs->records->kind->expect_early_data(hs->records, limit);
  }
}

itls_fault server_appease_middleboxes(handshake *hs) {
  return server_session_id(hs).size > 0 ? hs->records->kind->appease_middleboxes(hs->records) : ITLS_OK;
}

// Each way to agree starts the key schedule, and puts its part into the ServerHello.

static void agree_by_name(handshake *hs, const agreement_result *result, extensions *ext) {
  session *settled = hs->settled;
  itls_wipe(&hs->job.ephemeral, sizeof hs->job.ephemeral);
  itls_wipe(&hs->job.partial, sizeof hs->job.partial);
  itls_wipe(&hs->job.ticket_secret, sizeof hs->job.ticket_secret);
  if (early_data_is(hs, ITLS_EARLY_OFFERED)) {
    settled->early_data = ITLS_EARLY_ACCEPTED;
    hs->server.early_limit =
        settled->mode == ITLS_MODE_TICKET ? hs->server.early_limit : BASE_EARLY_DATA_LIMIT;
  }
  if (settled->mode == ITLS_MODE_TICKET && settled->scheme->has_a) {
    hs->job.partial.client_base = result->server.client_base;
    hs->job.partial.has_client_base = true;
  }
  start_key_schedule(hs, agreed_span(&result->server.early));
  ext->present |= settled->hides_name ? HAS_HIDDEN_SHARE : HAS_IDENTITY_SHARE;
  ext->identity = party_share(&settled->server, settled->scheme,
                              (span){result->server.share, server_share_size(settled->scheme)});
  ext->identity.status =
      hs->server.refusal != ITLS_OK ? SHARE_REFUSES : early_data_is(hs, ITLS_EARLY_ACCEPTED);
}

// There is no group under psk_ke, or beside names without post-quantum secrecy.
static itls_fault agree_by_key_share(handshake *hs, agreed_secret *shared, extensions *ext) {
  uint16_t group = hs->ephemeral.group;
  if (group == 0) {
    return ITLS_OK;
  }
  TRY(key_exchange_encapsulate(&hs->ephemeral, hs->ctx, key_share_find(&hs->server.hello.ext.share, group),
                               shared));
  ext->present |= HAS_KEY_SHARE;
  ext->share = key_exchange_share(&hs->ephemeral);
  return ITLS_OK;
}

static itls_fault agree_as_tls(handshake *hs, agreed_secret *shared, extensions *ext) {
  start_key_schedule(hs, short_bytes_span(&hs->psk.key));
  itls_wipe(&hs->psk.key, sizeof hs->psk.key);
  if (has_psk(hs)) {
    ext->present |= HAS_PRE_SHARED_KEY;
    ext->psk.selected = hs->server.psk_index;
    hs->settled->early_data =
        early_data_is(hs, ITLS_EARLY_OFFERED) ? ITLS_EARLY_ACCEPTED : hs->settled->early_data;
  }
  return agree_by_key_share(hs, shared, ext);
}

static itls_fault send_server_hello(handshake *hs, const extensions *ext) {
  uint8_t random[RANDOM_SIZE];
  TRY(itls_random(hs->ctx->library, random, sizeof random));
  server_hello hello = {
      .legacy_version = hs->records->kind->legacy_version,
      .random = SPAN_OF(random),
      .session_id = server_session_id(hs),
      .suite = hs->settled->suite->id,
      .ext = *ext,
  };
  buffer message = buffer_for(hs->ctx);
  encode_server_hello(&message, &hello);
  TRY(send_message(hs, &message));
  return server_appease_middleboxes(hs);
}

static void choose_delivery(handshake *hs) {
  session *settled = hs->settled;
  const extensions *offer = &hs->server.hello.ext;
  bool has_messages = session_has_names(settled) && settled->alpn.size == 0 && !uses_datagrams(hs->ctx);
  if (has_messages && (offer->present & HAS_DELIVERY) != 0 && hs->config->delivery != 0) {
    settled->delivery = offer->opens_session ? ITLS_DELIVERY_SESSION : ITLS_DELIVERY_ACKNOWLEDGED;
    span_copy(settled->hello_id, (span){hs->client_random, ITLS_HELLO_ID_SIZE});
  }
}

static itls_fault send_encrypted_extensions(handshake *hs) {
  choose_delivery(hs);
  const session *settled = hs->settled;
  uint8_t list[1 + MAX_TEXT_SIZE] = {settled->alpn.size};
  span_copy(list + 1, text_span(&settled->alpn));
  extensions ext = {
      .present = (settled->alpn.size > 0 ? HAS_ALPN : 0) |
                 (settled->delivery != ITLS_DELIVERY_NONE ? HAS_DELIVERY : 0) |
                 (early_data_is(hs, ITLS_EARLY_ACCEPTED) ? HAS_EARLY_DATA : 0),
      .alpn = {list, 1 + (size_t)settled->alpn.size},
  };
  server_answer_record_size(hs, &ext);
  buffer message = buffer_for(hs->ctx);
  encode_encrypted_extensions(&message, &ext);
  return send_message(hs, &message);
}

// What follows the ServerHello that refuses a hidden name, but for the alert.
static itls_fault send_refusal(handshake *hs) {
  extensions ext = {0};
  if (hs->server.needs_retry) {
    ext.present = HAS_IDENTITY_SHARE;
    ext.identity = party_share(&hs->settled->client, hs->settled->scheme, NO_BYTES);
  }
  buffer message = buffer_for(hs->ctx);
  encode_encrypted_extensions(&message, &ext);
  TRY(send_message(hs, &message));
  hs->server.has_refused = true;
  return send_finished(hs);
}

static itls_fault prove_by_certificate(handshake *hs) {
  if (hs->config->server.client_certificate) {
    buffer message = buffer_for(hs->ctx);
    extensions ext = {.present = HAS_SIGNATURE_SCHEMES, .signature_schemes = accepted_signature_schemes()};
    encode_certificate_request(&message, &ext);
    TRY(send_message(hs, &message));
    hs->expects = EXPECT_CERTIFICATE;
  }
  return send_certificate(hs);
}

// `ext` has the ServerHello's part of the agreement.
static itls_fault send_flight(handshake *hs, extensions ext, const agreed_secret *shared) {
  ext.present |= HAS_SUPPORTED_VERSIONS;
  ext.versions = SPAN_OF(hs->records->kind->version);
  server_settle_ids(hs, &ext);

  hs->expects = EXPECT_FINISHED;
  if (early_data_is(hs, ITLS_EARLY_ACCEPTED)) {
    TRY(use_early_keys(hs));
    hs->expects = hs->records->kind->has_end_of_early_data ? EXPECT_END_OF_EARLY_DATA : EXPECT_FINISHED;
  }
  TRY(send_server_hello(hs, &ext));
  derive_handshake_keys(hs, agreed_span(shared));
  TRY(write_at(hs, ITLS_LEVEL_HANDSHAKE));
  if (hs->server.refusal != ITLS_OK) {
    return send_refusal(hs);
  }
  TRY(send_encrypted_extensions(hs));
  if (allows_certificates(hs->ctx) && hs->settled->mode == ITLS_MODE_CERTIFICATE) {
    TRY(prove_by_certificate(hs));
  }
  TRY(send_finished(hs));
  derive_application_keys(hs);
  TRY(write_at(hs, ITLS_LEVEL_APPLICATION));
  if (hs->expects != EXPECT_END_OF_EARLY_DATA) {
    TRY(read_at(hs, ITLS_LEVEL_HANDSHAKE));
  }
  server_expect_early_data(hs);
  return ITLS_OK;
}

static itls_fault reply_by_name(handshake *hs, agreement_result *result) {
  extensions ext = {0};
  if (hs->settled->hides_name && hs->server.refusal == ITLS_OK) {
    bind_names(&result->secret, hs->settled);
  }
  agree_by_name(hs, result, &ext);
  TRY(agree_by_key_share(hs, &result->secret, &ext));
  return send_flight(hs, ext, &result->secret);
}

static itls_fault on_agreement(handshake *hs, const itls_answer *answer) {
  agreement_result result;
  TRY(answer->refusal);
  TRY(agreement_accept(&hs->job, answer->bytes, &result));
  return reply_by_name(hs, &result);
}

itls_fault server_reply(handshake *hs) {
  agreement_result result = {.secret.size = 0};
  if (!session_has_names(hs->settled) || hs->settled->mode == ITLS_MODE_RESUMED) {
    extensions ext = {0};
    TRY(agree_as_tls(hs, &result.secret, &ext));
    return send_flight(hs, ext, &result.secret);
  }
  TRY(server_describe_agreement(hs));
  if (hs->config->server.defers_agreement) {
    return pause_for(hs, &(itls_event){ITLS_EVENT_AGREEMENT, .agreement = {BYTES_OF(&hs->job)}},
                     on_agreement);
  }
  TRY(agreement_run(hs->ctx->library, &hs->job, &result));
  return reply_by_name(hs, &result);
}

static itls_fault on_end_of_early_data(handshake *hs, span message) {
  TRY(decode_end_of_early_data(&(parse){0}, message));
  transcript_add(&hs->messages, message);
  hs->expects = EXPECT_FINISHED;
  return read_at(hs, ITLS_LEVEL_HANDSHAKE);
}

// Without a ticket, a stream says "accepted" with an empty record. OpenSSL reads on after one, and so blocks
// until data comes. So a plain client that takes tickets gets one that it must discard at once (RFC 8446,
// sections 4.2.9 and 4.6.1).
static itls_fault accept_plain_client(handshake *hs) {
  static const uint8_t NO_TICKET[] = {0};
  if (uses_datagrams(hs->ctx) || (hs->server.hello.ext.present & HAS_PSK_MODES) == 0) {
    return ITLS_OK;
  }
  buffer message = buffer_for(hs->ctx);
  encode_new_session_ticket(&message, &(new_session_ticket){.ticket = SPAN_OF(NO_TICKET)});
  return send_message(hs, &message);
}

// Resumption state takes the place of a ticket. A resumed handshake leaves no ticket, which would need the
// curve.
static itls_fault finish_if_ready(handshake *hs) {
  hs->done = hs->server.authorized && hs->expects == EXPECT_NOTHING;
  if (hs->done && !session_has_names(hs->settled)) {
    return accept_plain_client(hs);
  }
  if (!hs->done || hs->config->sealing_keys.size == 0) {
    return ITLS_OK;
  }
  if (server_choose_resumption(hs)) {
    return server_issue_state(hs);
  }
  bool issues_ticket =
      hs->settled->mode != ITLS_MODE_RESUMED && hs->config->server.ticket_lifetime_seconds > 0;
  return issues_ticket ? server_issue_ticket(hs) : ITLS_OK;
}

static itls_fault on_authorization(handshake *hs, const itls_answer *answer) {
  TRY(answer->refusal);
  hs->server.authorized = true;
  return finish_if_ready(hs);
}

itls_fault server_ask_authorization(handshake *hs) {
  return pause_for(hs, &(itls_event){.type = ITLS_EVENT_AUTHORIZE}, on_authorization);
}

static itls_fault on_finished(handshake *hs, span message) {
  TRY(verify_finished(hs, message));
  hs->expects = EXPECT_NOTHING;
  TRY(read_at(hs, ITLS_LEVEL_APPLICATION));
  return hs->server.authorized ? finish_if_ready(hs) : server_ask_authorization(hs);
}

itls_fault server_receive(handshake *hs, span message) {
  static const transition TRANSITIONS[] = {
      {EXPECT_CLIENT_HELLO, CLIENT_HELLO, server_on_client_hello},
      {EXPECT_END_OF_EARLY_DATA, END_OF_EARLY_DATA, on_end_of_early_data},
      {EXPECT_CERTIFICATE, CERTIFICATE, IF_CERTIFICATES(on_certificate)},
      {EXPECT_CERTIFICATE_VERIFY, CERTIFICATE_VERIFY, IF_CERTIFICATES(on_certificate_verify)},
      {EXPECT_FINISHED, FINISHED, on_finished},
  };
  return dispatch(hs, TRANSITIONS, sizeof TRANSITIONS / sizeof TRANSITIONS[0], message);
}
