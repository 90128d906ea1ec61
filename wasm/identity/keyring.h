// The authorities one side knows, how they succeed each other, and its credential under each.
#ifndef ITLS_IDENTITY_KEYRING_H
#define ITLS_IDENTITY_KEYRING_H

#include "identity/credential.h"

typedef struct keyring_entry keyring_entry;

// The entries of one domain form a single line of succession.
struct keyring_entry {
  keyring_entry *next;
  itls_authority *authority;
  itls_credential *credential; // or NULL
  keyring_entry *predecessor;
  keyring_entry *successor;
  bool trusted; // even though it has a successor: it is held, or listed by itself
};

struct itls_keyring {
  itls_context *context;
  size_t references;
  keyring_entry *entries;
  keyring_entry *home; // of the first credential
  bool sealed;
};

// By authority_id or by the whole hash. NULL if unknown.
const keyring_entry *keyring_find(const itls_keyring *keyring, span id_or_hash);
// Whether `entry` is `start` or comes after it in its line.
bool entry_follows(const keyring_entry *entry, const keyring_entry *start);

#endif
