#include "handshake/client/resumption.h"

#include "common/fault.h"
#include "handshake/client/early.h"
#include "handshake/client/identity.h"

// The state, kept or offloaded, is
//   version || server's authority_id || server's epoch || ticket
//     || sealed(kind || suite || received || chain_end || age_add || max_early_data || ALPN || PSK)
// It is sealed under the private key of its epoch, and so ends with the epoch. Offloaded, it needs a rotating
// key as well: otherwise whoever stole the private key could pass this client a PSK, and pose as the server.
enum { STATE_VERSION = 2 }; // shares the program's slot with tickets, which are version 1

// State from a handshake in the clear is not padded, so a client that hides its name must not find it.
static const char *purpose_of(const session *settled, bool offloaded) {
  if (settled->hides_name) {
    return "itls1 kept hidden state";
  }
  return offloaded ? "itls1 offloaded state" : "itls1 kept state";
}

static span own_key(const handshake *hs) {
  return itls_credential_key(hs->client.own->credential, ITLS_ROLE_CLIENT, hs->settled->client.epoch);
}

void client_prepare_resumption(handshake *hs) {
  resumption_link *link = &hs->settled->resumption;
  if (hs->config->resumption[0] == ITLS_RESUMPTION_NONE && !allows_post_quantum(hs->ctx)) {
    return;
  }
  for (unsigned kind = ITLS_RESUMPTION_COMPACT; kind <= ITLS_RESUMPTION_CLIENT_OFFLOAD; kind++) {
    link->offered |= (uint8_t)(config_allows_resumption(hs->config, (itls_resumption)kind) << kind);
  }
  link->for_store = sealing_key_fixed(own_key(hs));
  link->for_offload = sealing_key_newest(hs->config->sealing_keys, own_key(hs));
}

static bool was_offered(const resumption_link *link, uint32_t kind) {
  return kind <= ITLS_RESUMPTION_CLIENT_OFFLOAD && (link->offered >> kind & 1) != 0;
}

bool client_may_offload(const session *settled) {
  const resumption_link *link = &settled->resumption;
  return session_has_names(settled) && was_offered(link, ITLS_RESUMPTION_CLIENT_OFFLOAD) &&
         link->for_offload.exists;
}

static NOINLINE itls_fault resume(handshake *hs, span stored, bool offloaded) {
  session *settled = hs->settled;
  parse state = {0};
  reader in = reader_start(&state, stored);
  uint32_t version = read_uint(&in, 1, NULL);
  span server_authority = read_bytes(&in, AUTHORITY_ID_SIZE, NULL);
  uint32_t server_epoch = read_uint(&in, 4, NULL);
  span ticket = read_vector(&in, 2, 1, NULL);
  if (state.failed || version != STATE_VERSION ||
      client_expect_server(hs, server_authority, server_epoch) != ITLS_OK) {
    return ITLS_OK;
  }
  sealing_key key = offloaded ? sealing_key_of(in.rest, hs->config->sealing_keys, own_key(hs))
                              : settled->resumption.for_store;
  digest aad = session_context(settled, purpose_of(settled, offloaded), ticket);
  uint8_t opened[MAX_SEALED_SIZE];
  in = reader_start(&state, open_sealed(opened, &key, digest_span(&aad), in.rest));
  itls_resumption kind = (itls_resumption)read_uint(&in, 1, NULL);
  uint32_t marked_suite = read_uint(&in, 2, NULL);
  uint16_t suite = (uint16_t)(marked_suite & ~(uint32_t)POST_QUANTUM_MARK);
  bool is_post_quantum = marked_suite != suite;
  int64_t age = seconds_since(hs->ctx, read_uint(&in, 4, NULL));
  uint32_t chain_end = read_uint(&in, 4, NULL);
  uint32_t age_add = read_uint(&in, 4, NULL);
  uint32_t max_early_data = read_uint(&in, 4, NULL);
  bool same_protocol = span_equal(read_vector(&in, 1, 0, NULL), text_span(&settled->alpn));
  span psk = read_vector(&in, 1, 1, NULL);
  if (!reader_end(&in) || age < 0 || seconds_since(hs->ctx, chain_end) >= 0 ||
      !config_has_suite(hs->config, suite) || (!is_post_quantum && requires_post_quantum(hs->ctx))) {
    return ITLS_OK;
  }
  hs->psk = psk_for_resumption(suite_by_id(suite), same_protocol ? max_early_data : 0, psk);
  hs->client.psk_age = ((uint32_t)age * 1000) + age_add;
  settled->is_post_quantum = is_post_quantum;
  settled->resumption.from = kind;
  settled->resumption.chain_end = chain_end;
  put_bytes(&hs->client.psk_identity, ticket);
  return hs->client.psk_identity.fault;
}

itls_fault client_resume_kept(handshake *hs) {
  return hs->settled->resumption.offered == 0 ? ITLS_OK : resume(hs, hs->config->client.ticket, false);
}

itls_fault client_resume_offloaded(handshake *hs, span state) { return resume(hs, state, true); }

static itls_fault put_state(buffer *out, const connection_context *ctx, const session *settled,
                            const new_session_ticket *fresh, const pre_shared_key *psk,
                            itls_resumption kind) {
  const resumption_link *link = &settled->resumption;
  put_uint(out, STATE_VERSION, 1);
  put_bytes(out, authority_id(settled->server.authority));
  put_uint(out, settled->server.epoch, 4);
  put_vector(out, 2, fresh->ticket);

  buffer inner = buffer_for(ctx);
  put_uint(&inner, kind, 1);
  put_uint(&inner, session_marked_suite(settled), 2);
  put_uint(&inner, (uint32_t)ctx->now, 4);
  put_uint(&inner, link->chain_end, 4);
  put_uint(&inner, fresh->age_add, 4);
  put_uint(&inner, psk->max_early_data, 4);
  put_vector(&inner, 1, text_span(&settled->alpn));
  put_vector(&inner, 1, short_bytes_span(&psk->key));
  bool offloaded = kind == ITLS_RESUMPTION_CLIENT_OFFLOAD;
  digest aad = session_context(settled, purpose_of(settled, offloaded), fresh->ticket);
  return put_sealed(ctx->library, out, offloaded ? &link->for_offload : &link->for_store, digest_span(&aad),
                    &inner);
}

static itls_fault keep(const connection_context *ctx, const session *settled, const new_session_ticket *fresh,
                       buffer *offload) {
  const resumption_link *link = &settled->resumption;
  secret key = expand_secret(&link->master, "resumption", fresh->nonce);
  pre_shared_key psk = psk_for_resumption(settled->suite, fresh->ext.max_early_data, digest_span(&key.value));
  uint32_t lifetime = (uint32_t)-seconds_since(ctx, link->chain_end);
  itls_resumption kind = (itls_resumption)fresh->ext.resumption.kind;
  bool offloads = kind == ITLS_RESUMPTION_CLIENT_OFFLOAD;

  // Until the close has been answered, a client that offloads has compact state to fall back on.
  buffer state = buffer_for(ctx);
  itls_fault fault = put_state(&state, ctx, settled, fresh, &psk, offloads ? ITLS_RESUMPTION_COMPACT : kind);
  if (fault == ITLS_OK) {
    emit(ctx, &(itls_event){ITLS_EVENT_TICKET, .ticket = {NO_BYTES, buffer_span(&state), lifetime}});
  }
  buffer_free(&state);
  if (fault == ITLS_OK && offloads && client_may_offload(settled)) {
    psk_move_to_offload(&psk, key.prefix);
    fault = put_state(&state, ctx, settled, fresh, &psk, kind);
    encode_new_session_ticket(offload,
                              &(new_session_ticket){.lifetime = lifetime, .ticket = buffer_span(&state)});
    buffer_free(&state);
  }
  return fault == ITLS_OK ? offload->fault : fault;
}

itls_fault client_keep_state(const connection_context *ctx, session *settled, const new_session_ticket *fresh,
                             buffer *offload) {
  resumption_link *link = &settled->resumption;
  REQUIRE(link->offered != 0, UNSOLICITED_EXTENSION);
  REQUIRE(was_offered(link, fresh->ext.resumption.kind), NOT_AS_OFFERED);
  // A chain ends when the server says or when this side does, whichever is sooner, and is never renewed.
  int64_t left = settled->mode == ITLS_MODE_RESUMED ? -seconds_since(ctx, link->chain_end)
                                                    : (int64_t)ctx->config.resumption_lifetime_seconds;
  left = left < fresh->lifetime ? left : fresh->lifetime;
  link->chain_end = (uint32_t)(ctx->now + left);
  // Only the first is used, so that its secrets need not outlive it.
  bool usable = link->for_store.exists && left > 0 && fresh->ticket.size <= MAX_TICKET_SIZE;
  itls_fault fault = usable ? keep(ctx, settled, fresh, offload) : ITLS_OK;
  resumption_wipe(link);
  return fault;
}
