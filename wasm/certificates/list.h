#ifndef ITLS_CERTIFICATES_LIST_H
#define ITLS_CERTIFICATES_LIST_H

#include <openssl/x509.h>

#include "certificates/certificates.h"

struct itls_cert_list {
  STACK_OF(X509) * certificates;
};

// NULL unless the bytes are exactly one certificate, in DER.
X509 *certificate_parse(const uint8_t *der, size_t size);

#endif
