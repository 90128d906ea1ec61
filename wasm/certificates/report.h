// The outcome of verifying a chain, and its encoding for the host.
#ifndef ITLS_CERTIFICATES_REPORT_H
#define ITLS_CERTIFICATES_REPORT_H

#include <openssl/x509.h>

#include "certificates/certificates.h"

typedef struct {
  itls_cert_result result;
  const char *reason;
  // The leaf if the result is OK. Otherwise the one to blame, or NULL.
  const X509 *certificate;
} verdict;

// Writes the fields that itls_cert_verify_chain describes.
bool report_write(verdict outcome, itls_cert_bytes *out);

#endif
