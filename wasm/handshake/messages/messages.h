// Handshake messages as plain structs. Decoding checks syntax alone; the state machines judge the meaning.
// A decoded message borrows from the bytes it was read from.
#ifndef ITLS_HANDSHAKE_MESSAGES_H
#define ITLS_HANDSHAKE_MESSAGES_H

#include "common/context.h"
#include "common/reader.h"

enum { RANDOM_SIZE = 32, MESSAGE_HEADER_SIZE = 4, MAX_HANDSHAKE_MESSAGE = 65536 };

typedef enum {
  CLIENT_HELLO = 1,
  SERVER_HELLO = 2,
  NEW_SESSION_TICKET = 4,
  END_OF_EARLY_DATA = 5,
  ENCRYPTED_EXTENSIONS = 8,
  CERTIFICATE = 11,
  CERTIFICATE_REQUEST = 13,
  CERTIFICATE_VERIFY = 15,
  FINISHED = 20,
  KEY_UPDATE = 24,
} message_type;

// The messages that have extensions, as bits.
typedef enum {
  IN_CLIENT_HELLO = 1 << 0,
  IN_SERVER_HELLO = 1 << 1,
  IN_RETRY = 1 << 2,
  IN_ENCRYPTED_EXTENSIONS = 1 << 3,
  IN_TICKET = 1 << 4,
  IN_CERTIFICATE_REQUEST = 1 << 5,
} extension_place;

// Extensions, as bits.
enum {
  HAS_SUPPORTED_VERSIONS = 1 << 0,
  HAS_IDENTITY_SHARE = 1 << 1,
  HAS_ALPN = 1 << 2,
  HAS_COOKIE = 1 << 3,
  HAS_EARLY_DATA = 1 << 4,
  HAS_EARLY_KEY = 1 << 5,
  HAS_KEY_SHARE = 1 << 6,
  HAS_PRE_SHARED_KEY = 1 << 7,
  HAS_SERVER_NAME = 1 << 8,
  HAS_GROUPS = 1 << 9,
  HAS_SIGNATURE_SCHEMES = 1 << 10,
  HAS_PSK_MODES = 1 << 11,
  HAS_RESUMPTION = 1 << 12,
  HAS_SOLUTION = 1 << 13,
  HAS_CONNECTION_ID = 1 << 14,
  HAS_DELIVERY = 1 << 15,
  HAS_RECORD_SIZE_LIMIT = 1 << 16,
  HAS_MAX_FRAGMENT_LENGTH = 1 << 17,
  HAS_HIDDEN_SHARE = 1 << 20,
  HAS_NAME_SHARE = HAS_IDENTITY_SHARE | HAS_HIDDEN_SHARE,
  HAS_OTHER = 1 << 30,
};

// What a ServerHello's share says of the hello. Only a hidden share can refuse.
enum { SHARE_WITHOUT_EARLY_KEY = 0, SHARE_WITH_EARLY_KEY = 1, SHARE_REFUSES = 2 };

// Also a hidden_share. A client's has the server's authority and epoch, and `sealed` in place of the name.
typedef struct {
  uint8_t scheme;
  span authority_id;
  uint32_t epoch;
  span name;
  span key_exchange;
  span sealed;
  uint8_t status; // ServerHello
} identity_share;

typedef struct {
  uint16_t group; // 0: a ClientHello with no share
  span key;
  uint16_t second_group; // written only, in a ClientHello; 0: none
  span second_key;
  span offered; // all of a decoded ClientHello's, for key_share_find
} key_share;

// A ClientHello is encoded with one identity, and a binder of zeros as its last bytes.
typedef struct {
  span identity;
  uint32_t obfuscated_age;
  span binder;
} psk_offer;

typedef struct {
  psk_offer first;
  span identities; // all of a decoded ClientHello's, for psk_offer_at
  span binders;
  uint16_t selected; // ServerHello
} psk_extension;

typedef struct {
  span kinds;           // ClientHello
  bool has_claim;       // a ClientHello that stands on stored state, in place of identity_share
  identity_share claim; // without a key_exchange, and with a name only to fetch offloaded state
  span offloaded;       // HelloRetryRequest
  uint8_t kind;         // NewSessionTicket
} resumption_extension;

typedef struct {
  uint32_t present;
  span versions; // a list in a ClientHello, else one
  identity_share identity;
  span alpn; // a list of names
  span cookie;
  uint32_t max_early_data; // NewSessionTicket
  uint32_t early_time;
  span early_ticket;
  span server_name; // written only
  span groups;
  span signature_schemes;
  span psk_modes;
  key_share share;
  psk_extension psk;
  resumption_extension resumption;
  span solution;
  span connection_id;
  uint16_t record_size_limit;
  uint8_t fragment_code; // of max_fragment_length
  bool opens_session;    // in a ClientHello's delivery extension
} extensions;

typedef struct {
  uint16_t legacy_version;
  span random;
  span session_id;
  span suites;
  bool is_datagram; // written only
  extensions ext;
} client_hello;

typedef struct {
  uint16_t legacy_version;
  bool is_retry; // a HelloRetryRequest, whose random is fixed
  span random;
  span session_id;
  uint16_t suite;
  extensions ext;
} server_hello;

typedef struct {
  uint32_t lifetime;
  uint32_t age_add;
  span nonce;
  span ticket;
  extensions ext;
} new_session_ticket;

enum { MAX_CHAIN_LENGTH = 10, SOLUTION_SIZE = 8 };

typedef struct {
  size_t length;
  span certificates[MAX_CHAIN_LENGTH];
} certificate_chain;

typedef struct {
  uint16_t scheme;
  span signature;
} certificate_verify;

// Each takes a whole message, header included. `state` starts zeroed, unless the fields are to be traced.
itls_fault decode_client_hello(parse *state, span message, client_hello *out);
itls_fault decode_server_hello(parse *state, span message, server_hello *out);
itls_fault decode_encrypted_extensions(parse *state, span message, extensions *out);
itls_fault decode_new_session_ticket(parse *state, span message, new_session_ticket *out);
itls_fault decode_certificate_request(parse *state, span message, extensions *out);
itls_fault decode_certificate(parse *state, span message, certificate_chain *out);
itls_fault decode_certificate_verify(parse *state, span message, certificate_verify *out);
itls_fault decode_end_of_early_data(parse *state, span message);
itls_fault decode_finished(parse *state, span message, span *verify_data);
itls_fault decode_key_update(parse *state, span message, bool *requested);

void encode_client_hello(buffer *out, const client_hello *hello);
void encode_server_hello(buffer *out, const server_hello *hello);
void encode_encrypted_extensions(buffer *out, const extensions *ext);
void encode_new_session_ticket(buffer *out, const new_session_ticket *ticket);
void encode_certificate_request(buffer *out, const extensions *ext);
// `chain` is as in itls_certificate_config.
void encode_certificate(buffer *out, span chain);
void encode_certificate_verify(buffer *out, const certificate_verify *verify);
// For messages whose body is opaque.
void encode_message(buffer *out, message_type type, span body);

itls_fault read_extensions(reader *in, extension_place place, extensions *out);
void put_extensions(buffer *out, extension_place place, const extensions *ext);
// Empty if the hello has none for this group.
span key_share_find(const key_share *share, uint16_t group);
// False past the last.
bool psk_offer_at(const psk_extension *psk, size_t index, psk_offer *out);

// Reports a message and its fields to the program, if it asked for a trace.
void trace_message(const connection_context *from, bool sent, itls_level level, span message);

#endif
