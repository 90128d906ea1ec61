#include "certificates/schemes.h"

#include <openssl/ec_key.h>
#include <openssl/nid.h>
#include <openssl/rsa.h>

typedef struct {
  uint16_t id;
  int key_type;
  int curve;
  const EVP_MD *(*hash)(void);
} scheme;

// RFC 8446, section 4.2.3. There is no rsa_pkcs1, which may not sign a handshake, and no rsa_pss_pss.
static const scheme SCHEMES[] = {
    {0x0403, EVP_PKEY_EC, NID_X9_62_prime256v1, EVP_sha256}, {0x0503, EVP_PKEY_EC, NID_secp384r1, EVP_sha384},
    {0x0603, EVP_PKEY_EC, NID_secp521r1, EVP_sha512},        {0x0807, EVP_PKEY_ED25519, NID_undef, NULL},
    {0x0804, EVP_PKEY_RSA, NID_undef, EVP_sha256},           {0x0805, EVP_PKEY_RSA, NID_undef, EVP_sha384},
    {0x0806, EVP_PKEY_RSA, NID_undef, EVP_sha512},
};

enum { SCHEME_COUNT = sizeof SCHEMES / sizeof SCHEMES[0] };

static bool fits(const scheme *candidate, const EVP_PKEY *key) {
  if (key == NULL || EVP_PKEY_id(key) != candidate->key_type) {
    return false;
  }
  switch (candidate->key_type) {
  case EVP_PKEY_EC:
    return EC_GROUP_get_curve_name(EC_KEY_get0_group(EVP_PKEY_get0_EC_KEY(key))) == candidate->curve;
  case EVP_PKEY_RSA:
    // PSS needs room for the hash, a salt as long, and two more bytes (RFC 8017, section 9.1.1).
    return EVP_PKEY_bits(key) <= ITLS_CERT_MAX_RSA_BITS &&
           (size_t)(EVP_PKEY_bits(key) + 6) / 8 >= 2 * EVP_MD_size(candidate->hash()) + 2;
  default:
    return true;
  }
}

uint32_t scheme_of_key(const EVP_PKEY *key, size_t index) {
  for (size_t i = 0; i < SCHEME_COUNT; i++) {
    if (fits(&SCHEMES[i], key) && index-- == 0) {
      return SCHEMES[i].id;
    }
  }
  return 0;
}

static const scheme *find(uint32_t id) {
  for (size_t i = 0; i < SCHEME_COUNT; i++) {
    if (SCHEMES[i].id == id) {
      return &SCHEMES[i];
    }
  }
  return NULL;
}

bool scheme_start(EVP_MD_CTX *context, uint32_t id, EVP_PKEY *key, scheme_use use) {
  const scheme *chosen = find(id);
  if (chosen == NULL || !fits(chosen, key)) {
    return false;
  }
  const EVP_MD *hash = chosen->hash == NULL ? NULL : chosen->hash();
  EVP_PKEY_CTX *options = NULL;
  if (!(use == TO_SIGN ? EVP_DigestSignInit : EVP_DigestVerifyInit)(context, &options, hash, NULL, key)) {
    return false;
  }
  return chosen->key_type != EVP_PKEY_RSA ||
         (EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) &&
          EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST));
}
