#include "handshake/server/hello.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/certificate.h"
#include "handshake/path.h"
#include "handshake/puzzle.h"
#include "handshake/record_size.h"
#include "handshake/server/choices.h"
#include "handshake/server/early.h"
#include "handshake/server/hidden.h"
#include "handshake/server/identity.h"
#include "handshake/server/psk.h"
#include "handshake/server/resumption.h"
#include "handshake/server/retry.h"

enum { NO_MORE_STEPS = 255 };

static bool mode_is(const handshake *hs, itls_mode mode) { return hs->settled->mode == mode; }

static bool hello_has(const handshake *hs, uint32_t extension) {
  return (hs->server.hello.ext.present & extension) != 0;
}

// Names come first. A mode that rests on a PSK holds only until that turns out to be unknown.
static itls_fault choose_mode(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  REQUIRE(!ext->resumption.has_claim || !hello_has(hs, HAS_NAME_SHARE), MISPLACED_EXTENSION);
  REQUIRE((ext->present & HAS_NAME_SHARE) != HAS_NAME_SHARE, MISPLACED_EXTENSION);
  hs->settled->hides_name = hs->keyring != NULL && hello_has(hs, HAS_HIDDEN_SHARE);
  if (hs->keyring != NULL && hello_has(hs, HAS_NAME_SHARE)) {
    hs->settled->mode = ITLS_MODE_FULL;
    TRY((hs->settled->hides_name ? server_choose_own_key : server_choose_identities)(hs, &ext->identity));
    return server_choose_group_beside_names(hs);
  }
  REQUIRE(!hello_has(hs, HAS_PRE_SHARED_KEY) || hello_has(hs, HAS_PSK_MODES), MISSING_EXTENSION);
  if (hs->keyring != NULL && ext->resumption.has_claim) {
    hs->settled->mode = ITLS_MODE_RESUMED;
    return server_choose_identities(hs, &ext->resumption.claim);
  }
  bool may_have_psk = hello_has(hs, HAS_PRE_SHARED_KEY) && hs->config->server.finds_psks;
  REQUIRE(may_have_psk || allows_certificates(hs->ctx), NO_IDENTITY_SHARE);
  hs->settled->mode = may_have_psk ? ITLS_MODE_PSK : ITLS_MODE_CERTIFICATE;
  return ITLS_OK;
}

static itls_fault note_early_data(handshake *hs) {
  bool has_data = hello_has(hs, HAS_EARLY_DATA);
  REQUIRE(has_data == hello_has(hs, HAS_EARLY_KEY) || hello_has(hs, HAS_PRE_SHARED_KEY), MISSING_EXTENSION);
  if (has_data) {
    hs->settled->early_data = ITLS_EARLY_OFFERED;
  }
  if (has_data && mode_is(hs, ITLS_MODE_FULL)) {
    hs->settled->mode =
        hs->server.hello.ext.early_ticket.size > 0 ? ITLS_MODE_TICKET : ITLS_MODE_FIRST_CONTACT;
    server_screen_early_data(hs);
  }
  return ITLS_OK;
}

static itls_fault negotiate(handshake *hs, span message) {
  server_state *server = &hs->server;
  uint16_t version = list_first_u16(SPAN_OF(hs->records->kind->version));
  REQUIRE(list_has_u16(server->hello.ext.versions, version), NO_COMMON_VERSION);
  TRY(server_check_second_hello(hs));
  server->before_hello = hs->messages;
  transcript_add(&hs->messages, message);
  TRY(server_choose_suite(hs, NULL));
  TRY(choose_mode(hs));
  TRY(server_choose_protocol(hs));
  TRY(server_settle_record_size(hs));
  return note_early_data(hs);
}

static bool can_send_cookie(const handshake *hs) { return !hs->retried && hs->config->sealing_keys.size > 0; }

static itls_fault on_admission(handshake *hs, const itls_answer *answer) {
  bool demands = can_send_cookie(hs) && answer->challenges;
  hs->server.refusal = answer->refusal;
  hs->server.difficulty = demands ? answer->difficulty : 0;
  hs->server.wants_cookie = demands && (hs->server.difficulty > 0 || !path_is_proved(hs));
  return ITLS_OK;
}

static itls_fault ask_for_admission(handshake *hs) {
  return hs->server.refusal == ITLS_OK
             ? pause_for(hs, &(itls_event){ITLS_EVENT_ADMIT, .admit = {!hs->retried}}, on_admission)
             : ITLS_OK;
}

static itls_fault take_resumption_state(handshake *hs) {
  return mode_is(hs, ITLS_MODE_RESUMED) ? server_find_state(hs) : ITLS_OK;
}

static itls_fault refuse_if_due(handshake *hs) { return hs->server.refusal; }

static itls_fault find_external_psk(handshake *hs) {
  return mode_is(hs, ITLS_MODE_PSK) ? server_find_external_psk(hs) : ITLS_OK;
}

// Fetched state waits for the second hello, which brings the binder.
static bool is_handing_back_state(const handshake *hs) {
  return mode_is(hs, ITLS_MODE_RESUMED) && hs->server.offloaded.size > 0;
}

static itls_fault verify_psk(handshake *hs) {
  return has_psk(hs) && !is_handing_back_state(hs) ? server_verify_psk(hs) : ITLS_OK;
}

// Lost or stale state is no error: the retry asks for the identity_share that the hello left out.
static itls_fault settle_resumption(handshake *hs) {
  if (has_psk(hs) && !is_handing_back_state(hs)) {
    TRY(server_choose_group(hs));
    REQUIRE(hs->ephemeral.group != 0, BAD_KEY_SHARE);
    return ITLS_OK;
  }
  REQUIRE(!hs->retried, HELLO_CHANGED);
  hs->server.needs_retry = true;
  return ITLS_OK;
}

static itls_fault settle_certificate(handshake *hs) {
  REQUIRE(allows_certificates(hs->ctx), UNKNOWN_PSK);
  hs->settled->mode = ITLS_MODE_CERTIFICATE;
  session_decline_early_data(hs->settled, ITLS_REASON_DISABLED);
  REQUIRE(hello_has(hs, HAS_SIGNATURE_SCHEMES), MISSING_EXTENSION);
  REQUIRE(choose_signature_scheme(hs, hs->server.hello.ext.signature_schemes), NO_COMMON_SIGNATURE);
  return server_choose_group(hs);
}

static itls_fault settle_mode(handshake *hs) {
  if (mode_is(hs, ITLS_MODE_RESUMED)) {
    return settle_resumption(hs);
  }
  if (has_psk(hs)) {
    bool has_dhe = (hs->psk.modes & ITLS_PSK_DHE_KE) != 0;
    REQUIRE(has_dhe || !requires_post_quantum(hs->ctx), NOT_POST_QUANTUM);
    return has_dhe ? server_choose_group(hs) : ITLS_OK;
  }
  return session_has_names(hs->settled) ? ITLS_OK : settle_certificate(hs);
}

static itls_hello_proof proof_of(const handshake *hs) {
  if (has_psk(hs)) {
    return ITLS_PROOF_PSK;
  }
  return mode_is(hs, ITLS_MODE_TICKET) || hs->server.solved ? ITLS_PROOF_TICKET_OR_PUZZLE : ITLS_PROOF_NONE;
}

static itls_fault retry_if_due(handshake *hs) {
  server_state *server = &hs->server;
  // A retry would spend what the hello holds, so that earns it the way past the puzzle.
  if (proof_of(hs) != ITLS_PROOF_NONE) {
    server->difficulty = 0;
    server->wants_cookie = false;
  }
  bool would_lose_state = mode_is(hs, ITLS_MODE_RESUMED) && !server->needs_retry;
  server->wants_cookie |= can_send_cookie(hs) && !would_lose_state && server_reply_passes_limit(hs);
  if (hs->retried || (!server->needs_retry && server->retry.group == 0 && !server->wants_cookie)) {
    return ITLS_OK;
  }
  server->step = NO_MORE_STEPS;
  session_decline_early_data(hs->settled, ITLS_REASON_RETRY);
  TRY(server_send_retry(hs));
  server_expect_early_data(hs);
  TRY(server_appease_middleboxes(hs));
  itls_wipe(&hs->psk, sizeof hs->psk);
  server->hello = (client_hello){0};
  buffer_free(&server->hello_bytes);
  return ITLS_OK;
}

static itls_fault on_solution_spent(handshake *hs, const itls_answer *answer) {
  (void)hs;
  return answer->refusal == ITLS_OK ? ITLS_OK : ITLS_FAULT_SOLUTION_REUSED;
}

static itls_fault spend_solution(handshake *hs) {
  if (!hs->server.solved) {
    return ITLS_OK;
  }
  digest puzzle = hash_of(HASH_SHA256, hs->server.hello.ext.cookie);
  return pause_to_spend(hs, ITLS_SPEND_SOLUTION, (span){puzzle.data, ITLS_TICKET_ID_SIZE}, 1,
                        COOKIE_LIFETIME + 1, on_solution_spent);
}

static itls_fault check_replay(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  if (!mode_is(hs, ITLS_MODE_FIRST_CONTACT)) {
    return ITLS_OK;
  }
  REQUIRE(ext->identity.key_exchange.size == G1_SIZE, BAD_POINT);
  return pause_for(
      hs,
      &(itls_event){ITLS_EVENT_CHECK_REPLAY, .check_replay = {ext->identity.key_exchange, ext->early_time}},
      server_decline_if_seen);
}

// The record needs the hello's time, which a hidden hello gives only once it is open.
static itls_fault check_clear_replay(handshake *hs) {
  return hs->settled->hides_name ? ITLS_OK : check_replay(hs);
}

static itls_fault check_hidden_replay(handshake *hs) {
  return hs->settled->hides_name ? check_replay(hs) : ITLS_OK;
}

static itls_fault ask_before_work(handshake *hs) {
  uint8_t solved = hs->server.solved ? puzzle_difficulty(hs->server.hello.ext.cookie) : 0;
  return pause_before_work(hs, proof_of(hs), solved);
}

// Any of these may pause. No point is decoded before `ask_before_work`.
static itls_fault (*const STEPS[])(handshake *hs) = {
    ask_for_admission, server_take_ticket, take_resumption_state, refuse_if_due,  find_external_psk,
    verify_psk,        settle_mode,        retry_if_due,          spend_solution, check_clear_replay,
    ask_before_work,   server_open_hello,  check_hidden_replay,   server_reply,
};

enum { STEP_COUNT = sizeof STEPS / sizeof STEPS[0] };

itls_fault server_work_on_hello(handshake *hs) {
  while (hs->paused == NULL && hs->server.step < STEP_COUNT) {
    TRY(STEPS[hs->server.step++](hs));
  }
  return ITLS_OK;
}

itls_fault server_on_client_hello(handshake *hs, span message) {
  server_state *server = &hs->server;
  put_bytes(&server->hello_bytes, message);
  TRY(server->hello_bytes.fault);
  parse state = {.is_datagram = uses_datagrams(hs->ctx)};
  TRY(decode_client_hello(&state, buffer_span(&server->hello_bytes), &server->hello));
  span_copy(hs->client_random, server->hello.random);
  hs->ephemeral.group = 0;
  hs->settled->is_post_quantum = false;
  server->step = 0;
  server->psk_index = 0;
  server->needs_retry = false;
  server->refusal = negotiate(hs, message);
  return server_work_on_hello(hs);
}
