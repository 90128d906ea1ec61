// The exports of itls/keys.h.
#include "ports/wasm/port.h"

EXPORT(itls_fault, authority_load, itls_authority **out, const uint8_t *params, size_t size) {
  return itls_authority_load(out, port_context, params, size);
}

EXPORT(const uint8_t *, authority_params, const itls_authority *authority, size_t *size) {
  return give_bytes(itls_authority_params(authority), size);
}

EXPORT(const uint8_t *, authority_domain, const itls_authority *authority, size_t *size) {
  return give_bytes(itls_authority_domain(authority), size);
}

EXPORT(const uint8_t *, authority_hash, const itls_authority *authority, size_t *size) {
  return give_bytes(itls_authority_hash(authority), size);
}

EXPORT(uint32_t, authority_epoch_seconds, const itls_authority *authority) {
  return itls_authority_epoch_seconds(authority);
}

EXPORT(void, authority_release, itls_authority *authority) { itls_authority_release(authority); }

EXPORT(itls_fault, master_create, itls_master **out, const uint8_t *domain, size_t size,
       uint32_t epoch_seconds) {
  return itls_master_create(out, port_context, domain, size, epoch_seconds);
}

EXPORT(itls_fault, master_load, itls_master **out, itls_authority *authority, const uint8_t *secret,
       size_t size) {
  return itls_master_load(out, authority, secret, size);
}

EXPORT(itls_authority *, master_authority, const itls_master *master) {
  return itls_master_authority(master);
}

EXPORT(void, master_export, const itls_master *master, uint8_t out[ITLS_SECRET_SIZE]) {
  itls_master_export(master, out);
}

EXPORT(itls_fault, master_extract, const itls_master *master, itls_role role, uint32_t epoch,
       const uint8_t *name, size_t size, uint8_t *out) {
  return itls_master_extract(master, role, epoch, name, size, out);
}

EXPORT(void, master_free, itls_master *master) { itls_master_free(master); }

EXPORT(itls_fault, credential_new, itls_credential **out, itls_authority *authority, const uint8_t *name,
       size_t size) {
  return itls_credential_new(out, authority, name, size);
}

EXPORT(itls_fault, credential_add, itls_credential *credential, itls_role role, uint32_t epoch,
       const uint8_t *key, size_t size) {
  return itls_credential_add(credential, role, epoch, key, size);
}

EXPORT(itls_fault, credential_check, itls_credential *credential, itls_role role, uint32_t epoch) {
  return itls_credential_check(credential, role, epoch);
}

EXPORT(const uint8_t *, credential_key, const itls_credential *credential, itls_role role, uint32_t epoch,
       size_t *size) {
  return give_bytes(itls_credential_key(credential, role, epoch), size);
}

EXPORT(void, credential_erase, itls_credential *credential) { itls_credential_erase(credential); }

EXPORT(void, credential_release, itls_credential *credential) { itls_credential_release(credential); }

EXPORT(itls_fault, keyring_new, itls_keyring **out) { return itls_keyring_new(out, port_context); }

EXPORT(itls_fault, keyring_hold, itls_keyring *keyring, itls_credential *credential) {
  return itls_keyring_hold(keyring, credential);
}

EXPORT(itls_fault, keyring_trust, itls_keyring *keyring, itls_authority *authority,
       itls_authority *predecessor) {
  return itls_keyring_trust(keyring, authority, predecessor);
}

EXPORT(itls_fault, keyring_seal, itls_keyring *keyring) { return itls_keyring_seal(keyring); }

EXPORT(void, keyring_release, itls_keyring *keyring) { itls_keyring_release(keyring); }
