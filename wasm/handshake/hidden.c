#include "handshake/hidden.h"

enum { PADDED_TO = 64, MASK_SIZE = 4 };

static size_t append_identity(uint8_t *out, const party *who) {
  identity named = party_identity(who);
  encoded_identity id = identity_encode(&named);
  span_copy(out, identity_span(&id));
  return id.size;
}

NOINLINE hiding_keys hiding_keys_from(span a, span client_share, const party *server) {
  uint8_t info[G1_SIZE + IDENTITY_MAX_SIZE];
  span_copy(info, client_share);
  size_t size = G1_SIZE + append_identity(info + G1_SIZE, server);
  digest extracted = hmac(HASH_SHA256, itls_text("itls1 hidden"), a);
  uint8_t expanded[AEAD_MAX_KEY_SIZE + MASK_SIZE];
  hkdf_expand(&extracted, (span){info, size}, expanded, sizeof expanded);

  hiding_keys keys;
  parse state = {0};
  reader in = reader_start(&state, SPAN_OF(expanded));
  span key = read_bytes(&in, AEAD_MAX_KEY_SIZE, NULL);
  aead_start(&keys.cipher, suite_by_id(ITLS_CHACHA20_POLY1305_SHA256), key.data, NULL);
  keys.time_mask = read_uint(&in, MASK_SIZE, NULL);
  return keys;
}

void put_hidden_identity(buffer *out, const party *client) {
  size_t start = out->size;
  put_bytes(out, authority_id(client->authority));
  put_uint(out, client->epoch, 4);
  put_vector(out, 1, text_span(&client->name));
  put_space(out, (PADDED_TO - ((out->size - start) % PADDED_TO)) % PADDED_TO);
}

bool read_hidden_identity(reader *in, identity_share *out) {
  out->authority_id = read_bytes(in, AUTHORITY_ID_SIZE, NULL);
  out->epoch = read_uint(in, 4, NULL);
  out->name = read_vector(in, 1, 1, NULL);
  uint32_t padding = 0;
  while (reader_has_more(in)) {
    padding |= read_uint(in, 1, NULL);
  }
  return reader_end(in) && padding == 0;
}

NOINLINE void bind_names(agreed_secret *shared, const session *settled) {
  const party *parties[] = {&settled->client, &settled->server};
  hasher hash;
  hasher_start(&hash, HASH_SHA256);
  for (size_t i = 0; i < 2; i++) {
    uint8_t vector[2 + IDENTITY_MAX_SIZE];
    size_t size = append_identity(vector + 2, parties[i]);
    store_uint(vector, size, 2);
    hasher_add(&hash, (span){vector, 2 + size});
  }
  digest names = hasher_peek(&hash);
  span_copy(shared->data + shared->size, digest_span(&names));
  shared->size += names.size;
}
