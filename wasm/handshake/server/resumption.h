// A server's resumption state: issuing it, and finding it again for a hello that claims to have some.
#ifndef ITLS_HANDSHAKE_SERVER_RESUMPTION_H
#define ITLS_HANDSHAKE_SERVER_RESUMPTION_H

#include "handshake/handshake.h"

// May pause. Sets the handshake's PSK if the state is good, and with it the client's name. For a hello that
// fetches offloaded state, it also sets that.
itls_fault server_find_state(handshake *hs);
// Whether both sides allow some kind, which the session then names.
bool server_choose_resumption(handshake *hs);
itls_fault server_issue_state(handshake *hs);
itls_fault server_keep_offloaded(const connection_context *ctx, session *settled,
                                 const new_session_ticket *offload);

#endif
