#include "cast.h"

#include "check.h"
#include "scratch.h"
#include "vectors.h"

static const struct {
  const char *name;
  realm home;
  itls_role role;
  uint32_t epoch;
  bool trusts_the_other;
} MEMBERS[MEMBER_COUNT] = {
    [SENSOR] = {"sensor-17", PLANT, ITLS_ROLE_CLIENT, PRESENT_EPOCH, false},
    [STALE_SENSOR] = {"sensor-17", PLANT, ITLS_ROLE_CLIENT, PRESENT_EPOCH, false},
    [VENDOR_SENSOR] = {"größe-7", VENDOR, ITLS_ROLE_CLIENT, 0, true},
    [GATEWAY] = {"gateway", PLANT, ITLS_ROLE_SERVER, PRESENT_EPOCH, true},
};

static itls_authority *authorities[REALM_COUNT];
static itls_master *masters[REALM_COUNT];
static itls_keyring *keyrings[MEMBER_COUNT];

itls_keyring *new_keyring(void) {
  itls_keyring *keyring = NULL;
  CHECK_OK(itls_keyring_new(&keyring, library));
  return keyring;
}

span extract_key(const itls_master *master, itls_role role, uint32_t epoch, const char *name) {
  size_t size = role == ITLS_ROLE_CLIENT ? ITLS_CLIENT_KEY_SIZE : ITLS_SERVER_KEY_SIZE;
  uint8_t *key = scratch(size);
  span text = itls_text(name);
  CHECK_OK(itls_master_extract(master, role, epoch, text.data, text.size, key));
  return (span){key, size};
}

itls_credential *new_credential(itls_authority *authority, const char *name) {
  itls_credential *credential = NULL;
  span text = itls_text(name);
  CHECK_OK(itls_credential_new(&credential, authority, text.data, text.size));
  return credential;
}

itls_authority *cast_authority(realm which) {
  if (authorities[which] == NULL) {
    vector known = vector_item(ITLS_VECTORS, "authorities", which);
    span params = vector_bytes(&known, "params");
    CHECK_OK(itls_authority_load(&authorities[which], library, params.data, params.size));
  }
  return authorities[which];
}

itls_master *cast_master(realm which) {
  if (masters[which] == NULL) {
    vector known = vector_item(ITLS_VECTORS, "authorities", which);
    span s = vector_bytes(&known, "s");
    CHECK_OK(itls_master_load(&masters[which], cast_authority(which), s.data, s.size));
  }
  return masters[which];
}

static void add_key(itls_credential *credential, member who, uint32_t epoch) {
  span key = extract_key(cast_master(MEMBERS[who].home), MEMBERS[who].role, epoch, MEMBERS[who].name);
  CHECK_OK(itls_credential_add(credential, MEMBERS[who].role, epoch, key.data, key.size));
}

static itls_keyring *make_keyring(member who) {
  realm home = MEMBERS[who].home;
  itls_credential *credential = new_credential(cast_authority(home), MEMBERS[who].name);
  add_key(credential, who, MEMBERS[who].epoch);
  if (who == STALE_SENSOR) {
    add_key(credential, who, STALE_EPOCH);
  }
  itls_keyring *keyring = new_keyring();
  CHECK_OK(itls_keyring_hold(keyring, credential));
  itls_credential_release(credential);
  if (MEMBERS[who].trusts_the_other) {
    CHECK_OK(itls_keyring_trust(keyring, cast_authority(home == PLANT ? VENDOR : PLANT), NULL));
  }
  CHECK_OK(itls_keyring_seal(keyring));
  return keyring;
}

itls_keyring *cast_keyring(member who) {
  if (keyrings[who] == NULL) {
    keyrings[who] = make_keyring(who);
  }
  return keyrings[who];
}

void cast_release(void) {
  for (size_t i = 0; i < MEMBER_COUNT; i++) {
    itls_keyring_release(keyrings[i]);
  }
  for (size_t i = 0; i < REALM_COUNT; i++) {
    itls_master_free(masters[i]);
    itls_authority_release(authorities[i]);
  }
}
