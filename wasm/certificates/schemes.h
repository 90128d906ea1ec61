// The signature schemes of TLS 1.3 that the module has, and which keys they fit.
#ifndef ITLS_CERTIFICATES_SCHEMES_H
#define ITLS_CERTIFICATES_SCHEMES_H

#include <openssl/evp.h>

#include "certificates/certificates.h"

// The schemes that fit the key, best first; 0 after the last. The key may be NULL, which none fits.
uint32_t scheme_of_key(const EVP_PKEY *key, size_t index);

typedef enum { TO_SIGN, TO_VERIFY } scheme_use;

// Readies the context for EVP_DigestSign or EVP_DigestVerify. False if the scheme does not fit the key.
bool scheme_start(EVP_MD_CTX *context, uint32_t id, EVP_PKEY *key, scheme_use use);

#endif
