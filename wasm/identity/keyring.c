#include "identity/keyring.h"

#include "common/fault.h"
#include "common/memory.h"

itls_fault itls_keyring_new(itls_keyring **out, itls_context *context) {
  itls_keyring *keyring = itls_allocate(context, sizeof *keyring);
  REQUIRE(keyring != NULL, OUT_OF_MEMORY);
  keyring->context = context;
  keyring->references = 1;
  *out = keyring;
  return ITLS_OK;
}

static keyring_entry *find(const itls_keyring *keyring, span prefix) {
  if (prefix.size != AUTHORITY_ID_SIZE && prefix.size != ITLS_AUTHORITY_HASH_SIZE) {
    return NULL;
  }
  keyring_entry *entry = keyring->entries;
  while (entry != NULL && !span_equal((span){entry->authority->hash.data, prefix.size}, prefix)) {
    entry = entry->next;
  }
  return entry;
}

const keyring_entry *keyring_find(const itls_keyring *keyring, span id_or_hash) {
  return find(keyring, id_or_hash);
}

bool entry_follows(const keyring_entry *entry, const keyring_entry *start) {
  while (start != NULL && start != entry) {
    start = start->successor;
  }
  return start != NULL;
}

static itls_fault enter(itls_keyring *keyring, itls_authority *authority, keyring_entry **out) {
  REQUIRE(!keyring->sealed && authority->context == keyring->context, MISUSE);
  keyring_entry *entry = find(keyring, authority_id(authority));
  if (entry == NULL) {
    entry = itls_allocate(keyring->context, sizeof *entry);
    REQUIRE(entry != NULL, OUT_OF_MEMORY);
    entry->next = keyring->entries;
    entry->authority = authority_retain(authority);
    keyring->entries = entry;
  }
  REQUIRE(authority_equal(entry->authority, authority), AUTHORITY_ID_CLASH);
  *out = entry;
  return ITLS_OK;
}

static bool same_domain(const keyring_entry *a, const keyring_entry *b) {
  return span_equal(a->authority->domain, b->authority->domain);
}

itls_fault itls_keyring_hold(itls_keyring *keyring, itls_credential *credential) {
  keyring_entry *entry = NULL;
  TRY(enter(keyring, credential->authority, &entry));
  REQUIRE(entry->credential == NULL, MIXED_CREDENTIALS);
  if (keyring->home == NULL) {
    keyring->home = entry;
  } else {
    span name = short_bytes_span(&keyring->home->credential->name);
    REQUIRE(same_domain(entry, keyring->home) && span_equal(name, short_bytes_span(&credential->name)),
            MIXED_CREDENTIALS);
  }
  credential->references++;
  entry->credential = credential;
  entry->trusted = true;
  return ITLS_OK;
}

itls_fault itls_keyring_trust(itls_keyring *keyring, itls_authority *authority, itls_authority *predecessor) {
  keyring_entry *entry = NULL;
  TRY(enter(keyring, authority, &entry));
  if (predecessor == NULL) {
    entry->trusted = true;
    return ITLS_OK;
  }
  keyring_entry *before = NULL;
  TRY(enter(keyring, predecessor, &before));
  if (before->successor != entry) {
    bool forks = before->successor != NULL || entry->predecessor != NULL;
    REQUIRE(same_domain(entry, before) && !forks && !entry_follows(before, entry), BAD_SUCCESSION);
    before->successor = entry;
    entry->predecessor = before;
  }
  return ITLS_OK;
}

// Any authority can write any domain into its parameters, so only this check makes (domain, name) an
// identity.
itls_fault itls_keyring_seal(itls_keyring *keyring) {
  for (const keyring_entry *a = keyring->entries; a != NULL; a = a->next) {
    for (const keyring_entry *b = a->next; b != NULL; b = b->next) {
      REQUIRE(!same_domain(a, b) || entry_follows(a, b) || entry_follows(b, a), DOMAIN_CLASH);
    }
  }
  REQUIRE(keyring->home != NULL, MISUSE);
  keyring->sealed = true;
  return ITLS_OK;
}

void itls_keyring_release(itls_keyring *keyring) {
  if (keyring == NULL || --keyring->references > 0) {
    return;
  }
  while (keyring->entries != NULL) {
    keyring_entry *entry = keyring->entries;
    keyring->entries = entry->next;
    itls_credential_release(entry->credential);
    itls_authority_release(entry->authority);
    itls_release(keyring->context, entry, sizeof *entry);
  }
  itls_release(keyring->context, keyring, sizeof *keyring);
}
