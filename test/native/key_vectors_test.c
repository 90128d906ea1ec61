// The pairing, authorities and identities of test/vectors/itls.json.
#include "harness/cast.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"
#include "harness/vectors.h"
#include "identity/name.h"

enum { IDENTITY_COUNT = 3 };

TEST(the_pairing_of_the_generators_is_the_pinned_one) {
  gt value = pairing(g1_generator(), g2_generator());
  uint8_t encoded[GT_SIZE];
  CHECK_OK(gt_encode(encoded, &value));
  CHECK_BYTES(SPAN_OF(encoded), vector_bytes(ITLS_VECTORS, "pairing_of_generators"));
}

static void check_authority(realm which, const char *name, uint32_t epoch_seconds) {
  note("%s", name);
  vector known = vector_item(ITLS_VECTORS, "authorities", which);
  span s = vector_bytes(&known, "s");
  // Setup reduces 64 bytes mod q, so s after 32 zeros gives s.
  uint8_t seed[2 * SCALAR_SIZE] = {0};
  span_copy(seed + SCALAR_SIZE, s);
  host.dice.bytes = keep(SPAN_OF(seed));
  itls_master *master = NULL;
  span domain = itls_text(name);
  CHECK_OK(itls_master_create(&master, library, domain.data, domain.size, epoch_seconds));

  uint8_t exported[ITLS_SECRET_SIZE];
  itls_master_export(master, exported);
  CHECK_BYTES(SPAN_OF(exported), s);
  itls_authority *authority = itls_master_authority(master);
  itls_master_free(master);
  CHECK_BYTES(itls_authority_params(authority), vector_bytes(&known, "params"));
  CHECK_BYTES(itls_authority_hash(authority), vector_bytes(&known, "authority_hash"));
  CHECK_TEXT(itls_authority_domain(authority), name);
  CHECK_NUMBER(itls_authority_epoch_seconds(authority), epoch_seconds);
  itls_authority_release(authority);
}

TEST(setup_gives_each_authority_from_its_secret) {
  CHECK_NUMBER(vector_count(ITLS_VECTORS, "authorities"), REALM_COUNT);
  check_authority(PLANT, "plant.example", EPOCH_SECONDS);
  check_authority(VENDOR, "vendor.example", 0);
}

static void check_g1(g1 point, span expected) {
  uint8_t encoded[G1_SIZE];
  g1_encode(encoded, &point);
  CHECK_BYTES(SPAN_OF(encoded), expected);
}

static void check_g2(g2 point, span expected) {
  uint8_t encoded[G2_SIZE];
  g2_encode(encoded, &point);
  CHECK_BYTES(SPAN_OF(encoded), expected);
}

TEST(each_identity_has_its_public_and_private_keys) {
  CHECK_NUMBER(vector_count(ITLS_VECTORS, "identities"), IDENTITY_COUNT);
  for (size_t i = 0; i < IDENTITY_COUNT; i++) {
    vector known = vector_item(ITLS_VECTORS, "identities", i);
    const char *name = vector_text(&known, "name");
    uint32_t epoch = vector_number(&known, "epoch");
    realm home = epoch == 0 ? VENDOR : PLANT;
    encoded_identity who = identity_encode(&(identity){cast_authority(home), epoch, itls_text(name)});
    note("%s", name);
    if (vector_has(&known, "S")) {
      check_g2(server_public(NULL, &who), vector_bytes(&known, "S"));
      CHECK_BYTES(extract_key(cast_master(home), ITLS_ROLE_SERVER, epoch, name), vector_bytes(&known, "sk"));
    } else {
      check_g1(client_public_g1(NULL, &who), vector_bytes(&known, "C1"));
      check_g2(client_public_g2(NULL, &who), vector_bytes(&known, "C2"));
      span key = extract_key(cast_master(home), ITLS_ROLE_CLIENT, epoch, name);
      CHECK_BYTES(span_take(&key, G1_SIZE), vector_bytes(&known, "c1"));
      CHECK_BYTES(key, vector_bytes(&known, "c2"));
    }
  }
}
