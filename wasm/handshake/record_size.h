// Smaller records, for a side that cannot hold 16 kB: record_size_limit (RFC 8449), and the older
// max_fragment_length (RFC 6066, section 4), which a server honours and a client never offers.
#ifndef ITLS_HANDSHAKE_RECORD_SIZE_H
#define ITLS_HANDSHAKE_RECORD_SIZE_H

#include "handshake/handshake.h"

void client_offer_record_size(const handshake *hs, extensions *hello);
itls_fault client_settle_record_size(const handshake *hs, const extensions *encrypted);

itls_fault server_settle_record_size(const handshake *hs);
void server_answer_record_size(const handshake *hs, extensions *encrypted);

#endif
