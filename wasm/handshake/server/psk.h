// A server's side of pre_shared_key, for external PSKs and resumption alike. Each step may pause.
#ifndef ITLS_HANDSHAKE_SERVER_PSK_H
#define ITLS_HANDSHAKE_SERVER_PSK_H

#include "handshake/handshake.h"

// Asks the program for each identity offered, until it has a key that fits the hello.
itls_fault server_find_external_psk(handshake *hs);
// Keeps the handshake's PSK if it fits and its binder is right, and judges its early data.
itls_fault server_verify_psk(handshake *hs);

#endif
