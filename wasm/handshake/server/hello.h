// From a ClientHello to the decision: refuse, retry or reply.
#ifndef ITLS_HANDSHAKE_SERVER_HELLO_H
#define ITLS_HANDSHAKE_SERVER_HELLO_H

#include "handshake/handshake.h"

itls_fault server_on_client_hello(handshake *hs, span message);

// What server.c does for the steps here: the last of them, and what follows any answer to a hello.
itls_fault server_reply(handshake *hs);
void server_expect_early_data(handshake *hs);
itls_fault server_appease_middleboxes(handshake *hs);

#endif
