// One role's keys as a compact credential holds them: each after its uint32 epoch, by rising epoch.
#ifndef ITLS_IDENTITY_KEY_TABLE_H
#define ITLS_IDENTITY_KEY_TABLE_H

#include "common/bytes.h"

typedef struct {
  uint32_t epoch;
  span key;
} table_entry;

static inline size_t key_size_for(itls_role role) {
  return role == ITLS_ROLE_CLIENT ? ITLS_CLIENT_KEY_SIZE : ITLS_SERVER_KEY_SIZE;
}

static inline size_t table_entry_size(itls_role role) { return 4 + key_size_for(role); }

static inline size_t key_table_length(span table, itls_role role) {
  return table.size / table_entry_size(role);
}

bool key_table_is_valid(span table, itls_role role);
table_entry key_table_entry(span table, itls_role role, size_t index);
// Returns no bytes if there is no key of that epoch.
span key_table_find(span table, itls_role role, uint32_t epoch);

#endif
