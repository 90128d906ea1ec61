#include "handshake/server/retry.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/path.h"
#include "handshake/puzzle.h"

// A cookie is
//   PUZZLE_MARK || difficulty || key id || time || retry_plan || hash of the first hello || MAC
enum { COOKIE_MAC_SIZE = 16 };

// Of the parts of a hello that a retry may not change and that this server acts on.
static digest print_of(const client_hello *hello, bool with_identity) {
  identity_share share = with_identity ? hello->ext.identity : (identity_share){0};
  return HASH_PARTS(hello->random, hello->session_id, hello->suites, hello->ext.versions, hello->ext.alpn,
                    {&share.scheme, 1}, share.name);
}

static void encode_retry(const handshake *hs, buffer *out, span cookie) {
  const retry_plan *plan = &hs->server.retry;
  server_hello retry = {
      .legacy_version = hs->records->kind->legacy_version,
      .is_retry = true,
      .session_id = server_session_id(hs),
      .suite = plan->suite,
      .ext.present = HAS_SUPPORTED_VERSIONS | (plan->asks_identity ? HAS_IDENTITY_SHARE : 0) |
                     (plan->group != 0 ? HAS_KEY_SHARE : 0) | (cookie.size > 0 ? HAS_COOKIE : 0) |
                     (hs->server.offloaded.size > 0 ? HAS_RESUMPTION : 0),
      .ext.versions = SPAN_OF(hs->records->kind->version),
      .ext.identity = {.authority_id = SPAN_OF(plan->authority_id), .epoch = plan->epoch},
      .ext.share.group = plan->group,
      .ext.cookie = cookie,
      .ext.resumption.offloaded = buffer_span(&hs->server.offloaded),
  };
  encode_server_hello(out, &retry);
}

static sealing_key cookie_key(const handshake *hs, span id) {
  span keys = hs->config->sealing_keys;
  digest of_address = HASH_PARTS(itls_text("itls1 datagram cookie"), hs->config->datagram.peer_address);
  span purpose = uses_datagrams(hs->ctx) ? digest_span(&of_address) : itls_text("itls1 cookie");
  return id.size == 0 ? sealing_key_newest(keys, purpose) : sealing_key_by_id(id, keys, purpose);
}

static void put_cookie(const handshake *hs, buffer *out, const digest *first_hello) {
  const retry_plan *plan = &hs->server.retry;
  sealing_key key = cookie_key(hs, NO_BYTES);
  put_bytes(out, itls_text(PUZZLE_MARK));
  put_uint(out, hs->server.difficulty, 1);
  put_bytes(out, SPAN_OF(key.id));
  put_uint(out, (uint32_t)hs->ctx->now, 4);
  put_uint(out, plan->suite, 2);
  put_uint(out, plan->group, 2);
  put_uint(out, plan->asks_identity, 1);
  put_bytes(out, SPAN_OF(plan->authority_id));
  put_uint(out, plan->epoch, 4);
  put_uint(out, plan->had_identity_share, 1);
  put_bytes(out, SPAN_OF(plan->hello_print));
  put_vector(out, 1, digest_span(first_hello));
  digest mac = hmac(HASH_SHA256, SPAN_OF(key.key), buffer_span(out));
  put_bytes(out, (span){mac.data, COOKIE_MAC_SIZE});
}

static itls_fault read_cookie(handshake *hs, span cookie, digest *first_hello) {
  retry_plan *plan = &hs->server.retry;
  parse state = {0};
  reader in = reader_start(&state, cookie);
  read_bytes(&in, itls_text(PUZZLE_MARK).size + 1, NULL);
  span key_id = read_bytes(&in, SEALING_KEY_ID_SIZE, NULL);
  int64_t age = seconds_since(hs->ctx, read_uint(&in, 4, NULL));
  plan->suite = (uint16_t)read_uint(&in, 2, NULL);
  plan->group = (uint16_t)read_uint(&in, 2, NULL);
  plan->asks_identity = read_uint(&in, 1, NULL) != 0;
  span_copy(plan->authority_id, read_bytes(&in, AUTHORITY_ID_SIZE, NULL));
  plan->epoch = read_uint(&in, 4, NULL);
  plan->had_identity_share = read_uint(&in, 1, NULL) != 0;
  span_copy(plan->hello_print, read_bytes(&in, HELLO_PRINT_SIZE, NULL));
  span hash = read_vector(&in, 1, 1, NULL);
  span mac = read_bytes(&in, COOKIE_MAC_SIZE, NULL);
  REQUIRE(reader_end(&in), BAD_COOKIE);

  sealing_key key = cookie_key(hs, key_id);
  digest expected = hmac(HASH_SHA256, SPAN_OF(key.key), (span){cookie.data, cookie.size - COOKIE_MAC_SIZE});
  REQUIRE(key.exists && equal_in_constant_time(mac, (span){expected.data, COOKIE_MAC_SIZE}), BAD_COOKIE);
  const cipher_suite *suite = suite_by_id(plan->suite);
  REQUIRE(age >= 0 && age < COOKIE_LIFETIME && suite != NULL && hash.size == suite->hash, BAD_COOKIE);
  first_hello->size = suite->hash;
  span_copy(first_hello->data, hash);
  return ITLS_OK;
}

// `group` is in the plan already.
static void complete_plan(handshake *hs) {
  const session *settled = hs->settled;
  retry_plan *plan = &hs->server.retry;
  plan->suite = settled->suite->id;
  plan->asks_identity = hs->server.needs_retry;
  if (plan->asks_identity) {
    span_copy(plan->authority_id, authority_id(session_shown(settled)->authority));
    plan->epoch = session_shown(settled)->epoch;
  }
  plan->had_identity_share = (hs->server.hello.ext.present & HAS_NAME_SHARE) != 0;
  digest print = print_of(&hs->server.hello, plan->had_identity_share);
  span_copy(plan->hello_print, (span){print.data, HELLO_PRINT_SIZE});
}

itls_fault server_send_retry(handshake *hs) {
  server_state *server = &hs->server;
  hs->retried = true;
  complete_plan(hs);
  digest first_hello = transcript_hash(&hs->messages, hs->settled->suite->hash);
  transcript_restart(&hs->messages, &first_hello);

  buffer cookie = buffer_for(hs->ctx);
  buffer message = buffer_for(hs->ctx);
  if (server->wants_cookie) {
    put_cookie(hs, &cookie, &first_hello);
  }
  message.fault = cookie.fault;
  encode_retry(hs, &message, buffer_span(&cookie));
  buffer_free(&cookie);
  TRY(send_message(hs, &message));
  server->awaits_cookie = server->wants_cookie;
  if (server->awaits_cookie) {
    transcript_start(&hs->messages);
    itls_wipe(&server->retry, sizeof server->retry);
    itls_wipe(&hs->job.key, sizeof hs->job.key);
  }
  return ITLS_OK;
}

static itls_fault recall_retry(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  digest first_hello = {.size = HASH_SHA256};
  TRY(read_cookie(hs, ext->cookie, &first_hello));
  if (hs->records->path != NULL) {
    hs->records->path->is_proved = true;
  }
  hs->server.solved = (ext->present & HAS_SOLUTION) != 0 && puzzle_difficulty(ext->cookie) > 0;
  REQUIRE(!hs->server.solved || puzzle_is_solved(ext->cookie, ext->solution), BAD_SOLUTION);

  buffer retry = buffer_for(hs->ctx);
  encode_retry(hs, &retry, ext->cookie);
  itls_fault fault = retry.fault;
  hs->retried = true;
  transcript_restart(&hs->messages, &first_hello);
  transcript_add(&hs->messages, buffer_span(&retry));
  buffer_free(&retry);
  return fault;
}

itls_fault server_check_second_hello(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  const retry_plan *plan = &hs->server.retry;
  bool has_cookie = (ext->present & HAS_COOKIE) != 0;
  REQUIRE(!hs->retried || has_cookie == hs->server.awaits_cookie, HELLO_CHANGED);
  if (has_cookie) {
    TRY(recall_retry(hs));
  }
  if (!hs->retried) {
    return ITLS_OK;
  }
  digest print = print_of(&hs->server.hello, plan->had_identity_share);
  REQUIRE(span_equal((span){print.data, HELLO_PRINT_SIZE}, SPAN_OF(plan->hello_print)), HELLO_CHANGED);
  REQUIRE((ext->present & (HAS_EARLY_DATA | HAS_EARLY_KEY)) == 0, HELLO_CHANGED);
  const identity_share *named = ext->resumption.has_claim ? &ext->resumption.claim : &ext->identity;
  REQUIRE(!plan->asks_identity ||
              (named->epoch == plan->epoch && span_equal(named->authority_id, SPAN_OF(plan->authority_id))),
          HELLO_CHANGED);
  REQUIRE(plan->group == 0 || key_share_find(&ext->share, plan->group).size > 0, HELLO_CHANGED);
  return ITLS_OK;
}
