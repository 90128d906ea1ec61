#include "certificates/report.h"

#include <openssl/bio.h>
#include <openssl/bytestring.h>
#include <openssl/digest.h>
#include <string.h>

static bool add_field(CBB *out, const void *bytes, size_t size) {
  return CBB_add_u32(out, (uint32_t)size) && CBB_add_bytes(out, bytes, size);
}

static bool add_name(CBB *out, const X509_NAME *name) {
  BIO *text = BIO_new(BIO_s_mem());
  const uint8_t *bytes = NULL;
  size_t size = 0;
  bool done = text != NULL && X509_NAME_print_ex(text, name, 0, XN_FLAG_RFC2253) >= 0 &&
              BIO_mem_contents(text, &bytes, &size) && add_field(out, bytes, size);
  BIO_free(text);
  return done;
}

static bool add_fingerprint(CBB *out, const X509 *leaf) {
  uint8_t hash[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  return X509_digest(leaf, EVP_sha256(), hash, &size) && add_field(out, hash, size);
}

static bool add_expiry(CBB *out, const X509 *leaf) {
  int64_t seconds = 0;
  return ASN1_TIME_to_posix(X509_get0_notAfter(leaf), &seconds) && CBB_add_u32(out, sizeof seconds) &&
         CBB_add_u64(out, (uint64_t)seconds);
}

static bool is_printable(const uint8_t *name, size_t size) {
  for (size_t i = 0; i < size; i++) {
    if (name[i] <= ' ' || name[i] > '~') {
      return false;
    }
  }
  return size > 0;
}

// A name with a NUL or a line break is no host's, and could pass for another in a log. It is left out.
static bool add_dns_names(CBB *out, const X509 *leaf) {
  GENERAL_NAMES *names = X509_get_ext_d2i(leaf, NID_subject_alt_name, NULL, NULL);
  bool done = true;
  for (size_t i = 0; done && i < sk_GENERAL_NAME_num(names); i++) {
    const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
    if (name->type == GEN_DNS) {
      const uint8_t *bytes = ASN1_STRING_get0_data(name->d.dNSName);
      size_t size = (size_t)ASN1_STRING_length(name->d.dNSName);
      done = !is_printable(bytes, size) || add_field(out, bytes, size);
    }
  }
  GENERAL_NAMES_free(names);
  return done;
}

static bool add_leaf(CBB *out, const X509 *leaf) {
  return add_name(out, X509_get_subject_name(leaf)) && add_name(out, X509_get_issuer_name(leaf)) &&
         add_fingerprint(out, leaf) && add_expiry(out, leaf) && add_dns_names(out, leaf);
}

static bool add_fault(CBB *out, verdict fault) {
  return add_field(out, fault.reason, strlen(fault.reason)) &&
         (fault.certificate == NULL || add_name(out, X509_get_subject_name(fault.certificate)));
}

bool report_write(verdict outcome, itls_cert_bytes *out) {
  CBB fields;
  bool done = CBB_init(&fields, 256) &&
              (outcome.result == ITLS_CERT_OK ? add_leaf(&fields, outcome.certificate)
                                              : add_fault(&fields, outcome)) &&
              CBB_finish(&fields, &out->data, &out->size);
  if (!done) {
    CBB_cleanup(&fields);
  }
  return done;
}
