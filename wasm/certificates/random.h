// The randomness that AWS-LC draws, expanded from the host's seeds.
#ifndef ITLS_CERTIFICATES_RANDOM_H
#define ITLS_CERTIFICATES_RANDOM_H

#include "certificates/certificates.h"

// Every later draw depends on this seed and on no earlier one.
void random_seed(const uint8_t seed[ITLS_CERT_SEED_SIZE]);

#endif
