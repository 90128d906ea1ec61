// A client's resumption state: making it, keeping or offloading it, and turning it back into a PSK.
#ifndef ITLS_HANDSHAKE_CLIENT_RESUMPTION_H
#define ITLS_HANDSHAKE_CLIENT_RESUMPTION_H

#include "handshake/handshake.h"

// Once the client's authority and epoch are chosen, and again if they change.
void client_prepare_resumption(handshake *hs);
// Each sets the handshake's PSK, if the state is good for this client, server and time.
itls_fault client_resume_kept(handshake *hs);
itls_fault client_resume_offloaded(handshake *hs, span state);
bool client_may_offload(const session *settled);

// Hands the state for this NewSessionTicket to the program. If it is to be offloaded, `offload` gets the
// message that does so.
itls_fault client_keep_state(const connection_context *ctx, session *settled, const new_session_ticket *fresh,
                             buffer *offload);

#endif
