// Which keys and hashes are good enough. AWS-LC's verifier has no such policy.
#ifndef ITLS_CERTIFICATES_STRENGTH_H
#define ITLS_CERTIFICATES_STRENGTH_H

#include "certificates/report.h"

// `path` runs from the leaf to the root, as the verifier built it.
verdict check_strength(const STACK_OF(X509) * path);

#endif
