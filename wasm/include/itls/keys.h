// Authorities, credentials and keyrings (docs/protocol.md, section 2). The contract is in itls/itls.h.
#ifndef ITLS_KEYS_H
#define ITLS_KEYS_H

#include "itls/context.h"

// An authority's public parameters.
typedef struct itls_authority itls_authority;
// An authority's master secret, from which it issues keys.
typedef struct itls_master itls_master;
// One name's private keys under one authority, by role and epoch.
typedef struct itls_credential itls_credential;
// The credentials that one side holds, and the authorities that it trusts.
typedef struct itls_keyring itls_keyring;

enum {
  ITLS_SECRET_SIZE = 32,
  ITLS_AUTHORITY_HASH_SIZE = 32,
  ITLS_CLIENT_KEY_SIZE = 144,
  ITLS_SERVER_KEY_SIZE = 96,
};

// `params` is an AuthorityParams, which is checked with a pairing.
ITLS_API itls_fault itls_authority_load(itls_authority **out, itls_context *context, const uint8_t *params,
                                        size_t size);
ITLS_API itls_bytes itls_authority_params(const itls_authority *authority);
ITLS_API itls_bytes itls_authority_domain(const itls_authority *authority);
ITLS_API itls_bytes itls_authority_hash(const itls_authority *authority);
// 0 if its keys never expire.
ITLS_API uint32_t itls_authority_epoch_seconds(const itls_authority *authority);
ITLS_API void itls_authority_release(itls_authority *authority);

// The paper's Setup.
ITLS_API itls_fault itls_master_create(itls_master **out, itls_context *context, const uint8_t *domain,
                                       size_t size, uint32_t epoch_seconds);
ITLS_API itls_fault itls_master_load(itls_master **out, itls_authority *authority, const uint8_t *secret,
                                     size_t size);
// Returns a new reference, which the caller releases.
ITLS_API itls_authority *itls_master_authority(const itls_master *master);
ITLS_API void itls_master_export(const itls_master *master, uint8_t out[ITLS_SECRET_SIZE]);
// The paper's KeyExtract. `out` takes ITLS_CLIENT_KEY_SIZE or ITLS_SERVER_KEY_SIZE bytes.
ITLS_API itls_fault itls_master_extract(const itls_master *master, itls_role role, uint32_t epoch,
                                        const uint8_t *name, size_t size, uint8_t *out);
ITLS_API void itls_master_free(itls_master *master);

ITLS_API itls_fault itls_credential_new(itls_credential **out, itls_authority *authority, const uint8_t *name,
                                        size_t size);
ITLS_API itls_fault itls_credential_add(itls_credential *credential, itls_role role, uint32_t epoch,
                                        const uint8_t *key, size_t size);
// Checks a key with a pairing now, instead of before its first use.
ITLS_API itls_fault itls_credential_check(itls_credential *credential, itls_role role, uint32_t epoch);
// Gives the epoch of this time, for a one-pass message. If its key is not held, the fault says why.
ITLS_API itls_fault itls_credential_epoch(const itls_credential *credential, itls_role role,
                                          uint32_t unix_seconds, uint32_t *epoch);
// Returns the key as it was added, or no bytes.
ITLS_API itls_bytes itls_credential_key(const itls_credential *credential, itls_role role, uint32_t epoch);
// Wipes the keys at once, whoever else holds the credential.
ITLS_API void itls_credential_erase(itls_credential *credential);
ITLS_API void itls_credential_release(itls_credential *credential);

// A keyring is filled and then sealed. Only a sealed one can be used.
ITLS_API itls_fault itls_keyring_new(itls_keyring **out, itls_context *context);
// Takes one credential for each authority, all for one name and domain. Its authority becomes trusted.
ITLS_API itls_fault itls_keyring_hold(itls_keyring *keyring, itls_credential *credential);
// `predecessor` is the authority that this one replaced, or NULL. After a rotation only the newest authority
// is trusted. An older one stays trusted while its credential is held, or if it is listed by itself.
ITLS_API itls_fault itls_keyring_trust(itls_keyring *keyring, itls_authority *authority,
                                       itls_authority *predecessor);
ITLS_API itls_fault itls_keyring_seal(itls_keyring *keyring);
ITLS_API void itls_keyring_release(itls_keyring *keyring);

#endif
