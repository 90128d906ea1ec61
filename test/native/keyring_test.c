// The rules that make (domain, name) an identity (protocol section 2).
#include "harness/cast.h"
#include "harness/check.h"
#include "harness/side.h"
#include "identity/keyring.h"

enum { HEIR_COUNT = 2 };

// A keyring holding a credential of the plant, and two more authorities that claim the plant's domain.
typedef struct {
  itls_keyring *keyring;
  itls_authority *plant;
  itls_authority *heirs[HEIR_COUNT];
} fixture;

static itls_authority *new_authority(const char *name) {
  itls_master *master = NULL;
  span domain = itls_text(name);
  CHECK_OK(itls_master_create(&master, library, domain.data, domain.size, EPOCH_SECONDS));
  itls_authority *authority = itls_master_authority(master);
  itls_master_free(master);
  return authority;
}

static itls_fault hold(itls_keyring *keyring, itls_authority *authority, const char *name) {
  itls_credential *credential = new_credential(authority, name);
  itls_fault fault = itls_keyring_hold(keyring, credential);
  itls_credential_release(credential);
  return fault;
}

static fixture set_up(void) {
  fixture it = {new_keyring(), cast_authority(PLANT), {NULL}};
  for (size_t i = 0; i < HEIR_COUNT; i++) {
    it.heirs[i] = new_authority("plant.example");
  }
  CHECK_OK(hold(it.keyring, it.plant, "sensor"));
  return it;
}

static void tear_down(fixture *it) {
  for (size_t i = 0; i < HEIR_COUNT; i++) {
    itls_authority_release(it->heirs[i]);
  }
  itls_keyring_release(it->keyring);
}

static const keyring_entry *entry_of(const fixture *it, const itls_authority *authority) {
  const keyring_entry *entry = keyring_find(it->keyring, itls_authority_hash(authority));
  CHECK(entry != NULL && entry == keyring_find(it->keyring, authority_id(authority)));
  return entry;
}

TEST(two_authorities_with_one_id_are_refused) {
  fixture it = set_up();
  // Finding a real one would take 2^64 hashes.
  itls_authority *twin = new_authority("twin.example");
  span_copy(twin->hash.data, authority_id(it.plant));
  CHECK_FAULT(itls_keyring_trust(it.keyring, twin, NULL), AUTHORITY_ID_CLASH);
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.heirs[0], twin), AUTHORITY_ID_CLASH);
  CHECK_FAULT(hold(it.keyring, twin, "sensor"), AUTHORITY_ID_CLASH);
  CHECK(keyring_find(it.keyring, itls_authority_hash(twin)) == NULL);
  itls_authority_release(twin);
  tear_down(&it);
}

TEST(one_authority_loaded_twice_is_no_clash) {
  fixture it = set_up();
  span params = itls_authority_params(it.plant);
  itls_authority *again = NULL;
  CHECK_OK(itls_authority_load(&again, library, params.data, params.size));
  CHECK_OK(itls_keyring_trust(it.keyring, again, NULL));
  CHECK_OK(itls_keyring_seal(it.keyring));
  itls_authority_release(again);
  tear_down(&it);
}

TEST(authorities_of_one_domain_must_form_one_line) {
  fixture it = set_up();
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[0], NULL));
  CHECK_FAULT(itls_keyring_seal(it.keyring), DOMAIN_CLASH);
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[1], it.heirs[0]));
  CHECK_FAULT(itls_keyring_seal(it.keyring), DOMAIN_CLASH);
  setup given = setup_for(ITLS_ROLE_SERVER);
  given.config.keyring = it.keyring;
  side unsealed;
  side_start(&unsealed, &given);
  CHECK_FAULT(unsealed.fault, MISUSE);

  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[0], it.plant));
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[0], it.plant));
  CHECK_OK(itls_keyring_seal(it.keyring));
  CHECK(entry_follows(entry_of(&it, it.heirs[1]), entry_of(&it, it.plant)));
  CHECK(!entry_follows(entry_of(&it, it.plant), entry_of(&it, it.heirs[1])));
  tear_down(&it);
}

TEST(a_line_neither_forks_nor_merges) {
  fixture it = set_up();
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[0], it.plant));
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.heirs[1], it.plant), BAD_SUCCESSION);
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.heirs[0], it.heirs[1]), BAD_SUCCESSION);
  tear_down(&it);
}

TEST(a_line_has_no_loop) {
  fixture it = set_up();
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.plant, it.plant), BAD_SUCCESSION);
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[0], it.plant));
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.plant, it.heirs[0]), BAD_SUCCESSION);
  CHECK_OK(itls_keyring_trust(it.keyring, it.heirs[1], it.heirs[0]));
  CHECK_FAULT(itls_keyring_trust(it.keyring, it.plant, it.heirs[1]), BAD_SUCCESSION);
  tear_down(&it);
}

TEST(a_successor_keeps_the_domain) {
  fixture it = set_up();
  CHECK_FAULT(itls_keyring_trust(it.keyring, cast_authority(VENDOR), it.plant), BAD_SUCCESSION);
  tear_down(&it);
}

TEST(a_predecessor_is_known_but_not_trusted) {
  fixture it = set_up();
  CHECK_OK(itls_keyring_trust(it.keyring, it.plant, it.heirs[0]));
  CHECK(entry_of(&it, it.plant)->trusted && !entry_of(&it, it.heirs[0])->trusted);
  CHECK(keyring_find(it.keyring, authority_id(it.heirs[1])) == NULL);
  CHECK(keyring_find(it.keyring, (span){it.plant->hash.data, AUTHORITY_ID_SIZE - 1}) == NULL);
  tear_down(&it);
}

TEST(credentials_share_a_name_and_domain_but_not_an_authority) {
  fixture it = set_up();
  CHECK_FAULT(hold(it.keyring, it.plant, "sensor"), MIXED_CREDENTIALS);
  CHECK_FAULT(hold(it.keyring, it.heirs[0], "other"), MIXED_CREDENTIALS);
  CHECK_FAULT(hold(it.keyring, cast_authority(VENDOR), "sensor"), MIXED_CREDENTIALS);
  CHECK_OK(hold(it.keyring, it.heirs[0], "sensor"));
  tear_down(&it);
}

TEST(sealing_needs_a_credential_and_ends_all_change) {
  itls_keyring *keyring = new_keyring();
  CHECK_FAULT(itls_keyring_seal(keyring), MISUSE);
  CHECK_OK(hold(keyring, cast_authority(PLANT), "sensor"));
  CHECK_OK(itls_keyring_seal(keyring));
  CHECK_FAULT(itls_keyring_trust(keyring, cast_authority(VENDOR), NULL), MISUSE);
  CHECK_FAULT(hold(keyring, cast_authority(VENDOR), "sensor"), MISUSE);
  CHECK(keyring_find(keyring, authority_id(cast_authority(VENDOR))) == NULL);
  itls_keyring_release(keyring);
}
