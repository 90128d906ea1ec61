// A connection, from its hello to its close. The contract is in itls/itls.h.
//
// When a function on a connection returns ITLS_FAULT_MISUSE, nothing was done. Any other fault has ended the
// connection: its alert has been given as output, its secrets are wiped, and every later call returns the
// same fault.
#ifndef ITLS_CONNECTION_H
#define ITLS_CONNECTION_H

#include "itls/config.h"

typedef struct itls_connection itls_connection;

typedef enum {
  ITLS_MODE_FULL = 0,
  ITLS_MODE_TICKET = 1,
  ITLS_MODE_FIRST_CONTACT = 2,
  ITLS_MODE_RESUMED = 3,
  ITLS_MODE_PSK = 4,
  ITLS_MODE_CERTIFICATE = 5,
} itls_mode;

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

// One end of a connection. Its bytes are empty while it is unknown, and in plain TLS.
typedef struct {
  itls_bytes name;
  itls_bytes domain;
  itls_bytes authority; // AuthorityParams
  uint32_t epoch;
} itls_party;

enum { ITLS_HELLO_ID_SIZE = 8, ITLS_REDIAL_SIZE = 12 };

// What the handshake has settled so far. The peer is authenticated from AUTHORIZE on a server, and from OPEN
// on a client.
typedef struct {
  itls_mode mode;
  itls_early_data early_data;
  itls_early_reason early_reason;
  itls_resumption resumed_from;
  itls_scheme scheme;
  uint32_t suite; // 0 until it is chosen
  itls_bytes alpn;
  itls_party peer;
  itls_party own;
  uint32_t message_limit; // the most that one datagram holds; 0 on a stream
  itls_delivery delivery;
  itls_bytes hello_id; // with delivery, the first ITLS_HELLO_ID_SIZE bytes of the ClientHello's random
  itls_bytes claimed_authority; // on a server, the authority id in the hello, known here or not
  uint32_t retry_after_seconds; // on a client, after ITLS_FAULT_PUZZLE_TOO_HARD: the server's advice, or 0
  // After ITLS_FAULT_OTHER_KEY_WANTED, ITLS_REDIAL_SIZE bytes with which a client may dial once more.
  itls_bytes redial;
  // The keys rest on ML-KEM, in this handshake or in the one that began its chain of resumptions.
  bool is_post_quantum;
} itls_info;

// Returns ITLS_FAULT_MISUSE for a configuration that is incomplete or out of range.
ITLS_API itls_fault itls_connection_new(itls_connection **out, itls_context *context,
                                        const itls_config *config);
// It is safe in any state, a pause included, and sends nothing.
ITLS_API void itls_connection_free(itls_connection *connection);
// It works after a fault too, for the error message.
ITLS_API itls_info itls_get_info(const itls_connection *connection);

// Sets the time for the calls that follow, and so comes before itls_start and before each later call that
// may be in another second. A client with no clock gives any count of seconds that does not go back, such as
// its uptime, since a ticket's age is measured with it.
ITLS_API void itls_set_time(itls_connection *connection, int64_t unix_seconds);

// A client writes its hello, and a server begins to wait for one.
ITLS_API itls_fault itls_start(itls_connection *connection);
// A client writes its hello, and tries to make room for one message of `size` bytes. If the info's early_data
// is then ITLS_EARLY_OFFERED, the program writes that message before anything else. Unless it is
// ITLS_EARLY_ACCEPTED at OPEN, the server has not had the message.
ITLS_API itls_fault itls_start_early(itls_connection *connection, uint32_t size);
// Optional, once a client's hello has left: does the work that does not need the server's answer.
ITLS_API itls_fault itls_work_ahead(itls_connection *connection);

// Takes all the bytes, or stops at a pause, after which the program offers the rest again. On datagrams it
// takes one whole datagram, during a pause too.
ITLS_API itls_fault itls_receive(itls_connection *connection, const uint8_t *bytes, size_t size,
                                 size_t *taken);
// Ends a pause, and may lead to the next. `answer` may be NULL, to go on.
ITLS_API itls_fault itls_proceed(itls_connection *connection, const itls_answer *answer);

// Announces a message, whose payload follows in one or more writes, or on datagrams in exactly one. It is not
// for a connection that carries a byte stream.
ITLS_API itls_fault itls_begin_message(itls_connection *connection, itls_message_kind kind, uint32_t size);
// Each write makes records of its own, in a buffer of its size or 16 kB, whichever is less.
ITLS_API itls_fault itls_write(itls_connection *connection, const uint8_t *bytes, size_t size);
ITLS_API itls_fault itls_update_keys(itls_connection *connection, bool ask_peer);
// RFC 8446, section 7.5.
ITLS_API itls_fault itls_export(itls_connection *connection, itls_bytes label, itls_bytes context,
                                uint8_t *out, size_t size);
// Sends close_notify. Reading goes on.
ITLS_API itls_fault itls_close(itls_connection *connection);
// Ends the connection with this fault's alert.
ITLS_API itls_fault itls_abort(itls_connection *connection, itls_fault fault);

// ---- Datagrams (RFC 9147) ----

// Sends what is due. Call it after every other call, once any early data is written, and when the wait of the
// last TIMER event is over. `steady_ms` is from a clock that does not go back.
ITLS_API itls_fault itls_advance(itls_connection *connection, uint64_t steady_ms);
// For a server that follows its client: the datagrams that come next are from this address. If one of them is
// the newest yet, the program sends there from then on, and the library sends little until the client has
// answered. The connection ID needs 8 bytes or more. Its last ITLS_ID_CHALLENGE_SIZE change, so route by the
// others.
enum { ITLS_ID_CHALLENGE_SIZE = 4 };
ITLS_API itls_fault itls_set_source(itls_connection *connection, const uint8_t *address, size_t size);
// Sets a control message to go with each close_notify. It must be at least 2 bytes under the message limit.
// It shares that datagram, and so cannot be lost alone, if it leaves room for 24 more and the connection ID.
ITLS_API itls_fault itls_set_close_message(itls_connection *connection, const uint8_t *bytes, size_t size);

typedef enum { ITLS_ROUTE_CONNECTION_ID = 0, ITLS_ROUTE_HELLO = 1 } itls_route_kind;

typedef struct {
  itls_route_kind kind;
  itls_bytes bytes; // within the datagram: the ID, or a ClientHello's random if this fragment has it
} itls_route;

// For a server with many connections on one port, whose IDs have `id_size` bytes. It fails if only the
// sender's address can tell where the datagram belongs.
ITLS_API itls_fault itls_inspect_datagram(itls_route *out, const uint8_t *bytes, size_t size, size_t id_size);

#endif
