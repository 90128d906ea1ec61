#include <limits.h>
#include <openssl/bytestring.h>
#include <openssl/ec_key.h>
#include <openssl/err.h>
#include <openssl/mem.h>
#include <openssl/rsa.h>

#include "certificates/library.h"
#include "certificates/list.h"
#include "certificates/random.h"
#include "certificates/schemes.h"

struct itls_cert_key {
  EVP_PKEY *key;
};

static EVP_PKEY *parse_sec1(CBS *in) {
  EC_KEY *inner = EC_KEY_parse_private_key(in, NULL);
  EVP_PKEY *key = inner == NULL ? NULL : EVP_PKEY_new();
  if (key != NULL) {
    EVP_PKEY_set1_EC_KEY(key, inner);
  }
  EC_KEY_free(inner);
  return key;
}

static EVP_PKEY *parse_pkcs1(CBS *in) {
  RSA *inner = RSA_parse_private_key(in);
  EVP_PKEY *key = inner == NULL ? NULL : EVP_PKEY_new();
  if (key != NULL) {
    EVP_PKEY_set1_RSA(key, inner);
  }
  RSA_free(inner);
  return key;
}

static EVP_PKEY *parse_key(const uint8_t *der, size_t size) {
  static EVP_PKEY *(*const PARSERS[])(CBS *) = {EVP_parse_private_key, parse_sec1, parse_pkcs1};
  for (size_t i = 0; i < sizeof PARSERS / sizeof PARSERS[0]; i++) {
    CBS in;
    CBS_init(&in, der, size);
    EVP_PKEY *key = PARSERS[i](&in);
    if (key != NULL && CBS_len(&in) == 0) {
      return key;
    }
    EVP_PKEY_free(key);
  }
  return NULL;
}

static itls_cert_result why_unparsed(const uint8_t *der, size_t size) {
  for (uint32_t error = ERR_get_error(); error != 0; error = ERR_get_error()) {
    if ((ERR_GET_LIB(error) == ERR_LIB_EVP && ERR_GET_REASON(error) == EVP_R_UNSUPPORTED_ALGORITHM) ||
        (ERR_GET_LIB(error) == ERR_LIB_EC && ERR_GET_REASON(error) == EC_R_UNKNOWN_GROUP)) {
      return ITLS_CERT_KEY_UNSUPPORTED;
    }
  }
  // X509_SIG is AWS-LC's name for an EncryptedPrivateKeyInfo.
  X509_SIG *encrypted = size <= INT_MAX ? d2i_X509_SIG(NULL, &der, (long)size) : NULL;
  itls_cert_result result = encrypted == NULL ? ITLS_CERT_KEY_MALFORMED : ITLS_CERT_KEY_ENCRYPTED;
  X509_SIG_free(encrypted);
  return result;
}

// Each parser has checked that the public half is the private half's, so comparing the former is enough.
static NOINLINE itls_cert_result load_key(itls_cert_key *out, const X509 *leaf, const uint8_t *der,
                                          size_t size) {
  out->key = parse_key(der, size);
  if (out->key == NULL) {
    return why_unparsed(der, size);
  }
  if (scheme_of_key(out->key, 0) == 0) {
    return ITLS_CERT_KEY_UNSUPPORTED;
  }
  return leaf != NULL && X509_check_private_key(leaf, out->key) ? ITLS_CERT_OK : ITLS_CERT_KEY_MISMATCH;
}

itls_cert_result itls_cert_key_load(itls_cert_key **out, const itls_cert_list *chain, const uint8_t *der,
                                    size_t size) {
  itls_cert_key *key = OPENSSL_zalloc(sizeof *key);
  const X509 *leaf = sk_X509_value(chain->certificates, 0);
  itls_cert_result result = settle(key == NULL ? ITLS_CERT_OUT_OF_MEMORY : load_key(key, leaf, der, size));
  if (result != ITLS_CERT_OK) {
    itls_cert_key_free(key);
    key = NULL;
  }
  *out = key;
  wipe_deep_stack();
  return result;
}

uint32_t itls_cert_key_scheme(const itls_cert_key *key, size_t index) {
  return scheme_of_key(key->key, index);
}

void itls_cert_key_free(itls_cert_key *key) {
  if (key != NULL) {
    EVP_PKEY_free(key->key);
    OPENSSL_free(key);
  }
}

static NOINLINE bool sign(EVP_PKEY *key, uint32_t scheme, const uint8_t *content, size_t size,
                          itls_cert_bytes *signature) {
  EVP_MD_CTX context;
  EVP_MD_CTX_init(&context);
  bool done = scheme_start(&context, scheme, key, TO_SIGN) &&
              bytes_allocate(signature, (size_t)EVP_PKEY_size(key)) &&
              EVP_DigestSign(&context, signature->data, &signature->size, content, size);
  EVP_MD_CTX_cleanup(&context);
  return done;
}

itls_cert_result itls_cert_sign(const itls_cert_key *key, uint32_t scheme, const uint8_t *content,
                                size_t size, const uint8_t seed[ITLS_CERT_SEED_SIZE],
                                itls_cert_bytes *signature) {
  random_seed(seed);
  bool done = sign(key->key, scheme, content, size, signature);
  wipe_deep_stack();
  return settle(done ? ITLS_CERT_OK : ITLS_CERT_REFUSED);
}

itls_cert_result itls_cert_verify_signature(const uint8_t *leaf, size_t leaf_size, uint32_t scheme,
                                            const uint8_t *content, size_t size, const uint8_t *signature,
                                            size_t signature_size) {
  EVP_MD_CTX context;
  EVP_MD_CTX_init(&context);
  X509 *certificate = certificate_parse(leaf, leaf_size);
  bool valid = certificate != NULL &&
               scheme_start(&context, scheme, X509_get0_pubkey(certificate), TO_VERIFY) &&
               EVP_DigestVerify(&context, signature, signature_size, content, size) == 1;
  EVP_MD_CTX_cleanup(&context);
  X509_free(certificate);
  return settle(valid ? ITLS_CERT_OK : ITLS_CERT_REFUSED);
}
