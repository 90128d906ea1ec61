// The identity mode's part of the server machine: whom to believe, in which epoch, and with which key
// (protocol sections 4 and 6).
#ifndef ITLS_HANDSHAKE_SERVER_IDENTITY_H
#define ITLS_HANDSHAKE_SERVER_IDENTITY_H

#include "handshake/handshake.h"

// Names both parties in the session, without decoding a point. If the client is named under another authority
// or epoch than it sent, a retry is needed to ask for those. The name is empty in a claim to resume.
itls_fault server_choose_identities(handshake *hs, const identity_share *share);
// Draws y, and completes the handshake's job for this hello and its early data.
itls_fault server_describe_agreement(handshake *hs);

#endif
