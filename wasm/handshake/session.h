// What a handshake settles, and all of it that outlives the handshake.
#ifndef ITLS_HANDSHAKE_SESSION_H
#define ITLS_HANDSHAKE_SESSION_H

#include "crypto/aead.h"
#include "handshake/key_schedule.h"
#include "handshake/messages.h"
#include "identity/agreement.h"

typedef struct {
  itls_authority *authority; // counted
  uint32_t epoch;
  short_bytes name;
} party;

typedef struct {
  const cipher_suite *suite;
  const key_scheme *scheme;
  itls_mode mode;
  itls_early_data early_data;
  itls_early_reason early_reason;
  party client;
  party server;
  short_bytes alpn;
  secret exporter;
} session;

void party_set(party *out, itls_authority *authority, uint32_t epoch, span name);
identity party_identity(const party *who);
identity_share party_share(const party *who, const key_scheme *scheme, span key_exchange);

// A hash of all that a ticket is good for: both identities and epochs, the scheme, the suite and the ALPN.
digest session_binding(const session *settled);
void session_decline_early_data(session *settled, itls_early_reason why);
void session_release(session *settled);

#endif
