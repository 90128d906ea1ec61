#include "handshake/server/early.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/hidden.h"
#include "handshake/server/identity.h"

// A ticket's state is r || issued || lifetime || limit || binding, sealed with its id as additional data.
// A stateless ticket is the sealed state itself, and has no id. After a hidden handshake the state ends with
// its holder's HiddenIdentity, so that all but the name in a hello can be judged before the pairing.
//
// After a ticket handshake under sck, stored state also has e(ppub1, C2) after the binding, which its size
// shows. A stateless ticket does not, since it travels in two flights. A client that never sends early data
// costs neither that pairing nor those bytes.

enum { SPENT_TICKET_ID_SIZE = 20 };

static int64_t distance(int64_t a, int64_t b) { return a > b ? a - b : b - a; }

bool early_data_is_timely(const handshake *hs, uint32_t issued, int64_t claimed_age) {
  return distance(seconds_since(hs->ctx, issued), claimed_age) <= hs->config->server.ticket_window_seconds;
}

itls_fault server_seal(const handshake *hs, buffer *out, span aad, buffer *state) {
  sealing_key key = sealing_key_newest(hs->config->sealing_keys, private_key_bytes(&hs->job.key));
  return put_sealed(hs->ctx->library, out, &key, aad, state);
}

span server_unseal(const handshake *hs, uint8_t out[MAX_SEALED_SIZE], span aad, span sealed) {
  sealing_key key = sealing_key_of(sealed, hs->config->sealing_keys, private_key_bytes(&hs->job.key));
  return open_sealed(out, &key, aad, sealed);
}

itls_fault server_store(const handshake *hs, span id, span aad, buffer *state, uint32_t lifetime) {
  buffer stored = buffer_for(hs->ctx);

  itls_fault fault = server_seal(hs, &stored, aad, state);
  if (fault == ITLS_OK) {
    emit(hs->ctx, &(itls_event){ITLS_EVENT_TICKET, .ticket = {id, buffer_span(&stored), lifetime}});
  }
  buffer_free(&stored);
  return fault;
}

// A ticket's state shows by its binding whether a post-quantum handshake issued it.
static digest ticket_binding(const session *settled, bool is_post_quantum) {
  digest binding = session_binding(settled);
  return is_post_quantum ? HASH_PARTS(itls_text("itls1 post-quantum ticket"), digest_span(&binding))
                         : binding;
}

static itls_fault put_client_base(const handshake *hs, buffer *state) {
  if (!hs->job.partial.has_client_base || hs->config->server.stateless_tickets) {
    return ITLS_OK;
  }
  uint8_t bytes[GT_SIZE];
  TRY(gt_encode(bytes, &hs->job.partial.client_base));
  put_bytes(state, SPAN_OF(bytes));
  return state->fault;
}

// Leaves the ticket in `out`.
static itls_fault keep_state(const handshake *hs, const scalar *r, buffer *out) {
  uint8_t id[ITLS_TICKET_ID_SIZE];
  TRY(itls_random(hs->ctx->library, id, sizeof id));
  uint8_t secret_bytes[SCALAR_SIZE];
  scalar_encode(secret_bytes, r);
  digest binding = ticket_binding(hs->settled, hs->settled->is_post_quantum);
  buffer state = buffer_for(hs->ctx);
  put_bytes(&state, SPAN_OF(secret_bytes));
  put_uint(&state, (uint32_t)hs->ctx->now, 4);
  put_uint(&state, hs->config->server.ticket_lifetime_seconds, 4);
  put_uint(&state, hs->config->server.max_early_data, 4);
  put_bytes(&state, digest_span(&binding));
  state.fault = state.fault == ITLS_OK ? put_client_base(hs, &state) : state.fault;
  if (hs->settled->hides_name) {
    put_hidden_identity(&state, &hs->settled->client);
  }
  if (hs->config->server.stateless_tickets) {
    return server_seal(hs, out, NO_BYTES, &state);
  }
  put_bytes(out, SPAN_OF(id));
  TRY(server_store(hs, SPAN_OF(id), SPAN_OF(id), &state, hs->config->server.ticket_lifetime_seconds));
  return out->fault;
}

itls_fault server_issue_ticket(handshake *hs) {
  const session *settled = hs->settled;
  scalar r;
  TRY(draw_ephemeral(hs->ctx->library, &r, &hs->job.key));
  buffer ticket_bytes = buffer_for(hs->ctx);
  buffer message = buffer_for(hs->ctx);
  message.fault = keep_state(hs, &r, &ticket_bytes);

  uint8_t share[SERVER_SHARE_MAX_SIZE];
  new_session_ticket ticket = {
      .lifetime = hs->config->server.ticket_lifetime_seconds,
      .ticket = buffer_span(&ticket_bytes),
      .ext.present = HAS_EARLY_DATA | HAS_IDENTITY_SHARE,
      .ext.max_early_data = hs->config->server.max_early_data,
      .ext.identity = party_share(&settled->server, settled->scheme,
                                  server_share_encode(cache_of(hs), share, settled->scheme, &r)),
  };
  encode_new_session_ticket(&message, &ticket);
  buffer_free(&ticket_bytes);
  return send_message(hs, &message);
}

static itls_early_reason screen_first_contact(const handshake *hs) {
  if (!authority_equal(hs->settled->client.authority, hs->settled->server.authority)) {
    return ITLS_REASON_MISMATCH;
  }
  int64_t skew = distance(seconds_since(hs->ctx, hs->server.hello.ext.early_time), 0);
  return skew > hs->config->server.contact_window_seconds ? ITLS_REASON_STALE : ITLS_REASON_NONE;
}

static itls_early_reason screen_ticket_age(const handshake *hs) {
  return early_data_is_timely(hs, hs->server.issued, hs->server.hello.ext.early_time) ? ITLS_REASON_NONE
                                                                                      : ITLS_REASON_STALE;
}

static void decline_for(handshake *hs, itls_early_reason why) {
  if (why != ITLS_REASON_NONE) {
    session_decline_early_data(hs->settled, why);
  }
}

static itls_early_reason screen(const handshake *hs) {
  const session *settled = hs->settled;
  const client_hello *hello = &hs->server.hello;
  bool first_contact = hello->ext.early_ticket.size == 0;
  if (hs->server.needs_retry) {
    return ITLS_REASON_RETRY;
  }
  if ((hello->ext.present & HAS_PRE_SHARED_KEY) != 0 || (first_contact && !hs->config->first_contact)) {
    return ITLS_REASON_DISABLED;
  }
  if (settled->suite->id != list_first_u16(hello->suites) ||
      !span_equal(text_span(&settled->alpn), list_first_name(hello->ext.alpn))) {
    return ITLS_REASON_MISMATCH;
  }
  return first_contact && !settled->hides_name ? screen_first_contact(hs) : ITLS_REASON_NONE;
}

void server_screen_early_data(handshake *hs) { decline_for(hs, screen(hs)); }

void server_screen_opened(handshake *hs) {
  if (early_data_is(hs, ITLS_EARLY_OFFERED)) {
    decline_for(hs, hs->settled->mode == ITLS_MODE_TICKET ? screen_ticket_age(hs) : screen_first_contact(hs));
  }
}

static bool recall_holder(handshake *hs, reader *in) {
  identity_share holder = {0};
  return read_hidden_identity(in, &holder) && server_recall_client(hs, &holder);
}

static itls_early_reason redeem(handshake *hs, span id, span stored) {
  bool is_hidden = hs->settled->hides_name;
  uint8_t opened[MAX_SEALED_SIZE];
  span state = server_unseal(hs, opened, id, stored);
  if (state.size == 0) {
    return ITLS_REASON_UNKNOWN_TICKET;
  }
  reader in = reader_start(&(parse){0}, state);
  span r = read_bytes(&in, SCALAR_SIZE, NULL);
  uint32_t issued = hs->server.issued = read_uint(&in, 4, NULL);
  uint32_t lifetime = read_uint(&in, 4, NULL);
  hs->server.early_limit = read_uint(&in, 4, NULL);
  span issued_for = read_bytes(&in, HASH_SHA256, NULL);
  // The pairing stands in for the client's name. Whoever could forge a stateless ticket with one would need
  // no client's key, and for that the gateway's key and a copy of its store are enough.
  if (id.size > 0 && in.rest.size >= GT_SIZE) {
    hs->job.partial.has_client_base = gt_decode(&hs->job.partial.client_base, read_bytes(&in, GT_SIZE, NULL));
  }
  if (is_hidden && !recall_holder(hs, &in)) {
    return ITLS_REASON_MISMATCH;
  }
  digest classical = ticket_binding(hs->settled, false);
  digest post_quantum = ticket_binding(hs->settled, true);
  bool is_classical = span_equal(issued_for, digest_span(&classical));
  if (!is_classical && !span_equal(issued_for, digest_span(&post_quantum))) {
    return ITLS_REASON_MISMATCH;
  }
  if (is_classical && requires_post_quantum(hs->ctx)) {
    return ITLS_REASON_UNKNOWN_TICKET;
  }
  if (seconds_since(hs->ctx, issued) > lifetime ||
      (!is_hidden && screen_ticket_age(hs) != ITLS_REASON_NONE)) {
    return ITLS_REASON_STALE;
  }
  hs->server.ticket_seconds_left = (uint32_t)(lifetime - seconds_since(hs->ctx, issued));
  return scalar_decode(&hs->job.ticket_secret, r) ? ITLS_REASON_NONE : ITLS_REASON_UNKNOWN_TICKET;
}

static bool redeem_or_decline(handshake *hs, span id, span sealed) {
  if (hs->server.refusal != ITLS_OK || hs->settled->mode != ITLS_MODE_TICKET) {
    return false;
  }
  itls_early_reason why = redeem(hs, id, sealed);
  decline_for(hs, why);
  return why == ITLS_REASON_NONE;
}

static itls_fault on_stored_state(handshake *hs, const itls_answer *answer) {
  redeem_or_decline(hs, hs->server.hello.ext.early_ticket, taken_state(answer));
  return ITLS_OK;
}

itls_fault server_decline_if_seen(handshake *hs, const itls_answer *answer) {
  if (answer->refusal != ITLS_OK) {
    session_decline_early_data(hs->settled, ITLS_REASON_REPLAY);
  }
  return ITLS_OK;
}

// A stored ticket is taken whatever becomes of the hello, so that its r is gone.
itls_fault server_take_ticket(handshake *hs) {
  span ticket = hs->server.hello.ext.early_ticket;
  if (ticket.size == ITLS_TICKET_ID_SIZE) {
    return pause_to_take(hs, ticket, on_stored_state);
  }
  if (!redeem_or_decline(hs, NO_BYTES, ticket)) {
    return ITLS_OK;
  }
  digest print = hash_of(HASH_SHA256, ticket);
  return pause_to_spend(hs, ITLS_SPEND_TICKET, (span){print.data, SPENT_TICKET_ID_SIZE}, 1,
                        hs->server.ticket_seconds_left, server_decline_if_seen);
}
