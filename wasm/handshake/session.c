#include "handshake/session.h"

#include "common/fault.h"
#include "common/memory.h"

void text_set(session_text *out, span from) {
  span kept = span_take(&from, MAX_TEXT_SIZE);
  span_copy(out->data, kept);
  out->size = (uint8_t)kept.size;
}

// Moves the three texts to a new block, in which each has `least_room` bytes, which is not 0, or else
// its own size.
static itls_fault move_texts(session *settled, size_t least_room) {
  session_text *texts[] = {&settled->client.name, &settled->server.name, &settled->alpn};
  size_t starts[4] = {0};
  for (size_t i = 0; i < 3; i++) {
    starts[i + 1] = starts[i] + (texts[i]->size > least_room ? texts[i]->size : least_room);
  }
  buffer block = buffer_on(settled->texts.heap);
  buffer_reserve(&block, starts[3]);
  TRY(block.fault);
  for (size_t i = 0; i < 3; i++) {
    span text = text_span(texts[i]);
    texts[i]->data = block.data + starts[i];
    span_copy(texts[i]->data, text);
  }
  buffer_free(&settled->texts);
  settled->texts = block;
  return ITLS_OK;
}

itls_fault session_start(session *settled, allocator *heap) {
  settled->texts = buffer_on(heap);
  return move_texts(settled, MAX_TEXT_SIZE);
}

itls_fault session_shrink(session *settled) { return move_texts(settled, 1); }

void session_end(session *settled) {
  session_release(settled);
  buffer_free(&settled->texts);
}

void party_set(party *out, itls_authority *authority, uint32_t epoch, span name) {
  authority_retain(authority);
  itls_authority_release(out->authority);
  out->authority = authority;
  out->epoch = epoch;
  text_set(&out->name, name);
}

void party_clear(party *who) {
  itls_authority_release(who->authority);
  *who = (party){.name.data = who->name.data};
}

bool party_is_at(const party *who, const identity_share *share) {
  return share->epoch == who->epoch && span_equal(share->authority_id, authority_id(who->authority));
}

identity party_identity(const party *who) {
  return (identity){who->authority, who->epoch, text_span(&who->name)};
}

identity_share party_share(const party *who, const key_scheme *scheme, span key_exchange) {
  return (identity_share){
      .scheme = (uint8_t)scheme->id,
      .authority_id = authority_id(who->authority),
      .epoch = who->epoch,
      .name = text_span(&who->name),
      .key_exchange = key_exchange,
  };
}

static void hash_party(hasher *hash, const party *who) {
  identity named = party_identity(who);
  encoded_identity id = identity_encode(&named);
  hasher_add(hash, (span){&who->name.size, 1});
  hasher_add(hash, identity_span(&id));
}

// Tickets and state of TLS are of no use in DTLS, and the other way round.
static uint8_t scheme_and_layer(const session *settled) {
  return (uint8_t)settled->scheme->id | (settled->is_datagram ? 0x80 : 0);
}

digest session_binding(const session *settled) {
  uint8_t choices[3] = {scheme_and_layer(settled) | (settled->hides_name ? 0x40 : 0)};
  store_uint(choices + 1, settled->suite->id, 2);
  hasher hash;
  hasher_start(&hash, HASH_SHA256);
  hash_party(&hash, &settled->client);
  hash_party(&hash, &settled->server);
  hasher_add(&hash, SPAN_OF(choices));
  hasher_add(&hash, text_span(&settled->alpn));
  return hasher_peek(&hash);
}

digest session_context(const session *settled, const char *purpose, span extra) {
  identity nameless = {session_shown(settled)->authority, session_shown(settled)->epoch, NO_BYTES};
  identity named = party_identity(&settled->server);
  encoded_identity client = identity_encode(&nameless);
  encoded_identity server = identity_encode(&named);
  uint8_t scheme = scheme_and_layer(settled);
  return HASH_PARTS(itls_text(purpose), identity_span(&client), identity_span(&server), {&scheme, 1}, extra);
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
  itls_wipe(&link->master, sizeof link->master);
  itls_wipe(&link->for_store, sizeof link->for_store);
  itls_wipe(&link->for_offload, sizeof link->for_offload);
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
