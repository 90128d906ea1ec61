// A server's 0-RTT (protocol section 5): issuing tickets, and judging early data. Declining is no error.
#ifndef ITLS_HANDSHAKE_SERVER_EARLY_H
#define ITLS_HANDSHAKE_SERVER_EARLY_H

#include "handshake/handshake.h"

// Declines what the hello and the clock alone rule out.
void server_screen_early_data(handshake *hs);
// The same, for what a hidden hello shows only once it is open.
void server_screen_opened(handshake *hs);
// May pause. Declines unless the presented ticket is unused, and good for this session now.
itls_fault server_take_ticket(handshake *hs);
// The continuation of every pause that asks whether a first flight is new.
itls_fault server_decline_if_seen(handshake *hs, const itls_answer *answer);

itls_fault server_issue_ticket(handshake *hs);

// Shared with resumption. Sealing needs both a rotating key and sk, and frees `state`.
itls_fault server_seal(const handshake *hs, buffer *out, span aad, buffer *state);
// Empty if it does not open.
span server_unseal(const handshake *hs, uint8_t out[MAX_SEALED_SIZE], span aad, span sealed);
// Seals, and hands the result to the program to keep under `id`.
itls_fault server_store(const handshake *hs, span id, span aad, buffer *state, uint32_t lifetime);
bool early_data_is_timely(const handshake *hs, uint32_t issued, int64_t claimed_age);

#endif
