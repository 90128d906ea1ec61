#include "certificates/list.h"

#include <limits.h>
#include <openssl/mem.h>
#include <string.h>

#include "certificates/library.h"

// AWS-LC's parser ignores trailing bytes and takes some BER around the signed part. Either would let anybody
// give one certificate many encodings.
static bool encodes_as(X509 *certificate, const uint8_t *der, size_t size) {
  uint8_t *again = NULL;
  int again_size = i2d_X509(certificate, &again);
  bool same = again_size > 0 && (size_t)again_size == size && memcmp(again, der, size) == 0;
  OPENSSL_free(again);
  return same;
}

X509 *certificate_parse(const uint8_t *der, size_t size) {
  const uint8_t *cursor = der;
  X509 *certificate = size <= INT_MAX ? d2i_X509(NULL, &cursor, (long)size) : NULL;
  if (certificate == NULL || !encodes_as(certificate, der, size)) {
    X509_free(certificate);
    return NULL;
  }
  // AWS-LC decodes these at their first use and keeps the outcome. Running out of memory then would spoil a
  // root for good.
  X509_get_extension_flags(certificate);
  X509_get0_pubkey(certificate);
  return certificate;
}

itls_cert_list *itls_cert_list_new(void) {
  itls_cert_list *list = OPENSSL_zalloc(sizeof *list);
  if (list != NULL) {
    list->certificates = sk_X509_new_null();
  }
  if (settle(ITLS_CERT_OK) != ITLS_CERT_OK) {
    itls_cert_list_free(list);
    return NULL;
  }
  return list;
}

itls_cert_result itls_cert_list_add(itls_cert_list *list, const uint8_t *der, size_t size) {
  X509 *certificate = certificate_parse(der, size);
  itls_cert_result result = settle(certificate == NULL ? ITLS_CERT_CERTIFICATE_INVALID : ITLS_CERT_OK);
  if (result == ITLS_CERT_OK && sk_X509_push(list->certificates, certificate) == 0) {
    result = settle(ITLS_CERT_OUT_OF_MEMORY);
  }
  if (result != ITLS_CERT_OK) {
    X509_free(certificate);
  }
  return result;
}

void itls_cert_list_free(itls_cert_list *list) {
  if (list != NULL) {
    sk_X509_pop_free(list->certificates, X509_free);
    OPENSSL_free(list);
  }
}
