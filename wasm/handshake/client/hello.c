#include "handshake/client/hello.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/certificate.h"
#include "handshake/client/early.h"
#include "handshake/client/hidden.h"
#include "handshake/client/identity.h"
#include "handshake/client/resumption.h"
#include "handshake/path.h"
#include "handshake/puzzle.h"
#include "handshake/record_size.h"

span client_session_id(const handshake *hs) {
  return hs->config->client.middlebox_mode && !uses_datagrams(hs->ctx) ? SPAN_OF(hs->client.session_id)
                                                                       : NO_BYTES;
}

itls_fault client_appease_middleboxes(handshake *hs) {
  return client_session_id(hs).size > 0 ? hs->records->kind->appease_middleboxes(hs->records) : ITLS_OK;
}

// The suite of the early key or the PSK goes first. An external PSK rules out the suites of the other hash.
static itls_fault list_suites(handshake *hs) {
  const uint16_t *configured = hs->config->suites;
  bool is_set = has_psk(hs) || early_data_is(hs, ITLS_EARLY_OFFERED);
  uint16_t first = is_set ? hs->settled->suite->id : configured[0];
  put_uint(&hs->client.suites, first, 2);
  for (size_t i = 0; i < config_suite_count(hs->config); i++) {
    const cipher_suite *suite = suite_by_id(configured[i]);
    if (suite->id != first && (!hs->psk.external || suite->hash == hs->psk.suite->hash)) {
      put_uint(&hs->client.suites, suite->id, 2);
    }
  }
  return hs->client.suites.fault;
}

// Room for the fields of a hello that are kept nowhere else.
typedef struct {
  uint8_t share[G1_SIZE];
  uint8_t resumption_kinds[ITLS_RESUMPTION_KINDS];
  uint8_t groups[2 * KEY_EXCHANGE_KINDS];
  hiding_keys hiding;
} hello_fields;

static itls_fault offer_names(handshake *hs, extensions *ext, hello_fields *room) {
  const session *settled = hs->settled;
  ext->resumption.kinds = config_resumption_kinds(hs->config, room->resumption_kinds);
  ext->present |= ext->resumption.kinds.size > 0 ? HAS_RESUMPTION : 0;
  if (hs->client.shares_identity) {
    client_share_encode(cache_of(hs), room->share, &hs->job.ephemeral);
    if (settled->hides_name) {
      return client_offer_hidden(hs, SPAN_OF(room->share), ext, &room->hiding);
    }
    ext->identity = party_share(&settled->client, settled->scheme, SPAN_OF(room->share));
    ext->present |= HAS_IDENTITY_SHARE;
  } else {
    ext->resumption.has_claim = true;
    ext->resumption.claim = party_share(session_shown(settled), settled->scheme, NO_BYTES);
    ext->resumption.claim.name = has_psk(hs) ? NO_BYTES : ext->resumption.claim.name;
  }
  return ITLS_OK;
}

static void offer_plain_tls(const handshake *hs, extensions *ext, hello_fields *room) {
  if (allows_certificates(hs->ctx)) {
    ext->server_name = hs->config->client.host_name;
    ext->signature_schemes = accepted_signature_schemes();
    ext->present |= HAS_SIGNATURE_SCHEMES | (ext->server_name.size > 0 ? HAS_SERVER_NAME : 0);
  }
  if (allows_certificates(hs->ctx) || hs->ephemeral.group != 0) {
    ext->groups = key_exchange_groups(hs->ctx, hs->client.groups, room->groups);
    ext->share = key_exchange_share(&hs->ephemeral);
    ext->present |= HAS_GROUPS | HAS_KEY_SHARE;
  }
}

static void offer_psk(const handshake *hs, extensions *ext) {
  static const uint8_t MODES[] = {PSK_DHE_KE, PSK_KE};
  static const uint8_t UNSET_BINDER[HASH_SHA384] = {0};
  uint8_t modes = hs->psk.external ? hs->psk.modes : ITLS_PSK_DHE_KE;
  bool dhe = (modes & ITLS_PSK_DHE_KE) != 0;
  ext->psk_modes = (span){MODES + !dhe, (size_t)dhe + ((modes & ITLS_PSK_KE) != 0)};
  ext->present |= has_psk(hs) || (ext->present & HAS_RESUMPTION) != 0 ? HAS_PSK_MODES : 0;
  if (has_psk(hs)) {
    span binder = {UNSET_BINDER, hs->psk.suite->hash};
    ext->psk.first = (psk_offer){buffer_span(&hs->client.psk_identity), hs->client.psk_age, binder};
    ext->present |= HAS_PRE_SHARED_KEY;
  }
}

static void offer_delivery(const handshake *hs, extensions *ext) {
  itls_delivery wanted = hs->config->delivery;
  if (wanted != ITLS_DELIVERY_NONE && ext->alpn.size == 0 && !uses_datagrams(hs->ctx)) {
    ext->present |= HAS_DELIVERY;
    ext->opens_session = wanted == ITLS_DELIVERY_SESSION;
  }
}

// `ext` has what only this one of the two hellos says.
static NOINLINE itls_fault send_hello(handshake *hs, extensions ext) {
  hello_fields room;
  ext.versions = SPAN_OF(hs->records->kind->version);
  ext.alpn = hs->config->alpn;
  ext.present |= HAS_SUPPORTED_VERSIONS | (ext.alpn.size > 0 ? HAS_ALPN : 0);
  if (hs->keyring != NULL) {
    TRY(offer_names(hs, &ext, &room));
    offer_delivery(hs, &ext);
  }
  offer_plain_tls(hs, &ext, &room);
  offer_psk(hs, &ext);
  offer_connection_id(hs, &ext);
  client_offer_record_size(hs, &ext);
  hs->client.offered = ext.present;

  client_hello hello = {
      .legacy_version = hs->records->kind->legacy_version,
      .random = SPAN_OF(hs->client_random),
      .session_id = client_session_id(hs),
      .suites = buffer_span(&hs->client.suites),
      .is_datagram = uses_datagrams(hs->ctx),
      .ext = ext,
  };
  buffer message = buffer_for(hs->ctx);
  encode_client_hello(&message, &hello);
  if ((ext.present & HAS_HIDDEN_SHARE) != 0 && message.fault == ITLS_OK) {
    message.fault = client_seal_hello(hs, &room.hiding, &message);
  }
  if (has_psk(hs) && message.fault == ITLS_OK) {
    size_t size = hs->psk.suite->hash;
    digest binder =
        psk_binder(&hs->psk, hs->records->kind->label_prefix, hs->messages, buffer_span(&message), 1 + size);
    span_copy(message.data + message.size - size, digest_span(&binder));
  }
  return send_message(hs, &message);
}

// Settles how a client with a name will prove it: from stored state, from state to be fetched, or in full.
static itls_fault start_with_name(handshake *hs) {
  hs->settled->scheme = scheme_by_id(hs->config->client.scheme);
  hs->settled->hides_name =
      !hs->config->client.shows_name && !config_allows_resumption(hs->config, ITLS_RESUMPTION_CLIENT_OFFLOAD);
  TRY(client_choose_identity(hs));
  TRY(client_follow_redial(hs));
  TRY(client_choose_server(hs));
  client_prepare_resumption(hs);
  TRY(client_resume_kept(hs));
  bool fetches = client_may_offload(hs->settled) && !client_holds_ticket(hs);
  if (has_psk(hs) || fetches) {
    return ITLS_OK;
  }
  // State that was not used may have left its own server in the session.
  TRY(client_choose_server(hs));
  return client_share_identity(hs);
}

static itls_fault start_without_name(handshake *hs) {
  if (!psk_from_external(&hs->psk, &hs->config->client.psk)) {
    hs->settled->mode = ITLS_MODE_CERTIFICATE;
    return ITLS_OK;
  }
  put_bytes(&hs->client.psk_identity, hs->config->client.psk_identity);
  return hs->client.psk_identity.fault;
}

static void stand_on_psk(handshake *hs) {
  if (has_psk(hs)) {
    hs->settled->mode = hs->psk.external ? ITLS_MODE_PSK : ITLS_MODE_RESUMED;
    hs->settled->suite = hs->retried ? hs->settled->suite : hs->psk.suite;
  }
}

// A resumption has its post-quantum secrecy from its PSK. Beside names, no classical group is of any use.
static group_set groups_to_offer(const handshake *hs) {
  if (!allows_post_quantum(hs->ctx) || hs->settled->mode == ITLS_MODE_RESUMED) {
    return GROUPS_CLASSICAL;
  }
  bool may_be_plain = has_psk(hs) || allows_certificates(hs->ctx);
  return may_be_plain && !requires_post_quantum(hs->ctx) ? GROUPS_ALL : GROUPS_POST_QUANTUM;
}

// X25519 goes if the PSK wants it, or a plain server is to be spared its retry. A share from the first hello
// stays, unless the second needs another group.
static itls_fault draw_key_share(handshake *hs) {
  group_set groups = hs->client.groups = groups_to_offer(hs);
  bool has_dhe = has_psk(hs) && (hs->psk.modes & ITLS_PSK_DHE_KE) != 0;
  bool wants_x25519 = has_psk(hs) ? has_dhe : hs->config->client.fills_key_share;
  bool can_agree = has_psk(hs) ? has_dhe : hs->client.shares_identity || allows_certificates(hs->ctx);
  bool is_hybrid = can_agree && (groups & GROUPS_POST_QUANTUM) != 0;
  uint16_t group = is_hybrid ? GROUP_X25519_MLKEM768 : GROUP_X25519;
  if ((!is_hybrid && !wants_x25519) || group == hs->ephemeral.group) {
    return ITLS_OK;
  }
  TRY(key_exchange_generate(&hs->ephemeral, hs->ctx, group));
  hs->ephemeral.offers_x25519_too = is_hybrid && wants_x25519 && groups == GROUPS_ALL;
  return ITLS_OK;
}

static itls_fault offer_early_data(handshake *hs, uint32_t size, extensions *ext) {
  if (hs->client.shares_identity) {
    return client_offer_early_data(hs, size, ext);
  }
  if (hs->psk.max_early_data == 0 || size > hs->psk.max_early_data) {
    hs->settled->early_reason = hs->psk.max_early_data == 0 ? ITLS_REASON_NO_TICKET : ITLS_REASON_TOO_LARGE;
    return ITLS_OK;
  }
  start_key_schedule(hs, short_bytes_span(&hs->psk.key));
  hs->settled->early_data = ITLS_EARLY_OFFERED;
  ext->present |= HAS_EARLY_DATA;
  return ITLS_OK;
}

itls_fault client_start(handshake *hs, const uint32_t *early_size) {
  hs->expects = EXPECT_SERVER_HELLO;
  // Early data is sent under the first protocol offered.
  text_set(&hs->settled->alpn, list_first_name(hs->config->alpn));
  TRY(itls_random(hs->ctx->library, hs->client_random, RANDOM_SIZE));
  TRY(client_session_id(hs).size == 0 ? ITLS_OK
                                      : itls_random(hs->ctx->library, hs->client.session_id, RANDOM_SIZE));
  TRY(hs->keyring != NULL ? start_with_name(hs) : start_without_name(hs));
  stand_on_psk(hs);
  TRY(draw_key_share(hs));
  extensions ext = {0};
  if (early_size != NULL) {
    TRY(offer_early_data(hs, *early_size, &ext));
  }
  TRY(list_suites(hs));
  TRY(send_hello(hs, ext));
  if (!early_data_is(hs, ITLS_EARLY_OFFERED)) {
    return ITLS_OK;
  }
  TRY(client_appease_middleboxes(hs));
  return use_early_keys(hs);
}

static itls_fault send_second_hello(handshake *hs) {
  uint8_t solution[SOLUTION_SIZE];
  store_uint(solution, hs->client.nonce, sizeof solution);
  extensions ext = {.cookie = buffer_span(&hs->client.cookie), .solution = SPAN_OF(solution)};
  ext.present = (ext.cookie.size > 0 ? HAS_COOKIE : 0) | (hs->client.solves_puzzle ? HAS_SOLUTION : 0);
  TRY(client_appease_middleboxes(hs));
  return send_hello(hs, ext);
}

static itls_fault work_on_puzzle(handshake *hs, const itls_answer *answer);

static itls_fault ask_to_solve(handshake *hs) {
  uint8_t difficulty = puzzle_difficulty(buffer_span(&hs->client.cookie));
  return pause_for(hs, &(itls_event){ITLS_EVENT_SOLVE, .solve = {difficulty}}, work_on_puzzle);
}

static itls_fault work_on_puzzle(handshake *hs, const itls_answer *answer) {
  REQUIRE(answer->refusal == ITLS_OK, PUZZLE_TOO_HARD);
  return puzzle_work(buffer_span(&hs->client.cookie), &hs->client.nonce) ? send_second_hello(hs)
                                                                         : ask_to_solve(hs);
}

static void drop_psk(handshake *hs) {
  itls_wipe(&hs->psk, sizeof hs->psk);
  buffer_free(&hs->client.psk_identity);
  hs->settled->mode = ITLS_MODE_FULL;
}

// To a hello that only claimed its name, an identity_share means: prove it, in full or from the state
// enclosed.
static itls_fault follow_itls_retry(handshake *hs, const extensions *asked) {
  bool may_resume = (asked->present & HAS_RESUMPTION) != 0;
  REQUIRE(!may_resume || (!hs->client.shares_identity && !has_psk(hs)), NOT_AS_OFFERED);
  hs->client.retried_as_itls = true;
  drop_psk(hs);
  const identity_share *named = &asked->identity;
  TRY(hs->settled->hides_name ? client_turn_to(hs, named->authority_id, named->epoch)
                              : client_follow_retry(hs, named));
  client_prepare_resumption(hs);
  if (may_resume) {
    TRY(client_resume_offloaded(hs, asked->resumption.offloaded));
  }
  if (has_psk(hs) && hs->psk.suite->hash == hs->settled->suite->hash) {
    stand_on_psk(hs);
  } else {
    drop_psk(hs);
    TRY(client_share_identity(hs));
  }
  return draw_key_share(hs);
}

// RFC 8446, section 4.1.2: a plain server may refuse a second hello that changes anything else, x included.
static itls_fault follow_plain_retry(handshake *hs, const extensions *asked) {
  if (has_psk(hs) && hs->psk.suite->hash != hs->settled->suite->hash) {
    drop_psk(hs);
  }
  if ((asked->present & HAS_KEY_SHARE) != 0) {
    uint16_t group = asked->share.group;
    REQUIRE(key_exchange_allows(hs->ctx, hs->client.groups, group), NOT_AS_OFFERED);
    REQUIRE(!key_exchange_offers(&hs->ephemeral, group), POINTLESS_RETRY);
    hs->client.repeats_share = hs->settled->hides_name && hs->client.shares_identity;
    return key_exchange_generate(&hs->ephemeral, hs->ctx, group);
  }
  return hs->client.shares_identity ? client_share_identity(hs) : ITLS_OK;
}

static bool asks_for_identity(const handshake *hs, const extensions *asked) {
  return (asked->present & HAS_IDENTITY_SHARE) != 0 &&
         (!hs->client.shares_identity || !party_is_at(session_shown(hs->settled), &asked->identity));
}

itls_fault client_on_retry(handshake *hs, const server_hello *retry, span message) {
  const extensions *asked = &retry->ext;
  bool is_itls = (asked->present & HAS_IDENTITY_SHARE) != 0;
  REQUIRE(asks_for_identity(hs, asked) || (asked->present & (HAS_COOKIE | HAS_KEY_SHARE)) != 0,
          POINTLESS_RETRY);
  REQUIRE(is_itls || (asked->present & HAS_RESUMPTION) == 0, MISSING_EXTENSION);
  uint8_t difficulty = puzzle_difficulty(asked->cookie);
  if (difficulty >= ITLS_RETRY_AFTER) {
    hs->settled->retry_after_seconds = (uint8_t)(difficulty - ITLS_RETRY_AFTER);
    return ITLS_FAULT_PUZZLE_TOO_HARD;
  }
  REQUIRE(difficulty <= hs->config->client.max_puzzle_bits, PUZZLE_TOO_HARD);

  hs->retried = true;
  hs->settled->suite = suite_by_id(retry->suite);
  session_decline_early_data(hs->settled, ITLS_REASON_RETRY);
  TRY(is_itls ? follow_itls_retry(hs, asked) : follow_plain_retry(hs, asked));
  put_bytes(&hs->client.cookie, asked->cookie);
  TRY(hs->client.cookie.fault);

  digest first_hello = transcript_hash(&hs->messages, hs->settled->suite->hash);
  transcript_restart(&hs->messages, &first_hello);
  transcript_add(&hs->messages, message);
  TRY(hs->records->kind->write_with(hs->records, ITLS_LEVEL_PLAINTEXT, NULL, NULL));
  hs->client.solves_puzzle = difficulty > 0;
  return hs->client.solves_puzzle ? ask_to_solve(hs) : send_second_hello(hs);
}
