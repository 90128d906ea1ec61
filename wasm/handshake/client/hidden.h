// A client that hides its name (protocol section 15): sealing it, and hearing a refusal.
#ifndef ITLS_HANDSHAKE_CLIENT_HIDDEN_H
#define ITLS_HANDSHAKE_CLIENT_HIDDEN_H

#include "handshake/handshake.h"
#include "handshake/hidden.h"

// Fills in the hello's hidden_share, with the name not yet sealed, and masks its early_key.
itls_fault client_offer_hidden(handshake *hs, span client_share, extensions *ext, hiding_keys *out);
// Puts the sealed name into the encoded hello, before any binder is computed.
itls_fault client_seal_hello(handshake *hs, const hiding_keys *keys, buffer *message);

// The two messages that follow a ServerHello which refuses. The Finished has been verified.
itls_fault client_read_refusal(handshake *hs, const extensions *ext);
itls_fault client_end_refusal(handshake *hs);
// Moves to the key that the refusal of the last connection asked for, if there was one.
itls_fault client_follow_redial(handshake *hs);

#endif
