// What a client offers, in its first hello and after a retry.
#ifndef ITLS_HANDSHAKE_CLIENT_HELLO_H
#define ITLS_HANDSHAKE_CLIENT_HELLO_H

#include "handshake/handshake.h"

span client_session_id(const handshake *hs);
itls_fault client_appease_middleboxes(handshake *hs);
// Sends the second hello, or pauses to solve its puzzle. What a retry shares with a ServerHello is checked.
itls_fault client_on_retry(handshake *hs, const server_hello *retry, span message);

#endif
