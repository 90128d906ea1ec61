#include "handshake/server/resumption.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/hidden.h"
#include "handshake/server/early.h"
#include "handshake/server/identity.h"

// The state is
//   suite || issued || chain_end || age_add || max_early_data || chain id || count || name || ALPN || PSK
// sealed under the server's key of that epoch. It is in the program's store under a random id, which is then
// the ticket, or else it is the ticket itself. A client's offloaded state is stored after that id, under a
// hash of the client's identity. After a hidden handshake the name is empty, and a HiddenIdentity ends the
// state: that is padded, and has the client's authority and epoch, which the claim does not.

static const char STATE[] = "itls1 server state";

enum { MAX_OFFLOADED_SIZE = MAX_SEALED_SIZE };

static digest offload_slot(const session *settled) {
  return session_context(settled, "itls1 offload slot", text_span(&settled->client.name));
}

// A client whose close was lost resumes from compact state, though it agreed to offload.
static bool may_resume_from(const handshake *hs, itls_resumption kind) {
  return config_allows_resumption(hs->config, kind) ||
         (kind == ITLS_RESUMPTION_COMPACT &&
          config_allows_resumption(hs->config, ITLS_RESUMPTION_CLIENT_OFFLOAD));
}

// `id` is empty for state that is its own ticket.
static bool load(handshake *hs, span id, span sealed, itls_resumption kind) {
  session *settled = hs->settled;
  server_state *server = &hs->server;
  if (sealed.size == 0 || server->refusal != ITLS_OK || server->needs_retry || !may_resume_from(hs, kind)) {
    return false;
  }
  uint8_t opened[MAX_SEALED_SIZE];
  digest aad = session_context(settled, STATE, id);
  reader in = reader_start(&(parse){0}, server_unseal(hs, opened, digest_span(&aad), sealed));
  uint32_t marked_suite = read_uint(&in, 2, NULL);
  const cipher_suite *suite = suite_by_id(marked_suite & ~(uint32_t)POST_QUANTUM_MARK);
  bool is_post_quantum = (marked_suite & POST_QUANTUM_MARK) != 0;
  server->issued = read_uint(&in, 4, NULL);
  uint32_t chain_end = read_uint(&in, 4, NULL);
  server->age_add = read_uint(&in, 4, NULL);
  uint32_t max_early_data = read_uint(&in, 4, NULL);
  span_copy(server->chain.id, read_bytes(&in, sizeof server->chain.id, NULL));
  server->chain.count = read_uint(&in, 4, NULL);
  span name = read_vector(&in, 1, 0, NULL);
  server->same_protocol = span_equal(read_vector(&in, 1, 0, NULL), text_span(&settled->alpn));
  span key = read_vector(&in, 1, 1, NULL);
  identity_share holder = {0};
  bool is_whole = name.size > 0 ? reader_end(&in) : read_hidden_identity(&in, &holder);
  if (!is_whole || suite == NULL || seconds_since(hs->ctx, chain_end) >= 0 ||
      (!is_post_quantum && requires_post_quantum(hs->ctx)) ||
      (name.size == 0 && !server_recall_client(hs, &holder))) {
    return false;
  }
  settled->hides_name = name.size == 0;
  settled->is_post_quantum = is_post_quantum;
  hs->psk = psk_for_resumption(suite, max_early_data, key);
  text_set(&settled->client.name, settled->hides_name ? holder.name : name);
  settled->resumption.from = kind;
  settled->resumption.chain_end = chain_end;
  return true;
}

static itls_fault on_compact_state(handshake *hs, const itls_answer *answer) {
  load(hs, hs->server.hello.ext.psk.first.identity, taken_state(answer), ITLS_RESUMPTION_COMPACT);
  return ITLS_OK;
}

static bool load_fetched(handshake *hs, span id) {
  return load(hs, id, buffer_span(&hs->server.fetched), ITLS_RESUMPTION_CLIENT_OFFLOAD);
}

// It is opened again for the second hello, so that nothing which that hello claims is taken on trust.
static itls_fault on_state_behind_offload(handshake *hs, const itls_answer *answer) {
  put_bytes(&hs->server.fetched, taken_state(answer));
  if (!load_fetched(hs, SPAN_OF(hs->settled->resumption.id))) {
    buffer_free(&hs->server.offloaded);
  }
  return hs->server.fetched.fault;
}

// Its own state is taken now, because after the retry there would be no way left to ask for a full handshake.
static itls_fault on_offloaded_state(handshake *hs, const itls_answer *answer) {
  span stored = taken_state(answer);
  if (stored.size <= ITLS_TICKET_ID_SIZE) {
    return ITLS_OK;
  }
  span id = span_take(&stored, ITLS_TICKET_ID_SIZE);
  span_copy(hs->settled->resumption.id, id);
  put_bytes(&hs->server.offloaded, stored);
  TRY(hs->server.offloaded.fault);
  return pause_to_take(hs, id, on_state_behind_offload);
}

itls_fault server_find_state(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  span ticket = ext->psk.first.identity;
  if (hs->retried) {
    // Only fetched state can follow a retry.
    if (load_fetched(hs, ticket)) {
      psk_move_to_offload(&hs->psk, hs->records->kind->label_prefix);
    }
    buffer_free(&hs->server.offloaded);
    return ITLS_OK;
  }
  if (ticket.size == ITLS_TICKET_ID_SIZE) {
    return pause_to_take(hs, ticket, on_compact_state);
  }
  if (ticket.size > 0) {
    load(hs, NO_BYTES, ticket, ITLS_RESUMPTION_GATEWAY_OFFLOAD);
    return ITLS_OK;
  }
  bool fetches = hs->server.refusal == ITLS_OK && !hs->server.needs_retry &&
                 ext->resumption.claim.name.size > 0 &&
                 config_allows_resumption(hs->config, ITLS_RESUMPTION_CLIENT_OFFLOAD);
  if (!fetches) {
    return ITLS_OK;
  }
  digest slot = offload_slot(hs->settled);
  return pause_to_take(hs, (span){slot.data, ITLS_TICKET_ID_SIZE}, on_offloaded_state);
}

bool server_choose_resumption(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  uint8_t kinds[ITLS_RESUMPTION_KINDS];
  for (span own = config_resumption_kinds(hs->config, kinds); own.size > 0;) {
    uint8_t kind = span_take(&own, 1).data[0];
    bool needs_name = kind == ITLS_RESUMPTION_CLIENT_OFFLOAD && hs->settled->hides_name;
    if (!needs_name && list_has_u8(ext->resumption.kinds, kind) && list_has_u8(ext->psk_modes, PSK_DHE_KE)) {
      hs->settled->resumption.next = (itls_resumption)kind;
      return true;
    }
  }
  return false;
}

static void put_state(buffer *out, const handshake *hs, const new_session_ticket *ticket) {
  const session *settled = hs->settled;
  secret key = expand_secret(&settled->resumption.master, "resumption", ticket->nonce);
  put_uint(out, session_marked_suite(settled), 2);
  put_uint(out, (uint32_t)hs->ctx->now, 4);
  put_uint(out, settled->resumption.chain_end, 4);
  put_uint(out, ticket->age_add, 4);
  put_uint(out, ticket->ext.max_early_data, 4);
  put_bytes(out, SPAN_OF(hs->server.chain.id));
  put_uint(out, hs->server.chain.count + 1, 4);
  put_vector(out, 1, settled->hides_name ? NO_BYTES : text_span(&settled->client.name));
  put_vector(out, 1, text_span(&settled->alpn));
  put_vector(out, 1, digest_span(&key.value));
  if (settled->hides_name) {
    put_hidden_identity(out, &settled->client);
  }
}

static itls_fault start_chain(handshake *hs) {
  hs->settled->resumption.chain_end = (uint32_t)hs->ctx->now + hs->config->resumption_lifetime_seconds;
  hs->server.chain.count = 0;
  TRY(itls_random(hs->ctx->library, hs->server.chain.id, sizeof hs->server.chain.id));
  return ITLS_OK;
}

// Leaves the ticket's bytes in `out`.
static itls_fault keep_state(handshake *hs, const new_session_ticket *ticket, buffer *out) {
  resumption_link *link = &hs->settled->resumption;
  span id = link->next == ITLS_RESUMPTION_GATEWAY_OFFLOAD ? NO_BYTES : SPAN_OF(link->id);
  TRY(id.size == 0 ? ITLS_OK : itls_random(hs->ctx->library, link->id, sizeof link->id));
  digest aad = session_context(hs->settled, STATE, id);
  buffer state = buffer_for(hs->ctx);
  put_state(&state, hs, ticket);
  put_bytes(out, id);
  TRY(id.size == 0 ? server_seal(hs, out, digest_span(&aad), &state)
                   : server_store(hs, id, digest_span(&aad), &state, ticket->lifetime));
  return out->fault;
}

itls_fault server_issue_state(handshake *hs) {
  resumption_link *link = &hs->settled->resumption;
  if (hs->settled->mode != ITLS_MODE_RESUMED) {
    TRY(start_chain(hs));
  }
  int64_t left = -seconds_since(hs->ctx, link->chain_end);
  if (left <= 0) {
    link->next = ITLS_RESUMPTION_NONE;
    return ITLS_OK;
  }
  uint32_t max_early_data = hs->config->server.max_early_data;
  new_session_ticket ticket = {
      .lifetime = (uint32_t)left,
      .ext.present = HAS_RESUMPTION | (max_early_data > 0 ? HAS_EARLY_DATA : 0),
      .ext.max_early_data = max_early_data,
      .ext.resumption.kind = (uint8_t)link->next,
  };
  TRY(itls_random(hs->ctx->library, (uint8_t *)&ticket.age_add, sizeof ticket.age_add));
  derive_resumption_secret(hs);
  buffer identity_bytes = buffer_for(hs->ctx);
  buffer message = buffer_for(hs->ctx);
  message.fault = keep_state(hs, &ticket, &identity_bytes);
  resumption_wipe(link);
  ticket.ticket = buffer_span(&identity_bytes);
  encode_new_session_ticket(&message, &ticket);
  buffer_free(&identity_bytes);
  return send_message(hs, &message);
}

itls_fault server_keep_offloaded(const connection_context *ctx, session *settled,
                                 const new_session_ticket *offload) {
  resumption_link *link = &settled->resumption;
  REQUIRE(offload->ticket.size <= MAX_OFFLOADED_SIZE, BAD_TICKET);
  link->next = ITLS_RESUMPTION_NONE;
  int64_t left = -seconds_since(ctx, link->chain_end);
  if (left > 0) {
    uint8_t stored[ITLS_TICKET_ID_SIZE + MAX_OFFLOADED_SIZE];
    digest slot = offload_slot(settled);
    span_copy(stored, SPAN_OF(link->id));
    span_copy(stored + ITLS_TICKET_ID_SIZE, offload->ticket);
    span state = {stored, ITLS_TICKET_ID_SIZE + offload->ticket.size};
    emit(ctx, &(itls_event){ITLS_EVENT_TICKET,
                            .ticket = {{slot.data, ITLS_TICKET_ID_SIZE}, state, (uint32_t)left}});
  }
  return ITLS_OK;
}
