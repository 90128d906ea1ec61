// The identity mode's part of the server machine: whom to believe, in which epoch, and with which key
// (protocol sections 4 and 6).
#ifndef ITLS_HANDSHAKE_SERVER_IDENTITY_H
#define ITLS_HANDSHAKE_SERVER_IDENTITY_H

#include "handshake/handshake.h"

// Names both parties in the session, without decoding a point. If the client is named under another authority
// or epoch than it sent, a retry is needed to ask for those. The name is empty in a claim to resume.
itls_fault server_choose_identities(handshake *hs, const identity_share *share);
// For a hidden name, these two do the same. The first names the server, from the hello's clear bytes alone,
// and a retry may be needed. The second judges what was sealed. If it leaves `needs_retry` set beside its
// fault, the session names a client that would do.
itls_fault server_choose_own_key(handshake *hs, const identity_share *share);
itls_fault server_judge_client(handshake *hs, const identity_share *named);
// Names the client of a ticket or state from a hidden handshake, unless its key is no longer accepted.
bool server_recall_client(handshake *hs, const identity_share *holder);
// Draws y, and completes the handshake's job for this hello and its early data.
itls_fault server_describe_agreement(handshake *hs);

#endif
