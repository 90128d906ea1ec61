// What a handshake settles, and all of it that outlives the handshake.
#ifndef ITLS_HANDSHAKE_SESSION_H
#define ITLS_HANDSHAKE_SESSION_H

#include "crypto/aead.h"
#include "handshake/key_schedule.h"
#include "handshake/messages/messages.h"
#include "handshake/sealing.h"
#include "identity/scheme.h"

enum { MAX_TEXT_SIZE = 255, SESSION_TEXTS_SIZE = 3 * MAX_TEXT_SIZE };

// A name or the ALPN protocol, in its session's `texts`. It may be set only during the handshake.
typedef struct {
  uint8_t *data;
  uint8_t size;
} session_text;

void text_set(session_text *out, span from);
static inline span text_span(const session_text *text) { return (span){text->data, text->size}; }

typedef struct {
  itls_authority *authority; // counted
  uint32_t epoch;
  session_text name;
} party;

// What is needed, after the handshake, to leave state for the next one.
typedef struct {
  itls_resumption from;
  itls_resumption next; // a server's choice
  uint8_t offered;      // a client's kinds, as bits
  uint32_t chain_end;
  secret master;
  uint8_t id[ITLS_TICKET_ID_SIZE]; // a server: of the compact state that it keeps
  sealing_key for_store;           // a client
  sealing_key for_offload;
} resumption_link;

typedef struct {
  const cipher_suite *suite;
  const key_scheme *scheme;
  bool is_datagram;
  bool hides_name;
  bool is_post_quantum;
  itls_mode mode;
  itls_early_data early_data;
  itls_early_reason early_reason;
  party client;
  party server;
  bool has_claim; // a server: a hello has named an authority, which may be unknown here
  uint8_t claimed_authority[AUTHORITY_ID_SIZE];
  uint8_t retry_after_seconds;      // a client
  uint8_t redial[ITLS_REDIAL_SIZE]; // a client: the authority id and the epoch that a refusal has asked for
  session_text alpn;
  buffer texts; // with room for the longest during the handshake, and afterwards with little to spare
  itls_delivery delivery;
  uint8_t hello_id[ITLS_HELLO_ID_SIZE];
  secret exporter;
  resumption_link resumption;
} session;

itls_fault session_start(session *settled, allocator *heap);
// For the end of the handshake. The spare room would be a third of an idle connection.
itls_fault session_shrink(session *settled);
void session_end(session *settled);

void party_set(party *out, itls_authority *authority, uint32_t epoch, span name);
void party_clear(party *who);
// Whether the share names its authority and epoch.
bool party_is_at(const party *who, const identity_share *share);
identity party_identity(const party *who);
identity_share party_share(const party *who, const key_scheme *scheme, span key_exchange);

// A hash of all that a ticket is good for: both identities and epochs, the scheme, the suite, the ALPN, TLS
// or DTLS, and whether the name is hidden.
digest session_binding(const session *settled);
// The same for resumption state, which holds the client's name, the suite and the ALPN itself.
digest session_context(const session *settled, const char *purpose, span extra);
// The suite as resumption state holds it. The top bit says that the chain began with a post-quantum
// handshake, and makes the state unknown to a version that would lose that mark.
enum { POST_QUANTUM_MARK = 0x8000 };
static inline uint16_t session_marked_suite(const session *settled) {
  return settled->suite->id | (settled->is_post_quantum ? POST_QUANTUM_MARK : 0);
}
// The party whose authority and epoch a ClientHello shows, and a retry names.
static inline const party *session_shown(const session *settled) {
  return settled->hides_name ? &settled->server : &settled->client;
}
// Whether both ends are known by name.
static inline bool session_has_names(const session *settled) {
  return settled->mode != ITLS_MODE_PSK && settled->mode != ITLS_MODE_CERTIFICATE;
}

void session_decline_early_data(session *settled, itls_early_reason why);
void resumption_wipe(resumption_link *link);
// For a copy, which shares `texts`.
void session_retain(session *settled);
void session_release(session *settled);

#endif
