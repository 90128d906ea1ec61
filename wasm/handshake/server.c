// The server machine (RFC 8446, appendix A.2, without certificates). A hello goes through these steps, each
// of which may end in a pause that server_answer continues from:
//
//   negotiate -> ADMIT -> TAKE_TICKET -> refuse or retry -> CHECK_REPLAY -> WORK -> reply -> AUTHORIZE
#include "common/fault.h"
#include "handshake/retry.h"
#include "handshake/server_early.h"
#include "handshake/server_identity.h"

static itls_fault pause_for(handshake *hs, itls_event question, uint32_t number, span bytes) {
  hs->paused = true;
  hs->pause = question;
  emit(hs->ctx, question, number, 0, bytes);
  return ITLS_OK;
}

static bool early_data_is_on_offer(const handshake *hs) {
  return hs->settled->early_data == ITLS_EARLY_OFFERED;
}

itls_fault server_start(handshake *hs) {
  hs->expects = EXPECT_CLIENT_HELLO;
  return ITLS_OK;
}

// The client's order decides: it knows which cipher is fast on its hardware, and its first protects early
// data.
static itls_fault choose_suite(handshake *hs) {
  span offered = hs->server.hello.suites;
  for (size_t i = 0; i < offered.size; i += 2) {
    uint16_t id = list_first_u16((span){offered.data + i, 2});
    if (list_has_u16(option_bytes(hs, ITLS_BYTES_SUITES), id)) {
      hs->settled->suite = suite_by_id(id);
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_COMMON_SUITE;
}

// The server's order decides (RFC 7301, section 3.2).
static itls_fault choose_protocol(handshake *hs) {
  span offered = hs->server.hello.ext.alpn;
  if (offered.size == 0) {
    return ITLS_OK;
  }
  reader own = reader_start(&(parse){0}, option_bytes(hs, ITLS_BYTES_ALPN));
  while (reader_has_more(&own)) {
    span name = read_vector(&own, 1, 1, NULL);
    if (list_has_name(offered, name)) {
      short_bytes_set(&hs->settled->alpn, name);
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_COMMON_PROTOCOL;
}

static itls_fault note_early_data(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  bool has_data = (ext->present & HAS_EARLY_DATA) != 0;
  bool has_key = (ext->present & HAS_EARLY_KEY) != 0;
  REQUIRE(has_data == has_key || (ext->present & HAS_PRE_SHARED_KEY) != 0, MISSING_EXTENSION);
  if (has_data) {
    hs->settled->early_data = ITLS_EARLY_OFFERED;
    hs->settled->mode = ext->early_ticket.size > 0 ? ITLS_MODE_TICKET : ITLS_MODE_FIRST_CONTACT;
    server_screen_early_data(hs);
  }
  return ITLS_OK;
}

static itls_fault negotiate(handshake *hs) {
  const client_hello *hello = &hs->server.hello;
  uint16_t version = list_first_u16(SPAN_OF(hs->records->kind->version));
  REQUIRE(list_has_u16(hello->ext.versions, version), NO_COMMON_VERSION);
  if (hs->retried) {
    TRY(server_check_second_hello(hs));
  }
  TRY(choose_suite(hs));
  REQUIRE((hello->ext.present & HAS_IDENTITY_SHARE) != 0, NO_IDENTITY_SHARE);
  TRY(server_choose_identities(hs));
  TRY(choose_protocol(hs));
  return note_early_data(hs);
}

static void expect_early_data(handshake *hs) {
  if ((hs->server.hello.ext.present & HAS_EARLY_DATA) != 0) {
    uint32_t own_limit = option_number(hs, ITLS_NUMBER_MAX_EARLY_DATA);
    uint32_t skip_limit = own_limit > BASE_EARLY_DATA_LIMIT ? own_limit : BASE_EARLY_DATA_LIMIT;
    bool accepted = hs->settled->early_data == ITLS_EARLY_ACCEPTED;
    hs->records->kind->expect_early_data(hs->records, accepted ? hs->server.early_limit : skip_limit);
  }
}

static itls_fault appease_middleboxes(handshake *hs) {
  return hs->server.hello.session_id.size > 0 ? hs->records->kind->appease_middleboxes(hs->records) : ITLS_OK;
}

static itls_fault send_server_hello(handshake *hs, span key_exchange) {
  const session *settled = hs->settled;
  uint8_t random[RANDOM_SIZE];
  REQUIRE(itls_host_random(random, sizeof random), NO_RANDOMNESS);
  server_hello hello = {
      .legacy_version = hs->records->kind->legacy_version,
      .random = SPAN_OF(random),
      .session_id = hs->server.hello.session_id,
      .suite = settled->suite->id,
      .ext.present = HAS_SUPPORTED_VERSIONS | HAS_IDENTITY_SHARE,
      .ext.versions = SPAN_OF(hs->records->kind->version),
      .ext.identity = party_share(&settled->server, settled->scheme, key_exchange),
  };
  hello.ext.identity.early_key = settled->early_data == ITLS_EARLY_ACCEPTED;
  buffer message = {0};
  encode_server_hello(&message, &hello);
  TRY(send_message(hs, &message));
  return appease_middleboxes(hs);
}

static itls_fault send_encrypted_extensions(handshake *hs) {
  const session *settled = hs->settled;
  uint8_t list[1 + sizeof settled->alpn.data] = {settled->alpn.size};
  span_copy(list + 1, short_bytes_span(&settled->alpn));
  extensions ext = {
      .present = (settled->alpn.size > 0 ? HAS_ALPN : 0) |
                 (settled->early_data == ITLS_EARLY_ACCEPTED ? HAS_EARLY_DATA : 0),
      .alpn = {list, 1 + (size_t)settled->alpn.size},
  };
  buffer message = {0};
  encode_encrypted_extensions(&message, &ext);
  return send_message(hs, &message);
}

static itls_fault reply(handshake *hs) {
  const key_scheme *scheme = hs->settled->scheme;
  server_side side;
  scalar y;
  agreed_secret shared;
  uint8_t share[SERVER_SHARE_MAX_SIZE];
  TRY(server_side_of(hs, &side));
  TRY(server_settle_early_key(hs, &side));
  TRY(draw_ephemeral(&y, &hs->key));
  TRY(server_agree(&shared, scheme, &side, &y));

  bool early = hs->settled->early_data == ITLS_EARLY_ACCEPTED;
  if (early) {
    TRY(use_early_keys(hs));
  }
  TRY(send_server_hello(hs, server_share_encode(share, scheme, &y)));
  derive_handshake_keys(hs, agreed_span(&shared));
  TRY(write_at(hs, ITLS_LEVEL_HANDSHAKE));
  TRY(send_encrypted_extensions(hs));
  TRY(send_finished(hs));
  derive_application_keys(hs);
  TRY(write_at(hs, ITLS_LEVEL_APPLICATION));

  hs->expects =
      early && hs->records->kind->has_end_of_early_data ? EXPECT_END_OF_EARLY_DATA : EXPECT_FINISHED;
  if (hs->expects == EXPECT_FINISHED) {
    TRY(read_at(hs, ITLS_LEVEL_HANDSHAKE));
  }
  expect_early_data(hs);
  return ITLS_OK;
}

static itls_fault ask_before_work(handshake *hs) { return pause_for(hs, ITLS_EVENT_WORK, 0, NO_BYTES); }

static itls_fault refuse_retry_or_go_on(handshake *hs) {
  TRY(hs->server.refusal);
  if (hs->server.needs_retry) {
    TRY(server_send_retry(hs));
    expect_early_data(hs);
    return appease_middleboxes(hs);
  }
  if (early_data_is_on_offer(hs) && hs->settled->mode == ITLS_MODE_FIRST_CONTACT) {
    const extensions *ext = &hs->server.hello.ext;
    REQUIRE(ext->identity.key_exchange.size == G1_SIZE, BAD_POINT);
    return pause_for(hs, ITLS_EVENT_CHECK_REPLAY, ext->early_time, ext->identity.key_exchange);
  }
  return ask_before_work(hs);
}

// A presented ticket is spent whatever becomes of the hello, so that its r is gone.
static itls_fault spend_ticket(handshake *hs) {
  span ticket = hs->server.hello.ext.early_ticket;
  return ticket.size == ITLS_TICKET_ID_SIZE ? pause_for(hs, ITLS_EVENT_TAKE_TICKET, 0, ticket)
                                            : refuse_retry_or_go_on(hs);
}

static itls_fault on_client_hello(handshake *hs, span message) {
  server_state *server = &hs->server;
  buffer_free(&server->hello_bytes);
  put_bytes(&server->hello_bytes, message);
  TRY(server->hello_bytes.fault);
  TRY(decode_client_hello(&(parse){0}, buffer_span(&server->hello_bytes), &server->hello));
  span_copy(hs->client_random, server->hello.random);
  transcript_add(&hs->messages, message);
  server->refusal = negotiate(hs);
  return server->refusal == ITLS_OK ? pause_for(hs, ITLS_EVENT_ADMIT, 0, NO_BYTES) : spend_ticket(hs);
}

static itls_fault on_end_of_early_data(handshake *hs, span message) {
  TRY(decode_end_of_early_data(&(parse){0}, message));
  transcript_add(&hs->messages, message);
  hs->expects = EXPECT_FINISHED;
  return read_at(hs, ITLS_LEVEL_HANDSHAKE);
}

void server_ask_authorization(handshake *hs) { pause_for(hs, ITLS_EVENT_AUTHORIZE, 0, NO_BYTES); }

static itls_fault finish_if_ready(handshake *hs) {
  hs->done = hs->server.authorized && hs->expects == EXPECT_NOTHING;
  bool issues_tickets = option_bytes(hs, ITLS_BYTES_SEALING_KEYS).size > 0;
  return hs->done && issues_tickets ? server_issue_ticket(hs) : ITLS_OK;
}

static itls_fault on_finished(handshake *hs, span message) {
  TRY(verify_finished(hs, message));
  hs->expects = EXPECT_NOTHING;
  TRY(read_at(hs, ITLS_LEVEL_APPLICATION));
  if (!hs->server.authorized) {
    server_ask_authorization(hs);
  }
  return finish_if_ready(hs);
}

itls_fault server_receive(handshake *hs, span message) {
  uint8_t type = message.data[0];
  if (hs->expects == EXPECT_CLIENT_HELLO && type == CLIENT_HELLO) {
    return on_client_hello(hs, message);
  }
  if (hs->expects == EXPECT_END_OF_EARLY_DATA && type == END_OF_EARLY_DATA) {
    return on_end_of_early_data(hs, message);
  }
  if (hs->expects == EXPECT_FINISHED && type == FINISHED) {
    return on_finished(hs, message);
  }
  return ITLS_FAULT_UNEXPECTED_MESSAGE;
}

itls_fault server_answer(handshake *hs, itls_fault refusal, span bytes) {
  hs->paused = false;
  switch (hs->pause) {
  case ITLS_EVENT_ADMIT:
    hs->server.refusal = refusal;
    return spend_ticket(hs);
  case ITLS_EVENT_TAKE_TICKET:
    if (hs->server.refusal == ITLS_OK && early_data_is_on_offer(hs)) {
      server_redeem_ticket(hs, refusal == ITLS_OK ? bytes : NO_BYTES);
    }
    return refuse_retry_or_go_on(hs);
  case ITLS_EVENT_CHECK_REPLAY:
    if (refusal != ITLS_OK) {
      session_decline_early_data(hs->settled, ITLS_REASON_REPLAY);
    }
    return ask_before_work(hs);
  case ITLS_EVENT_WORK:
    TRY(refusal);
    return reply(hs);
  default:
    TRY(refusal);
    hs->server.authorized = true;
    return finish_if_ready(hs);
  }
}
