// The identity mode's part of the client machine: which key to use, which servers to believe, and the secrets
// that follow (protocol sections 3, 4 and 6).
#ifndef ITLS_HANDSHAKE_CLIENT_IDENTITY_H
#define ITLS_HANDSHAKE_CLIENT_IDENTITY_H

#include "handshake/handshake.h"

// Picks the first hello's authority and epoch. No curve is touched.
itls_fault client_choose_identity(handshake *hs);
// Moves to the authority and epoch of a retry.
itls_fault client_follow_retry(handshake *hs, const identity_share *asked);
// Names the server that a hidden name is sealed to: at first, and after a retry, which names the server's own
// authority and epoch. The client's key follows where it can.
itls_fault client_choose_server(handshake *hs);
itls_fault client_turn_to(handshake *hs, span authority_id_or_hash, uint32_t epoch);
// Takes out the private key, and draws a new x.
itls_fault client_share_identity(handshake *hs);
// Names the server in the session, if it is one that this client may talk to.
itls_fault client_expect_server(handshake *hs, span authority_id_or_hash, uint32_t epoch);
// Whether the server is expected under the client's own authority.
bool client_shares_authority(const handshake *hs);
// Runs a job with the server that the session names, and keeps the part that a later one can use.
itls_fault client_run_agreement(handshake *hs, agreement_task task, span server_share, agreement_result *out);
// Whether some of the agreement needs no answer and is still to do, and the doing of it.
bool client_can_work_ahead(handshake *hs);
itls_fault client_work_ahead(handshake *hs);
// Checks the ServerHello's share, agrees on the secret and erases x.
itls_fault client_agree_with(handshake *hs, const identity_share *share, agreement_result *out);
// Once the server is authenticated.
itls_fault client_report_watermark(const handshake *hs);

#endif
