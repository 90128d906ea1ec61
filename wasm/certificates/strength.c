#include "certificates/strength.h"

#include <openssl/digest.h>
#include <openssl/obj.h>
#include <openssl/sha.h>

#include "certificates/schemes.h"

enum { MIN_CURVE_BITS = 256 };

static verdict check_key(const X509 *certificate, bool is_leaf) {
  const EVP_PKEY *key = X509_get0_pubkey(certificate);
  int type = key == NULL ? EVP_PKEY_NONE : EVP_PKEY_id(key);
  bool is_rsa = type == EVP_PKEY_RSA || type == EVP_PKEY_RSA_PSS;
  if (is_rsa && EVP_PKEY_bits(key) < ITLS_CERT_MIN_RSA_BITS) {
    return (verdict){ITLS_CERT_CERTIFICATE_WEAK, "RSA key has fewer than 2048 bits", certificate};
  }
  if (is_rsa && EVP_PKEY_bits(key) > ITLS_CERT_MAX_RSA_BITS) {
    return (verdict){ITLS_CERT_CERTIFICATE_INVALID, "RSA key has more than 8192 bits", certificate};
  }
  if (type == EVP_PKEY_EC && EVP_PKEY_bits(key) < MIN_CURVE_BITS) {
    return (verdict){ITLS_CERT_CERTIFICATE_WEAK, "elliptic curve has fewer than 256 bits", certificate};
  }
  // An issuer signs no handshake, so its key may be one that is only for PSS.
  if (scheme_of_key(key, 0) == 0 && (is_leaf || !is_rsa)) {
    return (verdict){ITLS_CERT_CERTIFICATE_INVALID, "key is of an unsupported type", certificate};
  }
  return (verdict){.result = ITLS_CERT_OK};
}

// PSS names its hash in its parameters, where none means SHA-1 (RFC 4055, section 3.1).
static int pss_hash(const X509 *certificate) {
  const X509_ALGOR *algorithm = NULL;
  X509_get0_signature(NULL, &algorithm, certificate);
  if (algorithm->parameter == NULL || algorithm->parameter->type != V_ASN1_SEQUENCE) {
    return NID_sha1;
  }
  const ASN1_STRING *encoded = algorithm->parameter->value.sequence;
  const uint8_t *cursor = ASN1_STRING_get0_data(encoded);
  RSA_PSS_PARAMS *parameters = d2i_RSA_PSS_PARAMS(NULL, &cursor, ASN1_STRING_length(encoded));
  bool is_named = parameters != NULL && parameters->hashAlgorithm != NULL;
  int hash = is_named ? OBJ_obj2nid(parameters->hashAlgorithm->algorithm) : NID_sha1;
  RSA_PSS_PARAMS_free(parameters);
  return hash;
}

static bool has_weak_hash(const X509 *certificate) {
  int algorithm = X509_get_signature_nid(certificate);
  int hash = NID_undef;
  if (algorithm == NID_rsassaPss) {
    hash = pss_hash(certificate);
  } else {
    OBJ_find_sigid_algs(algorithm, &hash, NULL);
  }
  // Ed25519 names no hash, and the verifier refuses any hash that AWS-LC does not know.
  const EVP_MD *method = EVP_get_digestbynid(hash);
  return method != NULL && (EVP_MD_size(method) <= SHA_DIGEST_LENGTH || hash == NID_md5_sha1);
}

verdict check_strength(const STACK_OF(X509) * path) {
  size_t count = sk_X509_num(path);
  for (size_t i = 0; i < count; i++) {
    const X509 *certificate = sk_X509_value(path, i);
    verdict key = check_key(certificate, i == 0);
    if (key.result != ITLS_CERT_OK) {
      return key;
    }
    // Nothing rests on the root's own signature.
    if (i + 1 < count && has_weak_hash(certificate)) {
      return (verdict){ITLS_CERT_CERTIFICATE_WEAK, "signed with SHA-1 or MD5", certificate};
    }
  }
  return (verdict){.result = ITLS_CERT_OK};
}
