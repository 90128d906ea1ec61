// A server's 0-RTT (protocol section 5): issuing tickets, and judging early data. Declining is no error.
#ifndef ITLS_HANDSHAKE_SERVER_EARLY_H
#define ITLS_HANDSHAKE_SERVER_EARLY_H

#include "handshake/handshake.h"

// Declines what the hello and the clock alone rule out.
void server_screen_early_data(handshake *hs);
// Declines unless `sealed` is the state of the presented ticket, and that is good for this session now.
void server_redeem_ticket(handshake *hs, span sealed);
// Accepts early data that is still on offer, and starts the key schedule either way.
itls_fault server_settle_early_key(handshake *hs, const server_side *side);
itls_fault server_issue_ticket(handshake *hs);

#endif
