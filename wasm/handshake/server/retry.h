// The server's one HelloRetryRequest, and the hello that must follow it. It may ask for an authority and
// epoch, a group and a puzzle's solution, and may bring a client's offloaded state.
#ifndef ITLS_HANDSHAKE_SERVER_RETRY_H
#define ITLS_HANDSHAKE_SERVER_RETRY_H

#include "handshake/handshake.h"

enum { COOKIE_LIFETIME = 60 }; // seconds

// With a puzzle, the first hello is forgotten: its cookie brings back all that is needed.
itls_fault server_send_retry(handshake *hs);
// Before the hello joins the transcript. Does nothing for a first hello.
itls_fault server_check_second_hello(handshake *hs);

#endif
