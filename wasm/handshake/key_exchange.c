#include "handshake/key_exchange.h"

#include <openssl/curve25519.h>

#include "common/fault.h"
#include "common/library.h"
#include "crypto/ml_kem.h"

enum { DH_SECRET_SIZE = 32, X25519_POINT_SIZE = 32, P256_POINT_SIZE = 65, UNCOMPRESSED = 4 };
enum { P256_DRAWS = 4 }; // one draw in 2^32 is not below the group's order

typedef struct exchange_kind exchange_kind;

// The functions are given arrays of the sizes that their row states.
struct exchange_kind {
  uint16_t group;
  group_set set;
  uint16_t private_size;
  uint16_t client_share_size;
  uint16_t server_share_size;
  uint16_t secret_size;
  bool (*is_available)(const connection_context *ctx); // NULL: always
  itls_fault (*generate)(const connection_context *ctx, uint8_t *own_key, uint8_t *client_share);
  itls_fault (*encapsulate)(const exchange_kind *kind, const connection_context *ctx,
                            const uint8_t *client_share, uint8_t *server_share, uint8_t *secret);
  itls_fault (*decapsulate)(const connection_context *ctx, const uint8_t *own_key,
                            const uint8_t *server_share, uint8_t *secret);
};

// In Diffie-Hellman the server does what the client does.
static itls_fault dh_encapsulate(const exchange_kind *kind, const connection_context *ctx,
                                 const uint8_t *client_share, uint8_t *server_share, uint8_t *secret) {
  uint8_t own_key[DH_SECRET_SIZE];
  TRY(kind->generate(ctx, own_key, server_share));
  return kind->decapsulate(ctx, own_key, client_share, secret);
}

// A `point` of NULL is the base point.
static bool x25519_multiply(const connection_context *ctx, const uint8_t *own_key, const uint8_t *point,
                            uint8_t *out) {
  const itls_context_config *host = &ctx->library->config;
  if (host->x25519 != NULL) {
    return host->x25519(host->user, own_key, point, out);
  }
  if (point != NULL) {
    return X25519(out, own_key, point) == 1;
  }
#ifdef __wasm__
  // The ladder is slower than AWS-LC's routine for the base point, which would add 3 kB to each page's
  // download.
  static const uint8_t BASE_POINT[X25519_POINT_SIZE] = {9};
  return X25519(out, own_key, BASE_POINT) == 1;
#else
  X25519_public_from_private(out, own_key);
  return true;
#endif
}

static itls_fault x25519_generate(const connection_context *ctx, uint8_t *own_key, uint8_t *share) {
  TRY(itls_random(ctx->library, own_key, DH_SECRET_SIZE));
  REQUIRE(x25519_multiply(ctx, own_key, NULL, share), INTERNAL);
  return ITLS_OK;
}

// X25519 fails on a point of small order, whose secret would be zero.
static itls_fault x25519_agree(const connection_context *ctx, const uint8_t *own_key, const uint8_t *share,
                               uint8_t *secret) {
  REQUIRE(x25519_multiply(ctx, own_key, share, secret), BAD_KEY_SHARE);
  return ITLS_OK;
}

static bool p256_is_available(const connection_context *ctx) { return ctx->config.p256 != NULL; }

static itls_fault p256_generate(const connection_context *ctx, uint8_t *own_key, uint8_t *share) {
  for (int draw = 0; draw < P256_DRAWS; draw++) {
    TRY(itls_random(ctx->library, own_key, DH_SECRET_SIZE));
    if (ctx->config.p256(ctx->config.user, own_key, NULL, share)) {
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_RANDOMNESS;
}

static itls_fault p256_agree(const connection_context *ctx, const uint8_t *own_key, const uint8_t *share,
                             uint8_t *secret) {
  REQUIRE(share[0] == UNCOMPRESSED && ctx->config.p256(ctx->config.user, own_key, share, secret),
          BAD_KEY_SHARE);
  return ITLS_OK;
}

// X25519MLKEM768 (draft-ietf-tls-ecdhe-mlkem). Each share, the private key and the secret are ML-KEM's and
// then X25519's.
#if ITLS_WITH_POST_QUANTUM
static itls_fault hybrid_generate(const connection_context *ctx, uint8_t *own_key, uint8_t *share) {
  uint8_t seed[ML_KEM_KEY_SEED_SIZE];
  TRY(itls_random(ctx->library, seed, sizeof seed));
  REQUIRE(ml_kem_generate(share, own_key, seed), INTERNAL);
  return x25519_generate(ctx, own_key + ML_KEM_PRIVATE_SIZE, share + ML_KEM_PUBLIC_SIZE);
}

static itls_fault hybrid_encapsulate(const exchange_kind *kind, const connection_context *ctx,
                                     const uint8_t *client_share, uint8_t *server_share, uint8_t *secret) {
  (void)kind;
  uint8_t message[ML_KEM_MESSAGE_SIZE];
  TRY(itls_random(ctx->library, message, sizeof message));
  REQUIRE(ml_kem_encapsulate(server_share, secret, client_share, message), BAD_KEY_SHARE);
  uint8_t own_key[DH_SECRET_SIZE];
  TRY(x25519_generate(ctx, own_key, server_share + ML_KEM_CIPHERTEXT_SIZE));
  return x25519_agree(ctx, own_key, client_share + ML_KEM_PUBLIC_SIZE, secret + ML_KEM_SECRET_SIZE);
}

static itls_fault hybrid_decapsulate(const connection_context *ctx, const uint8_t *own_key,
                                     const uint8_t *server_share, uint8_t *secret) {
  REQUIRE(ml_kem_decapsulate(secret, server_share, own_key), INTERNAL);
  return x25519_agree(ctx, own_key + ML_KEM_PRIVATE_SIZE, server_share + ML_KEM_CIPHERTEXT_SIZE,
                      secret + ML_KEM_SECRET_SIZE);
}
#endif

// Best first.
static const exchange_kind EXCHANGES[] = {
#if ITLS_WITH_POST_QUANTUM
    {GROUP_X25519_MLKEM768, GROUPS_POST_QUANTUM, ML_KEM_PRIVATE_SIZE + DH_SECRET_SIZE,
     ML_KEM_PUBLIC_SIZE + X25519_POINT_SIZE, ML_KEM_CIPHERTEXT_SIZE + X25519_POINT_SIZE,
     ML_KEM_SECRET_SIZE + DH_SECRET_SIZE, allows_post_quantum, hybrid_generate, hybrid_encapsulate,
     hybrid_decapsulate},
#endif
    {GROUP_X25519, GROUPS_CLASSICAL, DH_SECRET_SIZE, X25519_POINT_SIZE, X25519_POINT_SIZE, DH_SECRET_SIZE,
     NULL, x25519_generate, dh_encapsulate, x25519_agree},
    {GROUP_P256, GROUPS_CLASSICAL, DH_SECRET_SIZE, P256_POINT_SIZE, P256_POINT_SIZE, DH_SECRET_SIZE,
     p256_is_available, p256_generate, dh_encapsulate, p256_agree},
};

enum { EXCHANGE_COUNT = sizeof EXCHANGES / sizeof *EXCHANGES };

static const exchange_kind *kind_of(const connection_context *ctx, uint16_t group) {
  for (const exchange_kind *kind = EXCHANGES; kind < EXCHANGES + EXCHANGE_COUNT; kind++) {
    if (kind->group == group && (kind->is_available == NULL || kind->is_available(ctx))) {
      return kind;
    }
  }
  return NULL;
}

bool key_exchange_allows(const connection_context *ctx, group_set among, uint16_t group) {
  const exchange_kind *kind = kind_of(ctx, group);
  return kind != NULL && (kind->set & among) != 0;
}

span key_exchange_groups(const connection_context *ctx, group_set among,
                         uint8_t out[2 * KEY_EXCHANGE_KINDS]) {
  size_t size = 0;
  for (size_t i = 0; i < EXCHANGE_COUNT; i++) {
    if (key_exchange_allows(ctx, among, EXCHANGES[i].group)) {
      store_uint(out + size, EXCHANGES[i].group, 2);
      size += 2;
    }
  }
  return (span){out, size};
}

bool key_exchange_offers(const key_exchange *own, uint16_t group) {
  return group != 0 && (group == own->group || (group == GROUP_X25519 && own->offers_x25519_too));
}

static span tail_of(const buffer *whole, size_t size) {
  return (span){whole->data + whole->size - size, size};
}

key_share key_exchange_share(const key_exchange *own) {
  return (key_share){
      .group = own->group,
      .key = buffer_span(&own->share),
      .second_group = own->offers_x25519_too ? GROUP_X25519 : 0,
      .second_key = own->offers_x25519_too ? tail_of(&own->share, X25519_POINT_SIZE) : NO_BYTES,
  };
}

void key_exchange_free(key_exchange *own) {
  buffer_free(&own->share);
  buffer_free(&own->private_key);
}

itls_fault key_exchange_generate(key_exchange *own, const connection_context *ctx, uint16_t group) {
  const exchange_kind *kind = kind_of(ctx, group);
  REQUIRE(kind != NULL, INTERNAL);
  key_exchange_free(own);
  own->group = group;
  own->offers_x25519_too = false;
  uint8_t *share = put_space(&own->share, kind->client_share_size);
  uint8_t *own_key = put_space(&own->private_key, kind->private_size);
  REQUIRE(share != NULL && own_key != NULL, OUT_OF_MEMORY);
  return kind->generate(ctx, own_key, share);
}

static uint8_t *extend(agreed_secret *out, size_t size) {
  out->size += size;
  return out->data + out->size - size;
}

itls_fault key_exchange_encapsulate(key_exchange *own, const connection_context *ctx, span client_share,
                                    agreed_secret *out) {
  const exchange_kind *kind = kind_of(ctx, own->group);
  REQUIRE(kind != NULL, INTERNAL);
  REQUIRE(client_share.size == kind->client_share_size, BAD_KEY_SHARE);
  uint8_t *share = put_space(&own->share, kind->server_share_size);
  REQUIRE(share != NULL, OUT_OF_MEMORY);
  return kind->encapsulate(kind, ctx, client_share.data, share, extend(out, kind->secret_size));
}

itls_fault key_exchange_decapsulate(key_exchange *own, const connection_context *ctx, key_share server_share,
                                    agreed_secret *out) {
  const exchange_kind *kind = kind_of(ctx, server_share.group);
  REQUIRE(kind != NULL && own->private_key.size >= kind->private_size, INTERNAL);
  REQUIRE(server_share.key.size == kind->server_share_size, BAD_KEY_SHARE);
  span own_key = tail_of(&own->private_key, kind->private_size);
  itls_fault fault =
      kind->decapsulate(ctx, own_key.data, server_share.key.data, extend(out, kind->secret_size));
  key_exchange_free(own);
  return fault;
}
