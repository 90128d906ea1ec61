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
#ifndef ITLS_H
#define ITLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "itls_faults.h"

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
  ITLS_NUMBER_TICKET_LIFETIME = 4, // server, seconds
  ITLS_NUMBER_TICKET_WINDOW = 5,   // server, seconds
  ITLS_NUMBER_CONTACT_WINDOW = 6,  // server, seconds
  ITLS_NUMBER_MAX_EARLY_DATA = 7,  // server: the limit written into tickets
  ITLS_NUMBER_MAX_MESSAGE = 8,
  ITLS_NUMBER_KEY_UPDATE_AFTER = 9, // records; can only lower the suite's own limit
  ITLS_NUMBER_HOST_AEAD_FROM = 10,  // AES-GCM records of this size go to the host; 0: none
  ITLS_NUMBER_KEY_LOG = 11,
  ITLS_NUMBER_TRACE = 12,
  ITLS_NUMBER_COUNT = 13,
} itls_number_option;

typedef enum {
  ITLS_BYTES_SUITES = 0,         // uint16 each, best first
  ITLS_BYTES_ALPN = 1,           // each name after its uint8 length
  ITLS_BYTES_PEER_NAME = 2,      // client
  ITLS_BYTES_PEER_AUTHORITY = 3, // client: hash of an authority in the keyring; default its own
  ITLS_BYTES_TICKET = 4,         // client: from ITLS_EVENT_TICKET. An unusable one is ignored
  ITLS_BYTES_WATERMARK = 5,      // client: from ITLS_EVENT_WATERMARK; of several joined, the latest
  ITLS_BYTES_SEALING_KEYS = 6,   // server: the first seals and all open. Without any, no tickets
  ITLS_BYTES_COUNT = 7,
} itls_bytes_option;

typedef enum {
  ITLS_FACT_MODE = 0,
  ITLS_FACT_EARLY_DATA = 1,
  ITLS_FACT_EARLY_REASON = 2,
  ITLS_FACT_SCHEME = 3,
  ITLS_FACT_SUITE = 4,
  ITLS_FACT_PEER_NAME = 5, // this and the following are bytes
  ITLS_FACT_PEER_DOMAIN = 6,
  ITLS_FACT_ALPN = 7,
} itls_fact;

typedef enum { ITLS_MODE_FULL = 0, ITLS_MODE_TICKET = 1, ITLS_MODE_FIRST_CONTACT = 2 } itls_mode;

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
  ITLS_EVENT_OUTPUT = 0, // bytes for the carrier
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
  // the ticket's id and then its sealed state.
  ITLS_EVENT_TICKET = 9,
  ITLS_EVENT_WATERMARK = 10, // client: the newest authorities and epochs it has authenticated

  // Pauses, on a server and in this order. Nothing more is read until itls_answer is called.
  ITLS_EVENT_ADMIT = 11,        // the hello is parsed and no point is decoded. The facts are mere claims
  ITLS_EVENT_TAKE_TICKET = 12,  // remove the ticket with this id; answer with its state, or with nothing
  ITLS_EVENT_CHECK_REPLAY = 13, // record these bytes, sent at unix time a (mod 2^32); refuse to decline
  ITLS_EVENT_WORK = 14,         // the pairings come next
  ITLS_EVENT_AUTHORIZE = 15,    // the client has proved its identity and nothing has been delivered

  ITLS_EVENT_KEY_LOG = 16,       // one SSLKEYLOGFILE line
  ITLS_EVENT_TRACE_MESSAGE = 17, // a whole handshake message, sent if a is 1, at level b
  ITLS_EVENT_TRACE_FIELD = 18,   // the name of the last message's field at offset a, of size b
  ITLS_EVENT_TRACE_RECORD = 19,  // a is sent | level << 8 | content type << 16; b is the size on the wire
} itls_event;

// NULL when out of memory.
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

#endif
