// How a connection is set up. The contract is in itls/itls.h.
//
// Start from itls_config_init, which gives the defaults that are stated here. A member without one is zero.
// itls_connection_new copies the configuration and its bytes, so one may serve many connections, or be thrown
// away at once.
#ifndef ITLS_CONFIG_H
#define ITLS_CONFIG_H

#include "itls/events.h"
#include "itls/keys.h"

enum {
  ITLS_AES_128_GCM_SHA256 = 0x1301,
  ITLS_AES_256_GCM_SHA384 = 0x1302,
  ITLS_CHACHA20_POLY1305_SHA256 = 0x1303,
  ITLS_AES_128_CCM_SHA256 = 0x1304,
  ITLS_AES_128_CCM_8_SHA256 = 0x1305, // not for datagrams
};

enum {
  ITLS_MAX_SUITES = 5,
  ITLS_MAX_SIGNATURE_SCHEMES = 7,
  ITLS_RESUMPTION_KINDS = 3,
  ITLS_SEALING_KEY_SIZE = 36, // a 4-byte id, then 32 secret bytes
  ITLS_MIN_RECORD_SIZE = 64,
  ITLS_MAX_RECORD_SIZE = 16384,
  ITLS_MIN_MTU = 64,
  ITLS_MAX_MTU = 16384,
  ITLS_MAX_CONNECTION_ID_SIZE = 20,
};

// The key agreement between two names (docs/protocol.md, section 3).
typedef enum { ITLS_SCHEME_NONE = 0, ITLS_SCHEME_SCK = 1, ITLS_SCHEME_YUAN_LI = 2 } itls_scheme;

// Who keeps what between two connections. The values are those on the wire.
typedef enum {
  ITLS_RESUMPTION_NONE = 0,
  ITLS_RESUMPTION_COMPACT = 1,
  ITLS_RESUMPTION_GATEWAY_OFFLOAD = 2,
  ITLS_RESUMPTION_CLIENT_OFFLOAD = 3,
} itls_resumption;

// Whether the two programs acknowledge each other's messages (docs/protocol.md, section 14). The handshake
// only negotiates it, for messages on a stream.
typedef enum {
  ITLS_DELIVERY_NONE = 0,
  ITLS_DELIVERY_ACKNOWLEDGED = 1,
  ITLS_DELIVERY_SESSION = 2, // and the client opens a session, which outlives the connection
} itls_delivery;

// Whether X25519MLKEM768 keeps recorded traffic from a later quantum computer (docs/protocol.md, section 16).
typedef enum {
  ITLS_POST_QUANTUM_OFF = 0,
  ITLS_POST_QUANTUM_PREFER = 1,  // a client offers it, and a server takes it if it is offered
  ITLS_POST_QUANTUM_REQUIRE = 2, // it cannot be combined with first_contact
} itls_post_quantum;

typedef enum {
  ITLS_RETRANSMISSION_ADAPTIVE = 0,
  ITLS_RETRANSMISSION_AGGRESSIVE = 1,
  ITLS_RETRANSMISSION_DOUBLING = 2,
} itls_retransmission;

typedef enum {
  ITLS_CLIENT_CERTIFICATE_NONE = 0,
  ITLS_CLIENT_CERTIFICATE_REQUESTED = 1,
  ITLS_CLIENT_CERTIFICATE_REQUIRED = 2,
} itls_client_certificate;

typedef struct {
  itls_bytes peer_name;      // required with a keyring
  itls_bytes peer_authority; // the hash of an authority in the keyring; empty for the client's own
  itls_scheme scheme;        // default ITLS_SCHEME_SCK
  bool has_no_clock;         // the time does not choose the epoch: the watermark and the server do
  itls_bytes ticket;         // from ITLS_EVENT_TICKET; one that cannot be used is ignored
  itls_bytes watermark;      // from ITLS_EVENT_WATERMARK; of several joined, the latest counts
  uint32_t max_puzzle_bits;  // default 22
  bool shows_name;           // sends its name in the clear, as it also does if it offers client offload
  itls_bytes redial;         // from the itls_info of the connection just before this one

  // These are for plain TLS.
  itls_bytes host_name; // for server_name
  bool fills_key_share; // saves a plain server's retry
  bool middlebox_mode;  // RFC 8446, appendix D.4
  itls_bytes psk_identity;
  itls_psk psk; // used only without a keyring
} itls_client_config;

typedef struct {
  uint32_t ticket_lifetime_seconds; // default 86,400; 0: no tickets
  uint32_t ticket_window_seconds;   // default 30: how far a ticket's claimed age may be off
  uint32_t contact_window_seconds;  // default 30: how far a first contact's time may be off
  uint32_t max_early_data;          // default 16,384: the limit that is written into tickets
  uint32_t grace_seconds;           // for which epochs that have ended are still accepted
  uint32_t latest_served;           // a Unix time; epochs up to its own are accepted early
  bool stateless_tickets;           // the sealed state is the ticket itself
  bool finds_psks;                  // pauses at ITLS_EVENT_FIND_PSK
  bool defers_agreement;            // pauses at ITLS_EVENT_AGREEMENT
  itls_client_certificate client_certificate;
} itls_server_config;

typedef struct {
  uint32_t mtu; // the largest datagram to send; 0: the connection is TLS, on a byte stream
  itls_retransmission retransmission;
  uint32_t network_ms; // default 400: the longest round trip expected, until one is measured
  uint32_t compute_ms; // default 5,000: the longest computation expected of the peer
  bool is_slow;        // acknowledges a hello before the costly work
  bool uses_connection_ids;
  itls_bytes connection_id; // for the peer to put in its records; may be empty
  bool is_path_unproved;    // a server's: the client's address may be forged
  itls_bytes peer_address;  // a server's: cookies are bound to it
} itls_datagram_config;

// The library has no X.509, signatures or P-256. Each callback gets the configuration's `user`.
typedef struct {
  // Judges the peer's chain, which has its leaf first.
  itls_fault (*verify_chain)(void *user, const itls_bytes *chain, size_t length);
  // Checks a signature with the key of that leaf.
  bool (*verify_signature)(void *user, uint16_t scheme, itls_bytes content, itls_bytes signature);
  // Returns the signature's size, or 0. It may be NULL on a side that has no chain.
  size_t (*sign)(void *user, uint16_t scheme, itls_bytes content, uint8_t *out, size_t capacity);
} itls_certificate_callbacks;

typedef struct {
  const itls_certificate_callbacks *callbacks; // not copied; NULL: certificates are not allowed
  itls_bytes chain;                            // this side's, leaf first, each after its 24-bit length
  uint16_t signature_schemes[ITLS_MAX_SIGNATURE_SCHEMES]; // that its key can sign with, up to the first 0
} itls_certificate_config;

// Given a 32-byte scalar, it writes that scalar's 65-byte public point if `peer` is NULL, or else the 32-byte
// secret shared with that point. It returns false if either is invalid.
typedef bool (*itls_p256)(void *user, const uint8_t *scalar, const uint8_t *peer, uint8_t *out);

// One AES-GCM operation, in place.
typedef struct {
  bool seals; // or else opens
  itls_bytes key;
  const uint8_t *nonce; // 12 bytes
  itls_bytes aad;
  uint8_t *data; // `size` bytes, and then the tag's 16
  size_t size;
} itls_aes_gcm;

typedef struct {
  itls_role role;
  // Without a keyring, only certificates and external PSKs can be used.
  itls_keyring *keyring;

  // Required.
  void (*on_event)(void *user, const itls_event *event);
  void *user;

  // Best first, up to the first 0. The default is ChaCha20-Poly1305 and then those of AES-128-GCM,
  // AES-256-GCM and AES-128-CCM that the build has.
  uint16_t suites[ITLS_MAX_SUITES];
  // Each protocol's name after its 8-bit length, such as "\4mqtt".
  itls_bytes alpn;
  // What a client offers. A server agrees to either kind, unless this is ITLS_DELIVERY_NONE.
  itls_delivery delivery;
  // Allows early data without a ticket.
  bool first_contact;
  // The default is OFF for a client. For a server it is PREFER, if the build has ITLS_WITH_POST_QUANTUM.
  itls_post_quantum post_quantum;
  uint32_t clock_tolerance_seconds; // default 300
  uint32_t max_message_size;        // default 16 MiB
  uint32_t key_update_after;        // records; it can only lower the suite's own limit
  // The most data that the peer is asked to put in one record, which is what this side must buffer (RFC
  // 8449). 0 asks for nothing. A peer may ignore a client's limit, and a server can answer only a client that
  // sends one.
  uint32_t max_record_size;

  // The kinds allowed, up to the first ITLS_RESUMPTION_NONE. A server's order decides.
  itls_resumption resumption[ITLS_RESUMPTION_KINDS];
  uint32_t resumption_lifetime_seconds; // default 86,400, for a whole chain of resumptions
  // Keys of ITLS_SEALING_KEY_SIZE bytes, joined. The first seals, and all of them open. Without one, a server
  // has no tickets, resumption or puzzles, and a client does not offload.
  itls_bytes sealing_keys;

  itls_client_config client;
  itls_server_config server;
  itls_datagram_config datagram;
  itls_certificate_config certificates;

  // Optional; adds the group P-256, for certificates and external PSKs.
  itls_p256 p256;
  // Optional; takes over AES-GCM for records of `aes_gcm_from_size` bytes or more. It returns false if the
  // operation fails.
  bool (*aes_gcm)(void *user, const itls_aes_gcm *operation);
  uint32_t aes_gcm_from_size;

  bool logs_keys; // gives ITLS_EVENT_KEY_LOG
  bool traces;    // gives the three ITLS_EVENT_TRACE events
} itls_config;

ITLS_API void itls_config_init(itls_config *config, itls_role role);

#endif
