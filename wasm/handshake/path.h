// The handshake's part in a path of datagrams: connection IDs (RFC 9146) and the amplification limit. On a
// stream none of it does anything.
#ifndef ITLS_HANDSHAKE_PATH_H
#define ITLS_HANDSHAKE_PATH_H

#include "handshake/handshake.h"

static inline bool path_is_proved(const handshake *hs) {
  return !uses_datagrams(hs->ctx) || hs->records->path->is_proved;
}

// DTLS echoes none (RFC 9147, section 5).
static inline span server_session_id(const handshake *hs) {
  return uses_datagrams(hs->ctx) ? NO_BYTES : hs->server.hello.session_id;
}

void offer_connection_id(const handshake *hs, extensions *ext);
// Puts this side's into the ServerHello's extensions, if both sides want them.
void server_settle_ids(const handshake *hs, extensions *ext);
itls_fault client_settle_ids(const handshake *hs, const extensions *ext);
// Judged before the work, from an estimate. The record layer holds to the limit whatever this says.
bool server_reply_passes_limit(const handshake *hs);

#endif
