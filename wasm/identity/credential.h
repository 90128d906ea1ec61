// One name's private keys under one authority, by role and epoch.
#ifndef ITLS_IDENTITY_CREDENTIAL_H
#define ITLS_IDENTITY_CREDENTIAL_H

#include "identity/authority.h"
#include "identity/key_table.h"

typedef struct {
  g1 in_g1;          // c1; a server has none
  g2 in_g2;          // c2 or sk
  lines_lease lease; // for in_g2
  uint8_t encoded[ITLS_CLIENT_KEY_SIZE];
  uint64_t encoded_size; // of one width everywhere, since a key is part of an agreement job
} private_key;

static inline span private_key_bytes(const private_key *key) {
  return (span){key->encoded, (size_t)key->encoded_size};
}

// e(point, c2) or e(point, sk).
static inline pairing_factor with_private_key(const g1 *point, const private_key *key) {
  return (pairing_factor){point, &key->in_g2, key->lease};
}

typedef struct key_slot key_slot;

struct itls_credential {
  size_t references;
  itls_authority *authority;
  short_bytes name;
  key_slot *slots;
  span tables[2]; // by role: keys that stay in the program's memory, and get a slot when they are used
  bool erased;
};

static inline itls_context *credential_context(const itls_credential *credential) {
  return credential->authority->context;
}

bool credential_holds(const itls_credential *credential, itls_role role, uint32_t epoch);
// Copies a key out, having checked it with a pairing if this is its first use.
itls_fault credential_use(itls_credential *credential, itls_role role, uint32_t epoch, private_key *out);
// The current epoch if its key is held, else the lowest one in the range whose key is. The fault says why
// there is none.
itls_fault credential_pick_epoch(const itls_credential *credential, itls_role role, epoch_range allowed,
                                 uint32_t *epoch);

#endif
