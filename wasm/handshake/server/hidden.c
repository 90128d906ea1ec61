#include "handshake/server/hidden.h"

#include "common/fault.h"
#include "handshake/hidden.h"
#include "handshake/server/early.h"
#include "handshake/server/identity.h"

static void blank(buffer *copy, const buffer *hello, span part) {
  memset(copy->data + (part.data - hello->data), 0, part.size);
}

// `scratch` gets the additional data, and after it the plaintext.
static itls_fault unseal(const handshake *hs, const hiding_keys *keys, buffer *scratch, identity_share *out) {
  const buffer *hello = &hs->server.hello_bytes;
  const extensions *ext = &hs->server.hello.ext;
  span sealed = ext->identity.sealed;
  REQUIRE(sealed.size > HIDING_TAG_SIZE, HELLO_NOT_OPENED);
  put_bytes(scratch, buffer_span(hello));
  put_bytes(scratch, sealed);
  TRY(scratch->fault);
  blank(scratch, hello, sealed);
  parse state = {0};
  for (reader binders = reader_start(&state, ext->psk.binders); reader_has_more(&binders);) {
    blank(scratch, hello, read_vector(&binders, 1, 1, NULL));
  }
  uint8_t *plaintext = scratch->data + hello->size;
  size_t size = sealed.size - HIDING_TAG_SIZE;
  span aad = {scratch->data, hello->size};
  REQUIRE(aead_open(&keys->cipher, HIDING_NONCE, aad, plaintext, size) == ITLS_OK, HELLO_NOT_OPENED);
  reader in = reader_start(&state, (span){plaintext, size});
  REQUIRE(read_hidden_identity(&in, out), MALFORMED_MESSAGE);
  REQUIRE(name_is_valid_for(ITLS_ROLE_CLIENT, out->name), BAD_NAME);
  return ITLS_OK;
}

static void take_client(handshake *hs, const identity_share *named) {
  session *settled = hs->settled;
  // Until now, the session has named the holder of the ticket.
  bool has_ticket = settled->mode == ITLS_MODE_TICKET;
  digest of_holder = has_ticket ? session_binding(settled) : (digest){0};
  hs->server.refusal = server_judge_client(hs, named);
  if (hs->server.refusal != ITLS_OK) {
    session_decline_early_data(settled, ITLS_REASON_MISMATCH);
    return;
  }
  server_screen_opened(hs);
  if (has_ticket) {
    digest of_client = session_binding(settled);
    hs->server.has_foreign_ticket = !equal_in_constant_time(digest_span(&of_holder), digest_span(&of_client));
  }
}

static itls_fault open_with(handshake *hs, const agreement_result *result) {
  extensions *ext = &hs->server.hello.ext;
  hs->job.partial = result->partial;
  hiding_keys keys =
      hiding_keys_from(agreed_span(&result->secret), ext->identity.key_exchange, &hs->settled->server);
  ext->early_time ^= keys.time_mask;
  buffer scratch = buffer_for(hs->ctx);
  identity_share named = {0};
  itls_fault fault = unseal(hs, &keys, &scratch, &named);
  if (fault == ITLS_OK) {
    take_client(hs, &named);
  }
  buffer_free(&scratch);
  return fault;
}

static itls_fault on_pairing(handshake *hs, const itls_answer *answer) {
  agreement_result result;
  TRY(answer->refusal);
  TRY(agreement_accept(&hs->job, answer->bytes, &result));
  return open_with(hs, &result);
}

itls_fault server_open_hello(handshake *hs) {
  const session *settled = hs->settled;
  if (!settled->hides_name || settled->mode == ITLS_MODE_RESUMED) {
    return ITLS_OK;
  }
  identity own = party_identity(&settled->server);
  hs->job.hides_name = true;
  TRY(agreement_describe(&hs->job, TASK_SERVER_OPEN, settled->scheme->id, &own,
                         hs->server.hello.ext.identity.key_exchange));
  if (hs->config->server.defers_agreement) {
    return pause_for(hs, &(itls_event){ITLS_EVENT_AGREEMENT, .agreement = {BYTES_OF(&hs->job)}}, on_pairing);
  }
  agreement_result result;
  TRY(agreement_run(hs->ctx->library, &hs->job, &result));
  return open_with(hs, &result);
}
