// The compact credential (docs/formats.md).
#ifndef ITLS_DEVICE_COMPACT_H
#define ITLS_DEVICE_COMPACT_H

#include "identity/credential.h"
#include "itls/device.h"

enum { MAX_AUTHORITIES = 9 };

typedef struct {
  span params;
  span tables[2]; // by role
} compact_keys;

// Every span lies within the bytes that were decoded.
typedef struct {
  span name;
  size_t count;
  compact_keys line[MAX_AUTHORITIES]; // newest first
} compact_credential;

itls_fault compact_decode(compact_credential *out, span bytes);
itls_fault compact_keyring(itls_keyring **out, itls_context *context, const compact_credential *from);

static inline bool has_keys(const compact_keys *keys) {
  return keys->tables[ITLS_ROLE_CLIENT].size + keys->tables[ITLS_ROLE_SERVER].size > 0;
}

#endif
