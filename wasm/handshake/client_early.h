// A client's 0-RTT (protocol section 5): keeping tickets, and making the early key from one or from the
// names.
#ifndef ITLS_HANDSHAKE_CLIENT_EARLY_H
#define ITLS_HANDSHAKE_CLIENT_EARLY_H

#include "handshake/handshake.h"

// If `size` bytes can go early, starts the key schedule and fills in the hello's early extensions. Otherwise
// the session says why not.
itls_fault client_offer_early_data(handshake *hs, uint32_t size, extensions *ext);
// Checks a NewSessionTicket and hands it to the host to keep.
itls_fault client_keep_ticket(const context *ctx, const session *settled, span message);

#endif
