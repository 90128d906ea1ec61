// The whole contract between the iTLS core and its host.
//
// The core has no sockets, timers or clock. Bytes and time go in through the functions below; bytes and
// news come out through itls_host_event, while the call that caused them is still running.
//
// Who owns which bytes:
// - Bytes passed in are the caller's. The core copies what it keeps, and never writes to them.
// - Bytes in an event are the core's, and valid only until itls_host_event returns.
// - Bytes from a getter are valid until the next call on that object.
// - Authorities, credentials and keyrings are counted: each may be released while others still use it.
//
// The host must not call the core from inside a host function. Nothing here is thread-safe.
// One-pass messages have a header of their own, itls/onepass.h.
#ifndef ITLS_H
#define ITLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "itls/faults.h"

#if defined(__wasm__) && !defined(ITLS_TEST_SEAM)
#define ITLS_API __attribute__((used, visibility("default")))
#define ITLS_HOST(name) __attribute__((import_module("itls"), import_name(#name)))
#else
#define ITLS_API
#define ITLS_HOST(name)
#endif

typedef struct itls_authority itls_authority;
typedef struct itls_master itls_master;
typedef struct itls_credential itls_credential;
typedef struct itls_keyring itls_keyring;
typedef struct itls_connection itls_connection;

typedef enum { ITLS_ROLE_CLIENT = 0, ITLS_ROLE_SERVER = 1 } itls_role;

// ---- The library ----

// Call once, before anything else.
ITLS_API itls_fault itls_init(void);
ITLS_API const char *itls_fault_name(itls_fault fault);
// Zeroed memory for passing arguments, never given back. NULL when there is none.
ITLS_API void *itls_reserve(size_t size);
// How many blocks the core holds now, for finding leaks.
ITLS_API size_t itls_live_blocks(void);
// How many BLS12-381 operations have been done, mod 2^32.
ITLS_API uint32_t itls_curve_operations(void);

// ---- Authorities and keys (protocol section 2) ----

enum {
  ITLS_SECRET_SIZE = 32,
  ITLS_AUTHORITY_HASH_SIZE = 32,
  ITLS_CLIENT_KEY_SIZE = 144,
  ITLS_SERVER_KEY_SIZE = 96,
};

typedef enum {
  ITLS_AUTHORITY_PARAMS = 0,
  ITLS_AUTHORITY_DOMAIN = 1,
  ITLS_AUTHORITY_HASH = 2,
} itls_authority_part;

ITLS_API itls_fault itls_authority_load(itls_authority **out, const uint8_t *params, size_t size);
ITLS_API const uint8_t *itls_authority_bytes(const itls_authority *authority, itls_authority_part part,
                                             size_t *size);
ITLS_API uint32_t itls_authority_epoch_seconds(const itls_authority *authority);
ITLS_API void itls_authority_release(itls_authority *authority);

// The paper's Setup. Draws the master secret from the host.
ITLS_API itls_fault itls_master_create(itls_master **out, const uint8_t *domain, size_t size,
                                       uint32_t epoch_seconds);
ITLS_API itls_fault itls_master_load(itls_master **out, itls_authority *authority, const uint8_t *secret,
                                     size_t size);
// A new reference, which the caller releases.
ITLS_API itls_authority *itls_master_authority(const itls_master *master);
ITLS_API void itls_master_export(const itls_master *master, uint8_t out[ITLS_SECRET_SIZE]);
// The paper's KeyExtract. `out` takes ITLS_CLIENT_KEY_SIZE or ITLS_SERVER_KEY_SIZE bytes.
ITLS_API itls_fault itls_master_extract(const itls_master *master, itls_role role, uint32_t epoch,
                                        const uint8_t *name, size_t size, uint8_t *out);
ITLS_API void itls_master_free(itls_master *master);

ITLS_API itls_fault itls_credential_new(itls_credential **out, itls_authority *authority, const uint8_t *name,
                                        size_t size);
ITLS_API itls_fault itls_credential_add(itls_credential *credential, itls_role role, uint32_t epoch,
                                        const uint8_t *key, size_t size);
// Checks a key with a pairing now, instead of before its first use.
ITLS_API itls_fault itls_credential_check(itls_credential *credential, itls_role role, uint32_t epoch);
// The key as it was added, or NULL.
ITLS_API const uint8_t *itls_credential_key(const itls_credential *credential, itls_role role, uint32_t epoch,
                                            size_t *size);
// Wipes the keys at once, whoever else holds the credential.
ITLS_API void itls_credential_erase(itls_credential *credential);
ITLS_API void itls_credential_release(itls_credential *credential);

// What one side holds and whom it believes. Fill it, then seal it; only a sealed keyring can be used.
ITLS_API itls_keyring *itls_keyring_new(void);
// One credential for each authority, all for one name and domain. Its authority becomes trusted.
ITLS_API itls_fault itls_keyring_hold(itls_keyring *keyring, itls_credential *credential);
// `predecessor` may be NULL. Of a line, only the last is trusted, and those held or listed without one.
ITLS_API itls_fault itls_keyring_trust(itls_keyring *keyring, itls_authority *authority,
                                       itls_authority *predecessor);
ITLS_API itls_fault itls_keyring_seal(itls_keyring *keyring);
ITLS_API void itls_keyring_release(itls_keyring *keyring);

// ---- Connections ----

enum {
  ITLS_TICKET_ID_SIZE = 16,
  ITLS_SEALING_KEY_SIZE = 36, // a 4-byte id, then 32 secret bytes
};

typedef enum {
  ITLS_NUMBER_SCHEME = 0,          // client
  ITLS_NUMBER_FIRST_CONTACT = 1,   // 1 turns it on
  ITLS_NUMBER_CLOCK_UNTRUSTED = 2, // client
  ITLS_NUMBER_CLOCK_TOLERANCE = 3, // seconds
  ITLS_NUMBER_TICKET_LIFETIME = 4, // server, seconds; 0: no tickets
  ITLS_NUMBER_TICKET_WINDOW = 5,   // server, seconds
  ITLS_NUMBER_CONTACT_WINDOW = 6,  // server, seconds
  ITLS_NUMBER_MAX_EARLY_DATA = 7,  // server: the limit written into tickets
  ITLS_NUMBER_MAX_MESSAGE = 8,
  ITLS_NUMBER_KEY_UPDATE_AFTER = 9, // records; can only lower the suite's own limit
  ITLS_NUMBER_HOST_AEAD_FROM = 10,  // AES-GCM records of this size go to the host; 0: none
  ITLS_NUMBER_KEY_LOG = 11,
  ITLS_NUMBER_TRACE = 12,
  ITLS_NUMBER_CERTIFICATES = 13,        // 1: the host's certificate functions work, and plain TLS is allowed
  ITLS_NUMBER_CLIENT_CERTIFICATE = 14,  // server: 1 asks for one, 2 requires one
  ITLS_NUMBER_FILL_KEY_SHARE = 15,      // client: saves a plain server's retry
  ITLS_NUMBER_MIDDLEBOX = 16,           // client: RFC 8446, appendix D.4
  ITLS_NUMBER_FIND_PSK = 17,            // server: 1 if the host has external PSKs
  ITLS_NUMBER_RESUMPTION_LIFETIME = 18, // seconds that a chain of resumptions may last
  ITLS_NUMBER_MAX_PUZZLE = 19,          // client: the most bits of work it accepts
  ITLS_NUMBER_STATELESS_TICKETS = 20,   // server: 1 makes the sealed state the ticket itself
  ITLS_NUMBER_GRACE = 21,               // server: seconds for which it accepts epochs that have ended
  ITLS_NUMBER_MTU = 22,                 // the largest datagram to send; 0: the carrier is a byte stream
  ITLS_NUMBER_RETRANSMISSION = 23,      // this and the rest are for datagrams
  ITLS_NUMBER_NETWORK_MS = 24,          // the longest round trip expected, until one is measured
  ITLS_NUMBER_COMPUTE_MS = 25,          // the longest computation expected of the peer
  ITLS_NUMBER_SLOW = 26,                // 1: acknowledge a hello before the costly work
  ITLS_NUMBER_CONNECTION_IDS = 27,      // 1: negotiate them
  ITLS_NUMBER_UNPROVED_PATH = 28,       // server: 1 if the client's address may be forged
  ITLS_NUMBER_DELIVERY = 29,            // an itls_delivery to offer; a server agrees unless this is NONE
  ITLS_NUMBER_LATEST_SERVED = 30,       // server: a unix time; epochs up to its own are accepted early
  ITLS_NUMBER_COUNT = 31,
} itls_number_option;

// Whether the hosts acknowledge each other's messages (protocol section 14). The core only negotiates it.
typedef enum {
  ITLS_DELIVERY_NONE = 0,
  ITLS_DELIVERY_ACKNOWLEDGED = 1,
  ITLS_DELIVERY_SESSION = 2, // and the client opens a session, which outlives the connection
} itls_delivery;

enum { ITLS_HELLO_ID_SIZE = 8 };

typedef enum {
  ITLS_BYTES_SUITES = 0,             // uint16 each, best first
  ITLS_BYTES_ALPN = 1,               // each name after its uint8 length
  ITLS_BYTES_PEER_NAME = 2,          // client
  ITLS_BYTES_PEER_AUTHORITY = 3,     // client: hash of an authority in the keyring; default its own
  ITLS_BYTES_TICKET = 4,             // client: from ITLS_EVENT_TICKET. An unusable one is ignored
  ITLS_BYTES_WATERMARK = 5,          // client: from ITLS_EVENT_WATERMARK; of several joined, the latest
  ITLS_BYTES_SEALING_KEYS = 6,       // the first seals and all open. Without any, no tickets or puzzles
  ITLS_BYTES_RESUMPTION = 7,         // itls_resumption values, a byte each; a server's order decides
  ITLS_BYTES_SERVER_NAME = 8,        // client: the host name for plain TLS
  ITLS_BYTES_CERTIFICATES = 9,       // this side's chain, leaf first, each after its uint24 length
  ITLS_BYTES_SIGNATURE_SCHEMES = 10, // uint16 each: those that its key can sign with
  ITLS_BYTES_PSK_IDENTITY = 11,      // client
  ITLS_BYTES_PSK = 12,               // client: an external PSK, as below
  ITLS_BYTES_CONNECTION_ID = 13,     // for the peer to put in its records; 20 bytes at most
  ITLS_BYTES_ADDRESS = 14,           // server: the client's, to which a cookie is bound
  ITLS_BYTES_COUNT = 15,
} itls_bytes_option;

typedef enum {
  ITLS_RETRANSMISSION_ADAPTIVE = 0,
  ITLS_RETRANSMISSION_AGGRESSIVE = 1,
  ITLS_RETRANSMISSION_DOUBLING = 2,
} itls_retransmission;

// An external PSK is: uint16 suite; uint8 modes, as these bits; uint32 max_early_data; opaque key<16..255>.
enum { ITLS_PSK_KE = 1, ITLS_PSK_DHE_KE = 2 };

// Who keeps what between two connections. The values are those on the wire.
typedef enum {
  ITLS_RESUMPTION_NONE = 0,
  ITLS_RESUMPTION_COMPACT = 1,
  ITLS_RESUMPTION_GATEWAY_OFFLOAD = 2,
  ITLS_RESUMPTION_CLIENT_OFFLOAD = 3,
} itls_resumption;

typedef enum {
  ITLS_FACT_MODE = 0,
  ITLS_FACT_EARLY_DATA = 1,
  ITLS_FACT_EARLY_REASON = 2,
  ITLS_FACT_SCHEME = 3,
  ITLS_FACT_SUITE = 4,
  ITLS_FACT_PEER_NAME = 5, // this and the next two are bytes
  ITLS_FACT_PEER_DOMAIN = 6,
  ITLS_FACT_ALPN = 7,
  ITLS_FACT_RESUMPTION = 8, // a number: the kind of state that was resumed from
  ITLS_FACT_PEER_EPOCH = 9,
  ITLS_FACT_OWN_EPOCH = 10,
  ITLS_FACT_PEER_AUTHORITY = 11, // this and the next are bytes: AuthorityParams
  ITLS_FACT_OWN_AUTHORITY = 12,
  ITLS_FACT_MESSAGE_LIMIT = 13,     // a number: the most that one datagram holds
  ITLS_FACT_DELIVERY = 14,          // a number: the itls_delivery that was agreed
  ITLS_FACT_HELLO_ID = 15,          // with delivery: the start of the ClientHello's random
  ITLS_FACT_CLAIMED_AUTHORITY = 16, // bytes, on a server: the authority id in the hello, known or not
} itls_fact;

typedef enum {
  ITLS_MODE_FULL = 0,
  ITLS_MODE_TICKET = 1,
  ITLS_MODE_FIRST_CONTACT = 2,
  ITLS_MODE_RESUMED = 3,
  ITLS_MODE_PSK = 4,
  ITLS_MODE_CERTIFICATE = 5,
} itls_mode;

// What a hello has done to deserve the work that it asks for.
typedef enum {
  ITLS_STANDING_UNPROVEN = 0,
  ITLS_STANDING_EARNED = 1, // a valid ticket, or a puzzle's solution
  ITLS_STANDING_CHEAP = 2,  // a valid binder, and no pairing or signature to come
} itls_standing;

typedef enum {
  ITLS_EARLY_NONE = 0,
  ITLS_EARLY_OFFERED = 1,
  ITLS_EARLY_ACCEPTED = 2,
  ITLS_EARLY_DECLINED = 3,
} itls_early_data;

// Why early data was not sent, or was declined.
typedef enum {
  ITLS_REASON_NONE = 0,
  ITLS_REASON_NO_TICKET = 1,
  ITLS_REASON_TOO_LARGE = 2,
  ITLS_REASON_PEER_DECLINED = 3,
  ITLS_REASON_RETRY = 4,
  ITLS_REASON_DISABLED = 5,
  ITLS_REASON_UNKNOWN_TICKET = 6,
  ITLS_REASON_MISMATCH = 7,
  ITLS_REASON_STALE = 8,
  ITLS_REASON_REPLAY = 9,
} itls_early_reason;

typedef enum {
  ITLS_LEVEL_PLAINTEXT = 0,
  ITLS_LEVEL_EARLY = 1,
  ITLS_LEVEL_HANDSHAKE = 2,
  ITLS_LEVEL_APPLICATION = 3,
} itls_level;

typedef enum { ITLS_KIND_BINARY = 0, ITLS_KIND_TEXT = 1, ITLS_KIND_CONTROL = 2 } itls_message_kind;

// Each event has two numbers, a and b, and some bytes.
typedef enum {
  // Bytes for the carrier, or one datagram. A datagram has a bit in a for each piece of a handshake that it
  // holds, and b is 1 if any has been sent before.
  ITLS_EVENT_OUTPUT = 0,
  // The handshake is settled and application data may be written. A client has authenticated the server.
  // A server has had the client authorized, on its Finished or on its first early record.
  ITLS_EVENT_OPEN = 1,
  // A client has heard that it was accepted. A server has verified the client's Finished.
  ITLS_EVENT_CONFIRMED = 2,
  ITLS_EVENT_MESSAGE = 3,     // a message of kind a and length b begins; DATA events bring its payload
  ITLS_EVENT_DATA = 4,        // authenticated bytes; a is 1 if they came as early data
  ITLS_EVENT_MESSAGE_END = 5, // a is 1 if the message came as early data
  ITLS_EVENT_PEER_CLOSED = 6, // close_notify
  ITLS_EVENT_PEER_ALERT = 7,  // alert a, authenticated if b is 1; the call then fails with PEER_ALERT
  ITLS_EVENT_ALERT_SENT = 8,  // alert a
  // Keep these bytes for a seconds. A client passes them to a later connection, once. On a server they are
  // the ticket's id and then its sealed state. Resumption state is kept in the same way, and with a = 0 a
  // client forgets what it has.
  ITLS_EVENT_TICKET = 9,
  ITLS_EVENT_WATERMARK = 10, // client: the newest authorities and epochs it has authenticated

  // Pauses, on a server and in this order. Nothing more is read until itls_answer is called.
  // The hello is parsed and no point is decoded; the facts are mere claims. If a is 1, answering with one
  // byte demands a puzzle of that many bits, unless the hello turns out to hold valid state. On an unproved
  // path, 0 bits demands a cookie.
  ITLS_EVENT_ADMIT = 11,
  ITLS_EVENT_TAKE_TICKET = 12,  // remove the ticket with this id; answer with its state, or with nothing
  ITLS_EVENT_CHECK_REPLAY = 13, // record these bytes, sent at unix time a (mod 2^32); refuse to decline
  ITLS_EVENT_WORK = 14,         // the costly work is next; a is an itls_standing, and b the bits solved
  ITLS_EVENT_AUTHORIZE = 15,    // the client has proved its identity and nothing has been delivered

  ITLS_EVENT_KEY_LOG = 16,       // one SSLKEYLOGFILE line
  ITLS_EVENT_TRACE_MESSAGE = 17, // a whole handshake message, sent if a is 1, at level b
  ITLS_EVENT_TRACE_FIELD = 18,   // the name of the last message's field at offset a, of size b
  ITLS_EVENT_TRACE_RECORD = 19,  // a is sent | level << 8 | content type << 16; b is the size on the wire

  // More pauses: two on a server, between ADMIT and WORK, and one on a client.
  ITLS_EVENT_FIND_PSK = 20, // answer with the external PSK of this identity, or with nothing
  ITLS_EVENT_SPEND = 21, // refuse unless a is above every a spent under these bytes; remember for b seconds
  ITLS_EVENT_SOLVE = 22, // a puzzle of a bits: each answer works on it for a few milliseconds

  ITLS_EVENT_PEER_CERTIFICATE = 23, // the next of the peer's chain, for itls_host_verify_chain

  // On datagrams. There a slow client also pauses at WORK, before it reads a ServerHello.
  ITLS_EVENT_AUTHENTIC = 24, // a record that is no replay; a is 1 if it has just come and is the newest yet
  ITLS_EVENT_DOUBT = 25,     // plaintext, which may be forged, would have ended the handshake with fault a
  ITLS_EVENT_TIMER = 26,     // call itls_advance in a ms, or with a = 0 never; b has the bits below
  ITLS_EVENT_ROUTE = 27,     // from itls_inspect_datagram; a is one of the routes below
} itls_event;

// ENDED: close_notify has been sent, and the peer's has come or is no longer waited for.
enum { ITLS_STATE_PATH_PROVED = 1, ITLS_STATE_SETTLED = 2, ITLS_STATE_ENDED = 4 };
// The bytes are a connection ID, or a ClientHello's random if this fragment has it.
enum { ITLS_ROUTE_ID = 0, ITLS_ROUTE_HELLO = 1 };

// NULL when out of memory. Without a keyring, only certificates and external PSKs can be used.
ITLS_API itls_connection *itls_new(itls_role role, itls_keyring *keyring);
// Safe in any state, a pause included.
ITLS_API void itls_free(itls_connection *connection);

// Options are set before itls_start. The time is set before every call that follows.
ITLS_API itls_fault itls_set_number(itls_connection *connection, itls_number_option option, uint32_t value);
ITLS_API itls_fault itls_set_bytes(itls_connection *connection, itls_bytes_option option,
                                   const uint8_t *bytes, size_t size);
ITLS_API void itls_set_time(itls_connection *connection, double unix_seconds);

ITLS_API uint32_t itls_number(const itls_connection *connection, itls_fact fact);
ITLS_API const uint8_t *itls_bytes(const itls_connection *connection, itls_fact fact, size_t *size);

// From here on, ITLS_FAULT_MISUSE means that nothing was done. Any other fault has ended the connection:
// its alert is sent, its secrets are wiped, and every later call returns the same fault.

// A client writes its hello. With `early` it tries to make room for one message of `early_size` bytes, and
// if ITLS_FACT_EARLY_DATA is then OFFERED, the host writes that message before anything else.
ITLS_API itls_fault itls_start(itls_connection *connection, bool early, uint32_t early_size);
// Optional, once a client's hello has left: does now what can be done before the answer comes.
ITLS_API itls_fault itls_work_ahead(itls_connection *connection);
// Takes all the bytes, or stops at a pause; the host offers the rest again after answering.
ITLS_API itls_fault itls_receive(itls_connection *connection, const uint8_t *bytes, size_t size,
                                 size_t *taken);
// Ends a pause. `refusal` is ITLS_OK to go on, or the fault to refuse with.
ITLS_API itls_fault itls_answer(itls_connection *connection, itls_fault refusal, const uint8_t *bytes,
                                size_t size);
// Announces a message, whose payload follows in one or more writes. Not for connections with ALPN.
ITLS_API itls_fault itls_begin_message(itls_connection *connection, itls_message_kind kind, uint32_t size);
ITLS_API itls_fault itls_write(itls_connection *connection, const uint8_t *bytes, size_t size);
ITLS_API itls_fault itls_update_keys(itls_connection *connection, bool ask_peer);
// RFC 8446, section 7.5.
ITLS_API itls_fault itls_export(itls_connection *connection, const uint8_t *label, size_t label_size,
                                const uint8_t *context_bytes, size_t context_size, uint8_t *out, size_t size);
// Sends close_notify. Reading goes on.
ITLS_API itls_fault itls_close(itls_connection *connection);
// Ends the connection with this fault's alert.
ITLS_API itls_fault itls_abort(itls_connection *connection, itls_fault fault);

// ---- Datagrams (RFC 9147) ----

// With ITLS_NUMBER_MTU, itls_receive takes one whole datagram, during a pause too, and each itls_write is one
// whole message. Call this after every other call, once any early data is written, and when the time of the
// last TIMER event has come. It sends what is due.
ITLS_API itls_fault itls_advance(itls_connection *connection, double steady_ms);
// For a server that follows its client: the datagrams that come next are from this address. If one of them is
// the newest yet, the host sends there from then on, and the core sends little until the client has answered.
// The connection ID needs 8 bytes or more. Its last ITLS_ID_CHALLENGE_SIZE change, so route by the others.
enum { ITLS_ID_CHALLENGE_SIZE = 4 };
ITLS_API itls_fault itls_set_source(itls_connection *connection, const uint8_t *address, size_t size);
// A control message to go with each close_notify, 2 bytes or more under ITLS_FACT_MESSAGE_LIMIT.
ITLS_API itls_fault itls_set_farewell(itls_connection *connection, const uint8_t *bytes, size_t size);
// For a host with many connections on one port: gives a ROUTE event, or fails if only the sender's address
// can tell where the datagram belongs.
ITLS_API itls_fault itls_inspect_datagram(const uint8_t *bytes, size_t size, size_t id_size);

// ---- What the host provides ----

// Fills `out` from a CSPRNG, or returns false.
ITLS_HOST(random) bool itls_host_random(uint8_t *out, size_t size);

ITLS_HOST(event)
void itls_host_event(const itls_connection *connection, itls_event event, uint32_t a, uint32_t b,
                     const uint8_t *bytes, size_t size);

// AES-GCM in place, with a 12-byte nonce and the 16-byte tag at data + size. False if opening fails.
ITLS_HOST(aes_gcm)
bool itls_host_aes_gcm(bool seal, const uint8_t *key, size_t key_size, const uint8_t *nonce,
                       const uint8_t *aad, size_t aad_size, uint8_t *data, size_t size);

// The rest is called only with ITLS_NUMBER_CERTIFICATES.

// Judges the chain that PEER_CERTIFICATE events have brought.
ITLS_HOST(verify_chain) itls_fault itls_host_verify_chain(void);

// With the key of that chain's leaf.
ITLS_HOST(verify_signature)
bool itls_host_verify_signature(uint32_t scheme, const uint8_t *content, size_t content_size,
                                const uint8_t *signature, size_t signature_size);

// Returns the signature's size, or 0.
ITLS_HOST(sign)
size_t itls_host_sign(uint32_t scheme, const uint8_t *content, size_t content_size, uint8_t *out,
                      size_t capacity);

// With a 32-byte scalar: its 65-byte public point if `peer` is NULL, else the 32-byte secret shared with that
// point. False if either is not valid.
ITLS_HOST(p256) bool itls_host_p256(const uint8_t *scalar_bytes, const uint8_t *peer, uint8_t *out);

#endif
