// The authorities of the vectors and the parties under them. Each is made at its first use and belongs to the
// cast, so a test that counts blocks asks for its parties first.
#ifndef ITLS_TEST_CAST_H
#define ITLS_TEST_CAST_H

#include "host.h"

enum { EPOCH_SECONDS = 2592000, PRESENT_EPOCH = 693, STALE_EPOCH = 690 };

// In the vectors' order. The vendor's keys never expire.
typedef enum { PLANT, VENDOR, REALM_COUNT } realm;

typedef enum {
  SENSOR,        // "sensor-17" of the plant
  STALE_SENSOR,  // the same, also holding the stale epoch's key
  VENDOR_SENSOR, // "größe-7" of the vendor, trusting the plant
  GATEWAY,       // "gateway" of the plant, trusting the vendor
  MEMBER_COUNT,
} member;

itls_master *cast_master(realm which);
itls_authority *cast_authority(realm which);
itls_keyring *cast_keyring(member who);
void cast_release(void);

itls_keyring *new_keyring(void);
span extract_key(const itls_master *master, itls_role role, uint32_t epoch, const char *name);
// Without keys. The caller releases it.
itls_credential *new_credential(itls_authority *authority, const char *name);

#endif
