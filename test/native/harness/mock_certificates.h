// A stand-in for the certificate module. A chain is any leaf followed by one fixed issuer, and a signature is
// a MAC under the leaf's own bytes. It has no P-256.
#ifndef ITLS_TEST_MOCK_CERTIFICATES_H
#define ITLS_TEST_MOCK_CERTIFICATES_H

#include "side.h"

// `leaf` is NULL for a side that only checks its peer's.
void use_mock_certificates(setup *given, const char *leaf);

#endif
