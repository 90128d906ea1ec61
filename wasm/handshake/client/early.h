// A client's 0-RTT (protocol section 5): keeping tickets, and making the early key from one or from the
// names.
#ifndef ITLS_HANDSHAKE_CLIENT_EARLY_H
#define ITLS_HANDSHAKE_CLIENT_EARLY_H

#include "handshake/handshake.h"

enum { MAX_TICKET_SIZE = 8192 }; // a larger one is dropped: the hello that carried it could be refused

// If `size` bytes can go early, starts the key schedule and fills in the hello's early extensions. Otherwise
// the session says why not.
itls_fault client_offer_early_data(handshake *hs, uint32_t size, extensions *ext);
// Whether the program has passed a ticket of this kind.
bool client_holds_ticket(const handshake *hs);
// Checks a NewSessionTicket that has an identity_share, and hands it to the program to keep.
itls_fault client_keep_ticket(const connection_context *ctx, const session *settled,
                              const new_session_ticket *fresh);

#endif
