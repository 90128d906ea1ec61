// What every entry point shares: AWS-LC's allocator, and the end of a call.
#ifndef ITLS_CERTIFICATES_LIBRARY_H
#define ITLS_CERTIFICATES_LIBRARY_H

#include "certificates/certificates.h"
#include "common/memory.h"

// Ends a call: empties AWS-LC's error queue, and overrules `result` if an allocation failed. AWS-LC often
// reports that as a bad input, and sometimes as an absent extension, which would skip a check.
itls_cert_result settle(itls_cert_result result);

// False when there is no memory.
bool bytes_allocate(itls_cert_bytes *out, size_t size);

// As wipe_stack, but as deep as RSA goes.
void wipe_deep_stack(void);

#ifdef ITLS_TEST_SEAM
// Defined by the tests: whether to pretend that memory has run out.
bool seam_allocation_fails(void);
#endif

#endif
