// The server's one HelloRetryRequest, and the hello that must follow it (protocol section 6).
#ifndef ITLS_HANDSHAKE_RETRY_H
#define ITLS_HANDSHAKE_RETRY_H

#include "handshake/handshake.h"

// Asks for the authority and epoch under which the session names the client.
itls_fault server_send_retry(handshake *hs);
itls_fault server_check_second_hello(const handshake *hs);

#endif
