// A server's opening of a hidden name (protocol section 15). It comes after admission, since it takes a
// pairing.
#ifndef ITLS_HANDSHAKE_SERVER_HIDDEN_H
#define ITLS_HANDSHAKE_SERVER_HIDDEN_H

#include "handshake/handshake.h"

// May pause. Names the client in the session, or sets the refusal that the reply is to tell.
itls_fault server_open_hello(handshake *hs);

#endif
