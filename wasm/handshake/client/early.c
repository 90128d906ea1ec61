#include "handshake/client/early.h"

#include "common/fault.h"
#include "handshake/client/identity.h"

enum { KEPT_TICKET_VERSION = 1, KEPT_POST_QUANTUM_VERSION = 3 };

// What the program keeps, in this order after a version byte. It holds no secret in the clear. The share of
// a ticket from a post-quantum handshake is what keeps its early data from a quantum computer, so that is
// sealed, as resumption state is.
typedef struct {
  bool is_post_quantum;
  span binding;
  span server_authority;
  uint32_t server_epoch;
  uint16_t suite;
  uint32_t received;
  uint32_t lifetime;
  uint32_t max_early_data;
  span ticket;
  span key_exchange;
} kept_ticket;

static bool decode_kept(span bytes, kept_ticket *out) {
  parse state = {0};
  reader in = reader_start(&state, bytes);
  uint32_t version = read_uint(&in, 1, NULL);
  out->binding = read_bytes(&in, HASH_SHA256, NULL);
  out->server_authority = read_bytes(&in, ITLS_AUTHORITY_HASH_SIZE, NULL);
  out->server_epoch = read_uint(&in, 4, NULL);
  out->suite = (uint16_t)read_uint(&in, 2, NULL);
  out->received = read_uint(&in, 4, NULL);
  out->lifetime = read_uint(&in, 4, NULL);
  out->max_early_data = read_uint(&in, 4, NULL);
  out->ticket = read_vector(&in, 2, 1, NULL);
  out->key_exchange = read_vector(&in, 1, 1, NULL);
  out->is_post_quantum = version == KEPT_POST_QUANTUM_VERSION;
  return reader_end(&in) && (version == KEPT_TICKET_VERSION || out->is_post_quantum) &&
         out->ticket.size <= MAX_TICKET_SIZE;
}

static void put_share(buffer *out, const connection_context *ctx, const session *settled, span binding,
                      span share) {
  if (!settled->is_post_quantum) {
    put_vector(out, 1, share);
    return;
  }
  buffer secret_share = buffer_for(ctx);
  put_bytes(&secret_share, share);
  length_mark sealed = open_vector(out, 1);
  itls_fault fault = put_sealed(ctx->library, out, &settled->resumption.for_store, binding, &secret_share);
  close_vector(out, sealed);
  out->fault = fault == ITLS_OK ? out->fault : fault;
}

static itls_fault report_ticket(const connection_context *ctx, const session *settled,
                                const new_session_ticket *fresh) {
  digest binding = session_binding(settled);
  buffer out = buffer_for(ctx);
  put_uint(&out, settled->is_post_quantum ? KEPT_POST_QUANTUM_VERSION : KEPT_TICKET_VERSION, 1);
  put_bytes(&out, digest_span(&binding));
  put_bytes(&out, itls_authority_hash(settled->server.authority));
  put_uint(&out, settled->server.epoch, 4);
  put_uint(&out, settled->suite->id, 2);
  put_uint(&out, (uint32_t)ctx->now, 4);
  put_uint(&out, fresh->lifetime, 4);
  put_uint(&out, fresh->ext.max_early_data, 4);
  put_vector(&out, 2, fresh->ticket);
  put_share(&out, ctx, settled, digest_span(&binding), fresh->ext.identity.key_exchange);
  itls_fault fault = out.fault;
  if (fault == ITLS_OK) {
    emit(ctx, &(itls_event){ITLS_EVENT_TICKET, .ticket = {NO_BYTES, buffer_span(&out), fresh->lifetime}});
  }
  buffer_free(&out);
  return fault;
}

itls_fault client_keep_ticket(const connection_context *ctx, const session *settled,
                              const new_session_ticket *fresh) {
  const identity_share *share = &fresh->ext.identity;
  const party *server = &settled->server;
  REQUIRE(share->scheme == settled->scheme->id, NOT_AS_OFFERED);
  REQUIRE(span_equal(share->authority_id, authority_id(server->authority)), UNKNOWN_AUTHORITY);
  REQUIRE(share->epoch == server->epoch, NO_COMMON_EPOCH);
  REQUIRE(span_equal(share->name, text_span(&server->name)), WRONG_SERVER_NAME);
  g1 in_g1;
  g2 in_g2;
  TRY(server_share_decode(ctx->library->cache, &in_g1, &in_g2, settled->scheme, share->key_exchange));
  REQUIRE((fresh->ext.present & HAS_EARLY_DATA) != 0, MISSING_EXTENSION);
  // Resumption state that came first has taken the sealing key with it.
  bool can_keep = !settled->is_post_quantum || settled->resumption.for_store.exists;
  if (!can_keep || fresh->lifetime == 0 || fresh->ticket.size > MAX_TICKET_SIZE) {
    return ITLS_OK;
  }
  return report_ticket(ctx, settled, fresh);
}

bool client_holds_ticket(const handshake *hs) {
  return decode_kept(hs->config->client.ticket, &(kept_ticket){0});
}

// Fills the session in as the ticket says, and sees whether that is the session the ticket was issued for.
static bool ticket_fits(handshake *hs, const kept_ticket *kept) {
  int64_t age = seconds_since(hs->ctx, kept->received);
  if ((!kept->is_post_quantum && requires_post_quantum(hs->ctx)) || age < 0 || age >= kept->lifetime ||
      !config_has_suite(hs->config, kept->suite) ||
      client_expect_server(hs, kept->server_authority, kept->server_epoch) != ITLS_OK) {
    return false;
  }
  hs->settled->suite = suite_by_id(kept->suite);
  digest binding = session_binding(hs->settled);
  return span_equal(kept->binding, digest_span(&binding));
}

static bool may_make_first_contact(const handshake *hs) {
  return hs->config->first_contact && !hs->config->client.has_no_clock && !allows_certificates(hs->ctx) &&
         client_shares_authority(hs);
}

// A stored ticket whose share has been damaged is ignored, as one damaged elsewhere is.
static itls_fault try_ticket(handshake *hs, uint32_t size, extensions *ext, agreement_result *out) {
  kept_ticket kept;
  if (!decode_kept(hs->config->client.ticket, &kept) || !ticket_fits(hs, &kept)) {
    return ITLS_OK;
  }
  uint8_t opened[MAX_SEALED_SIZE];
  span share = kept.key_exchange;
  if (kept.is_post_quantum) {
    sealing_key key = sealing_key_fixed(private_key_bytes(&hs->job.key));
    share = open_sealed(opened, &key, kept.binding, share);
  }
  if (share.size == 0) {
    return ITLS_OK;
  }
  if (size > kept.max_early_data) {
    hs->settled->early_reason = ITLS_REASON_TOO_LARGE;
    return ITLS_OK;
  }
  itls_fault fault = client_run_agreement(hs, TASK_CLIENT_TICKET, share, out);
  if (fault == ITLS_OK) {
    hs->settled->mode = ITLS_MODE_TICKET;
    ext->early_time = (uint32_t)seconds_since(hs->ctx, kept.received);
    ext->early_ticket = kept.ticket;
  }
  return fault == ITLS_FAULT_BAD_POINT || fault == ITLS_FAULT_INCONSISTENT_SHARE ? ITLS_OK : fault;
}

static itls_fault try_first_contact(handshake *hs, uint32_t size, extensions *ext, agreement_result *out) {
  session *settled = hs->settled;
  if (!may_make_first_contact(hs) || size > BASE_EARLY_DATA_LIMIT) {
    settled->early_reason = may_make_first_contact(hs) ? ITLS_REASON_TOO_LARGE : ITLS_REASON_NO_TICKET;
    return ITLS_OK;
  }
  TRY(client_expect_server(hs, itls_authority_hash(settled->client.authority), settled->client.epoch));
  TRY(client_run_agreement(hs, TASK_CLIENT_FIRST_CONTACT, NO_BYTES, out));
  settled->mode = ITLS_MODE_FIRST_CONTACT;
  settled->suite = suite_by_id(hs->config->suites[0]);
  ext->early_time = (uint32_t)hs->ctx->now;
  return ITLS_OK;
}

NOINLINE itls_fault client_offer_early_data(handshake *hs, uint32_t size, extensions *ext) {
  session *settled = hs->settled;
  agreement_result result = {.secret.size = 0};
  TRY(try_ticket(hs, size, ext, &result));
  // A ticket that was not used may have left its own server in the session.
  TRY(settled->mode == ITLS_MODE_TICKET ? ITLS_OK : client_choose_server(hs));
  if (settled->mode != ITLS_MODE_TICKET && settled->early_reason == ITLS_REASON_NONE) {
    TRY(try_first_contact(hs, size, ext, &result));
  }
  if (settled->early_reason != ITLS_REASON_NONE) {
    return ITLS_OK;
  }
  start_key_schedule(hs, agreed_span(&result.secret));
  settled->early_data = ITLS_EARLY_OFFERED;
  ext->present |= HAS_EARLY_DATA | HAS_EARLY_KEY;
  return ITLS_OK;
}
