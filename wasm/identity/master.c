// The paper's private key generator. Its secret is s; it publishes s*P1 and s*P2, and a name's private key
// is s times the point that the name hashes to.
#include "common/fault.h"
#include "common/memory.h"
#include "identity/authority.h"
#include "identity/name.h"

struct itls_master {
  itls_context *context;
  itls_authority *authority;
  scalar s;
};

static void put_public_points(buffer *out, const scalar *s) {
  uint8_t points[G1_SIZE + G2_SIZE];
  g1 ppub1 = g1_multiply(g1_generator(), s);
  g2 ppub2 = g2_multiply(g2_generator(), s);
  g1_encode(points, &ppub1);
  g2_encode(points + G1_SIZE, &ppub2);
  put_bytes(out, SPAN_OF(points));
}

static NOINLINE itls_fault set_up(itls_master *master, span domain, uint32_t epoch_seconds) {
  uint8_t seed[2 * SCALAR_SIZE];
  REQUIRE(name_is_valid(domain), BAD_NAME);
  TRY(itls_random(master->context, seed, sizeof seed));
  REQUIRE(scalar_reduce(&master->s, SPAN_OF(seed)), NO_RANDOMNESS);
  buffer params = buffer_on(&master->context->heap);
  put_uint(&params, AUTHORITY_VERSION, 1);
  put_vector(&params, 1, domain);
  put_uint(&params, epoch_seconds, 4);
  put_public_points(&params, &master->s);
  itls_fault fault = params.fault;
  if (fault == ITLS_OK) {
    fault = itls_authority_load(&master->authority, master->context, params.data, params.size);
  }
  buffer_free(&params);
  return fault;
}

static NOINLINE itls_fault restore(itls_master *master, itls_authority *authority, span secret) {
  master->authority = authority_retain(authority);
  REQUIRE(scalar_decode(&master->s, secret), BAD_MASTER_SECRET);
  g1 ppub1 = g1_multiply(g1_generator(), &master->s);
  REQUIRE(mclBnG1_isEqual(&ppub1, &authority->ppub1), BAD_MASTER_SECRET);
  return ITLS_OK;
}

static itls_fault hand_over(itls_master **out, itls_master *master, itls_fault fault) {
  wipe_stack();
  if (fault == ITLS_OK) {
    *out = master;
  } else {
    itls_master_free(master);
  }
  return fault;
}

itls_fault itls_master_create(itls_master **out, itls_context *context, const uint8_t *domain, size_t size,
                              uint32_t epoch_seconds) {
  itls_master *master = itls_allocate(context, sizeof *master);
  REQUIRE(master != NULL, OUT_OF_MEMORY);
  master->context = context;
  return hand_over(out, master, set_up(master, (span){domain, size}, epoch_seconds));
}

itls_fault itls_master_load(itls_master **out, itls_authority *authority, const uint8_t *secret,
                            size_t size) {
  itls_master *master = itls_allocate(authority->context, sizeof *master);
  REQUIRE(master != NULL, OUT_OF_MEMORY);
  master->context = authority->context;
  return hand_over(out, master, restore(master, authority, (span){secret, size}));
}

itls_authority *itls_master_authority(const itls_master *master) {
  return authority_retain(master->authority);
}

void itls_master_export(const itls_master *master, uint8_t out[ITLS_SECRET_SIZE]) {
  scalar_encode(out, &master->s);
  wipe_stack();
}

static NOINLINE void extract(const scalar *s, itls_role role, const identity *who, uint8_t *out) {
  curve_cache *cache = who->authority->context->cache;
  encoded_identity id = identity_encode(who);
  if (role == ITLS_ROLE_CLIENT) {
    g1 public_key = client_public_g1(cache, &id);
    g1 private_key = g1_multiply(&public_key, s);
    g1_encode(out, &private_key);
    out += G1_SIZE;
  }
  g2 public_key = role == ITLS_ROLE_CLIENT ? client_public_g2(cache, &id) : server_public(cache, &id);
  g2 private_key = g2_multiply(&public_key, s);
  g2_encode(out, &private_key);
}

itls_fault itls_master_extract(const itls_master *master, itls_role role, uint32_t epoch, const uint8_t *name,
                               size_t size, uint8_t *out) {
  identity who = {master->authority, epoch, {name, size}};
  REQUIRE(name_is_valid_for(role, who.name), BAD_NAME);
  extract(&master->s, role, &who, out);
  wipe_stack();
  return ITLS_OK;
}

void itls_master_free(itls_master *master) {
  if (master != NULL) {
    itls_authority_release(master->authority);
    itls_release(master->context, master, sizeof *master);
  }
}
