// What a server picks from a hello's lists.
#ifndef ITLS_HANDSHAKE_SERVER_CHOICES_H
#define ITLS_HANDSHAKE_SERVER_CHOICES_H

#include "handshake/handshake.h"

// With `of_psk`, that suite or else one of its hash.
itls_fault server_choose_suite(handshake *hs, const cipher_suite *of_psk);
itls_fault server_choose_protocol(handshake *hs);
// Sets the handshake's group if the hello has a share for it, and else the group that a retry must ask for.
itls_fault server_choose_group(handshake *hs);
// X25519MLKEM768 or none, and never with a retry.
itls_fault server_choose_group_beside_names(handshake *hs);

#endif
