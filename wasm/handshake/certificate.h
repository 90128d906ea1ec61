// The optional steps of plain TLS 1.3 (RFC 8446, section 4.4), alike in both roles. The program judges chains
// and makes and checks signatures.
#ifndef ITLS_HANDSHAKE_CERTIFICATE_H
#define ITLS_HANDSHAKE_CERTIFICATE_H

#include "handshake/handshake.h"

// For a transition that no handshake reaches in a build without certificates.
#define IF_CERTIFICATES(handle) (ITLS_WITH_CERTIFICATES ? (handle) : NULL)

// For signature_algorithms.
span accepted_signature_schemes(void);
// Sets the handshake's scheme to the first of this side's that the peer accepts. False if there is none.
bool choose_signature_scheme(handshake *hs, span accepted);

// Certificate and CertificateVerify, or an empty Certificate if no scheme was chosen.
itls_fault send_certificate(handshake *hs);
itls_fault on_certificate(handshake *hs, span message);
itls_fault on_certificate_verify(handshake *hs, span message);

#endif
