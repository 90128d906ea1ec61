#include "handshake/session.h"

#include "common/memory.h"

void party_set(party *out, itls_authority *authority, uint32_t epoch, span name) {
  authority_retain(authority);
  itls_authority_release(out->authority);
  out->authority = authority;
  out->epoch = epoch;
  short_bytes_set(&out->name, name);
}

identity party_identity(const party *who) {
  return (identity){who->authority, who->epoch, short_bytes_span(&who->name)};
}

identity_share party_share(const party *who, const key_scheme *scheme, span key_exchange) {
  return (identity_share){
      .scheme = scheme->id,
      .authority_id = authority_id(who->authority),
      .epoch = who->epoch,
      .name = short_bytes_span(&who->name),
      .key_exchange = key_exchange,
  };
}

static void hash_party(hasher *hash, const party *who) {
  uint8_t id[IDENTITY_MAX_SIZE];
  identity named = party_identity(who);
  hasher_add(hash, (span){&who->name.size, 1});
  hasher_add(hash, identity_encode(id, &named));
}

// Tickets and state of TLS are of no use in DTLS, and the other way round.
static uint8_t scheme_and_layer(const session *settled) {
  return settled->scheme->id | (settled->is_datagram ? 0x80 : 0);
}

digest session_binding(const session *settled) {
  uint8_t choices[3] = {scheme_and_layer(settled)};
  store_uint(choices + 1, settled->suite->id, 2);
  hasher hash;
  hasher_start(&hash, HASH_SHA256);
  hash_party(&hash, &settled->client);
  hash_party(&hash, &settled->server);
  hasher_add(&hash, SPAN_OF(choices));
  hasher_add(&hash, short_bytes_span(&settled->alpn));
  return hasher_peek(&hash);
}

digest session_context(const session *settled, const char *purpose, span extra) {
  uint8_t client[IDENTITY_MAX_SIZE];
  uint8_t server[IDENTITY_MAX_SIZE];
  identity nameless = {settled->client.authority, settled->client.epoch, NO_BYTES};
  identity named = party_identity(&settled->server);
  uint8_t scheme = scheme_and_layer(settled);
  return HASH_PARTS(span_of_text(purpose), identity_encode(client, &nameless),
                    identity_encode(server, &named), {&scheme, 1}, extra);
}

void session_decline_early_data(session *settled, itls_early_reason why) {
  if (settled->early_data == ITLS_EARLY_OFFERED) {
    settled->early_data = ITLS_EARLY_DECLINED;
    settled->early_reason = why;
    if (settled->mode == ITLS_MODE_TICKET || settled->mode == ITLS_MODE_FIRST_CONTACT) {
      settled->mode = ITLS_MODE_FULL;
    }
  }
}

void resumption_wipe(resumption_link *link) {
  wipe(&link->master, sizeof link->master);
  wipe(&link->for_store, sizeof link->for_store);
  wipe(&link->for_offload, sizeof link->for_offload);
}

void session_retain(session *settled) {
  if (settled->client.authority != NULL) {
    authority_retain(settled->client.authority);
  }
  if (settled->server.authority != NULL) {
    authority_retain(settled->server.authority);
  }
}

void session_release(session *settled) {
  itls_authority_release(settled->client.authority);
  itls_authority_release(settled->server.authority);
  settled->client.authority = NULL;
  settled->server.authority = NULL;
}
