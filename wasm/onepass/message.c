// From two names to one message's keys.
//
// sigma = e(c1, S) = e(C1, sk) is known to the two names and their authority, and is worth keeping. Each
// header has a nonce, from which both sides derive keys for it alone. With X = x*P1 in the header the keys
// also depend on A = e(x*ppub1, S) = e(X, sk), which the sender cannot compute again once x is gone.
#include "common/fault.h"
#include "common/memory.h"
#include "identity/scheme.h"
#include "onepass/series.h"

#if ITLS_WITH_ONEPASS

// The handshake extracts from sigma with a salt of zeros, so it shares no key with this mode.
#define SALT "itls1 onepass"
#define KEYS_LABEL "itls1 onepass client to server"

struct itls_pair {
  itls_context *context;
  itls_credential *credential;
  itls_role role;
  uint32_t epoch;
  short_bytes peer_name;
  g2 server_public; // S, on a client
  digest secret;
};

static span name_of(const itls_pair *pair, itls_role role) {
  return short_bytes_span(role == pair->role ? &pair->credential->name : &pair->peer_name);
}

static pairing_factor with_server(const g1 *point, const itls_pair *pair) {
  return (pairing_factor){point, &pair->server_public, LINES_PUBLIC};
}

static itls_fault extract(const itls_pair *pair, digest *out, span salt, pairing_factor factor) {
  uint8_t encoded[GT_SIZE];
  gt value = pairing_of(pair->context->cache, &factor, NULL);
  TRY(gt_encode(encoded, &value));
  *out = hmac(HASH_SHA256, salt, SPAN_OF(encoded));
  return ITLS_OK;
}

static NOINLINE itls_fault agree(itls_pair *pair) {
  private_key key;
  TRY(credential_use(pair->credential, pair->role, pair->epoch, &key));
  encoded_identity peer = identity_encode(
      &(identity){pair->credential->authority, pair->epoch, short_bytes_span(&pair->peer_name)});
  if (pair->role == ITLS_ROLE_CLIENT) {
    pair->server_public = server_public(pair->context->cache, &peer);
    return extract(pair, &pair->secret, itls_text(SALT), with_server(&key.in_g1, pair));
  }
  g1 client_public = client_public_g1(pair->context->cache, &peer);
  return extract(pair, &pair->secret, itls_text(SALT), with_private_key(&client_public, &key));
}

itls_fault itls_pair_new(itls_pair **out, itls_credential *credential, itls_role role, uint32_t epoch,
                         const uint8_t *peer_name, size_t size) {
  itls_role peer_role = role == ITLS_ROLE_CLIENT ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT;
  REQUIRE(name_is_valid_for(peer_role, (span){peer_name, size}), BAD_NAME);
  itls_pair *pair = itls_allocate(credential_context(credential), sizeof *pair);
  REQUIRE(pair != NULL, OUT_OF_MEMORY);
  credential->references++;
  pair->context = credential_context(credential);
  pair->credential = credential;
  pair->role = role;
  pair->epoch = epoch;
  short_bytes_set(&pair->peer_name, (span){peer_name, size});
  itls_fault fault = agree(pair);
  wipe_stack();
  if (fault != ITLS_OK) {
    itls_pair_free(pair);
    return fault;
  }
  *out = pair;
  return ITLS_OK;
}

void itls_pair_free(itls_pair *pair) {
  if (pair != NULL) {
    itls_credential_release(pair->credential);
    itls_release(pair->context, pair, sizeof *pair);
  }
}

static series_keys derive(const itls_pair *pair, const digest *secret, span header) {
  digest info = HASH_PARTS(itls_text(KEYS_LABEL), itls_authority_hash(pair->credential->authority),
                           name_of(pair, ITLS_ROLE_SERVER), header);
  series_keys keys;
  hkdf_expand(secret, digest_span(&info), (uint8_t *)&keys, sizeof keys);
  return keys;
}

static itls_fault new_series(itls_series **out, const itls_pair *pair, const series_keys *keys,
                             uint32_t indexes) {
  itls_series *series = itls_allocate(pair->context, sizeof *series);
  REQUIRE(series != NULL, OUT_OF_MEMORY);
  series->context = pair->context;
  series->keys = *keys;
  series->indexes_left = indexes;
  *out = series;
  return ITLS_OK;
}

static itls_fault add_ephemeral(digest *secret, uint8_t share[G1_SIZE], const itls_pair *pair) {
  private_key key;
  scalar x;
  TRY(credential_use(pair->credential, pair->role, pair->epoch, &key));
  TRY(draw_ephemeral(pair->context, &x, &key));
  client_share_encode(pair->context->cache, share, &x);
  g1 x_ppub1 = g1_multiply_fixed(pair->context->cache, &pair->credential->authority->ppub1, &x);
  return extract(pair, secret, digest_span(&pair->secret), with_server(&x_ppub1, pair));
}

// The data goes into the nonce, so that a generator which repeats after a reboot does not give two different
// messages one keystream.
static itls_fault put_nonce(buffer *out, const itls_pair *pair, span data) {
  uint8_t fresh[32];
  TRY(itls_random(pair->context, fresh, sizeof fresh));
  digest nonce = HASH_PARTS(digest_span(&pair->secret), SPAN_OF(fresh), buffer_span(out), data);
  put_bytes(out, (span){nonce.data, PACKET_NONCE_SIZE});
  return ITLS_OK;
}

static NOINLINE itls_fault seal(itls_series **series, const itls_pair *pair, uint32_t flags, uint32_t time,
                                span data, buffer *out) {
  bool is_stream = flags & ITLS_HEADER_STREAM;
  REQUIRE(pair->role == ITLS_ROLE_CLIENT && flags <= HEADER_FLAGS, MISUSE);
  REQUIRE(!is_stream || (data.size == 0 && !(flags & ITLS_HEADER_TEXT)), MISUSE);
  REQUIRE(data.size <= ITLS_ONEPASS_MAX_MESSAGE_SIZE, MESSAGE_TOO_LARGE);
  REQUIRE(!pair->credential->erased, KEY_ERASED);
  put_uint(out, HEADER_VERSION_1 | flags, 1);
  put_bytes(out, authority_id(pair->credential->authority));
  put_uint(out, pair->epoch, 4);
  if (flags & ITLS_HEADER_TIME) {
    put_uint(out, time, 4);
  }
  put_vector(out, 1, name_of(pair, ITLS_ROLE_CLIENT));
  TRY(put_nonce(out, pair, data));
  digest secret = pair->secret;
  if (flags & ITLS_HEADER_EPHEMERAL) {
    uint8_t share[G1_SIZE];
    TRY(add_ephemeral(&secret, share, pair));
    put_bytes(out, SPAN_OF(share));
  }
  series_keys keys = derive(pair, &secret, buffer_span(out));
  uint8_t *body = put_space(out, data.size + PACKET_TAG_SIZE);
  TRY(out->fault);
  span_copy(body, data);
  keystream_apply(keys.encryption, 0, body, data.size);
  series_tag(body + data.size, &keys, HASH_PARTS({out->data, out->size - PACKET_TAG_SIZE}));
  return new_series(series, pair, &keys, is_stream ? SERIES_INDEXES : 0);
}

itls_fault itls_onepass_seal(itls_series **series, const itls_pair *pair, uint32_t flags, uint32_t time,
                             const uint8_t *data, size_t size, uint8_t *out, size_t *out_size) {
  buffer packet = buffer_on(&pair->context->heap);
  itls_fault fault = seal(series, pair, flags, time, (span){data, size}, &packet);
  if (fault == ITLS_OK) {
    span_copy(out, buffer_span(&packet));
    *out_size = packet.size;
  }
  buffer_free(&packet);
  wipe_stack();
  return fault;
}

static NOINLINE itls_fault open_packet(itls_series **series, const itls_pair *pair, uint8_t *packet,
                                       size_t size) {
  itls_claims claims;
  TRY(itls_onepass_claims(&claims, packet, size));
  // Or one sender's secret would vouch for a header with another's name.
  REQUIRE(pair->role == ITLS_ROLE_SERVER && claims.is_header && claims.epoch == pair->epoch &&
              span_equal((span){packet + claims.authority_at, AUTHORITY_ID_SIZE},
                         authority_id(pair->credential->authority)) &&
              span_equal((span){packet + claims.name_at, claims.name_size}, name_of(pair, ITLS_ROLE_CLIENT)),
          MISUSE);
  private_key key;
  TRY(credential_use(pair->credential, pair->role, pair->epoch, &key));
  uint8_t *body = packet + claims.body_at;
  digest secret = pair->secret;
  if (claims.flags & ITLS_HEADER_EPHEMERAL) {
    g1 share;
    REQUIRE(g1_decode(&share, (span){body - G1_SIZE, G1_SIZE}), BAD_POINT);
    TRY(extract(pair, &secret, digest_span(&pair->secret), with_private_key(&share, &key)));
  }
  series_keys keys = derive(pair, &secret, (span){packet, claims.body_at});
  TRY(series_check_tag(body + claims.body_size, &keys, HASH_PARTS({packet, size - PACKET_TAG_SIZE})));
  TRY(new_series(series, pair, &keys, 0));
  keystream_apply(keys.encryption, 0, body, claims.body_size);
  return ITLS_OK;
}

itls_fault itls_onepass_open(itls_series **series, const itls_pair *pair, uint8_t *packet, size_t size) {
  itls_fault fault = open_packet(series, pair, packet, size);
  wipe_stack();
  return fault;
}

#endif
