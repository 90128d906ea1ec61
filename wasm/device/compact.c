#include "device/compact.h"

#include "common/fault.h"
#include "common/reader.h"

enum { COMPACT_VERSION = 1 };

itls_fault compact_decode(compact_credential *out, span bytes) {
  parse state = {0};
  reader in = reader_start(&state, bytes);
  REQUIRE(span_equal(read_bytes(&in, 4, NULL), itls_text("iTLC")), BAD_CREDENTIAL);
  uint32_t version = read_uint(&in, 1, NULL);
  REQUIRE(version <= COMPACT_VERSION, LATER_VERSION);
  out->name = read_vector(&in, 1, 1, NULL);
  out->count = read_uint(&in, 1, NULL);
  REQUIRE(version == COMPACT_VERSION && out->count >= 1 && out->count <= MAX_AUTHORITIES, BAD_CREDENTIAL);
  for (size_t i = 0; i < out->count; i++) {
    out->line[i].params = read_vector(&in, 2, 1, NULL);
    for (itls_role role = ITLS_ROLE_CLIENT; role <= ITLS_ROLE_SERVER; role++) {
      out->line[i].tables[role] = read_vector(&in, 3, 0, NULL);
      REQUIRE(key_table_is_valid(out->line[i].tables[role], role), BAD_CREDENTIAL);
    }
  }
  REQUIRE(!state.failed && has_keys(&out->line[0]), BAD_CREDENTIAL);
  return ITLS_OK;
}

static itls_fault load_keys(itls_credential **out, itls_authority *authority, span name,
                            const compact_keys *keys) {
  TRY(itls_credential_new(out, authority, name.data, name.size));
  memcpy((*out)->tables, keys->tables, sizeof keys->tables);
  return ITLS_OK;
}

static itls_fault enter(itls_keyring *keyring, itls_authority *authority, itls_authority *predecessor,
                        span name, const compact_keys *keys) {
  TRY(predecessor == NULL ? ITLS_OK : itls_keyring_trust(keyring, authority, predecessor));
  if (!has_keys(keys)) {
    return ITLS_OK;
  }
  itls_credential *credential = NULL;
  TRY(load_keys(&credential, authority, name, keys));
  itls_fault fault = itls_keyring_hold(keyring, credential);
  itls_credential_release(credential);
  return fault;
}

static itls_fault fill(itls_keyring *keyring, itls_context *context, const compact_credential *from) {
  itls_authority *predecessor = NULL;
  itls_fault fault = ITLS_OK;
  for (size_t i = from->count; i > 0 && fault == ITLS_OK; i--) {
    const compact_keys *keys = &from->line[i - 1];
    itls_authority *authority = NULL;
    fault = itls_authority_load(&authority, context, keys->params.data, keys->params.size);
    if (fault == ITLS_OK) {
      fault = enter(keyring, authority, predecessor, from->name, keys);
    }
    itls_authority_release(predecessor);
    predecessor = authority;
  }
  itls_authority_release(predecessor);
  return fault == ITLS_OK ? itls_keyring_seal(keyring) : fault;
}

itls_fault compact_keyring(itls_keyring **out, itls_context *context, const compact_credential *from) {
  itls_keyring *keyring = NULL;
  TRY(itls_keyring_new(&keyring, context));
  itls_fault fault = fill(keyring, context, from);
  if (fault == ITLS_OK) {
    *out = keyring;
  } else {
    itls_keyring_release(keyring);
  }
  return fault;
}

itls_fault itls_keyring_load(itls_keyring **out, itls_context *context, itls_bytes compact) {
  compact_credential decoded;
  TRY(compact_decode(&decoded, compact));
  return compact_keyring(out, context, &decoded);
}

itls_fault itls_credential_load(itls_credential **out, itls_context *context, itls_bytes compact) {
  compact_credential decoded;
  TRY(compact_decode(&decoded, compact));
  const compact_keys *newest = &decoded.line[0];
  itls_authority *authority = NULL;
  TRY(itls_authority_load(&authority, context, newest->params.data, newest->params.size));
  itls_fault fault = load_keys(out, authority, decoded.name, newest);
  itls_authority_release(authority);
  return fault;
}
