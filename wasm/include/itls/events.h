// What a connection tells its program, and how the program answers. The contract is in itls/itls.h.
#ifndef ITLS_EVENTS_H
#define ITLS_EVENTS_H

#include "itls/faults.h"

enum { ITLS_TICKET_ID_SIZE = 16 };

// Each event's details are in the member of itls_event that has its name.
typedef enum {
  // Bytes to send, or one datagram.
  ITLS_EVENT_OUTPUT = 0,
  // The handshake is settled, and application data may be written. A client has authenticated the server. A
  // server has had the client authorized, on its Finished or on its first early record.
  ITLS_EVENT_OPEN = 1,
  // A client has heard that it was accepted. A server has verified the client's Finished.
  ITLS_EVENT_CONFIRMED = 2,
  // A message begins. DATA events bring its payload, and MESSAGE_END follows. A connection with ALPN or
  // without names carries a byte stream, and has DATA events alone.
  ITLS_EVENT_MESSAGE = 3,
  ITLS_EVENT_DATA = 4,
  ITLS_EVENT_MESSAGE_END = 5,
  // The peer has sent close_notify.
  ITLS_EVENT_PEER_CLOSED = 6,
  // The peer has sent a fatal alert, and the call fails with ITLS_FAULT_PEER_ALERT. On datagrams an alert
  // that
  // is not authenticated may be followed by UNVERIFIED_FAILURE instead.
  ITLS_EVENT_PEER_ALERT = 7,
  ITLS_EVENT_ALERT_SENT = 8,
  // A ticket or resumption state to keep. A client passes it to one later connection, and never to two. A
  // lifetime of 0 tells a client to forget what it has. A server stores it under its id, for TAKE_TICKET.
  ITLS_EVENT_TICKET = 9,
  // The newest authorities and epochs that a client has authenticated, to pass to its later connections.
  ITLS_EVENT_WATERMARK = 10,

  // The next eight are pauses. Nothing more is read until the program calls itls_proceed.

  // A server has parsed a hello and decoded no point. What itls_get_info says is only claimed, and it has no
  // hidden name yet.
  ITLS_EVENT_ADMIT = 11,
  // A server removes the ticket with this id from its store, and answers with its state if there was one.
  ITLS_EVENT_TAKE_TICKET = 12,
  // A server answers with the external PSK of this identity, if it has one.
  ITLS_EVENT_FIND_PSK = 13,
  // A server refuses unless `count` is above every count that was spent under this id, and then records it.
  ITLS_EVENT_SPEND = 14,
  // A server records the share of a first-contact hello, and refuses if it has seen that share before. If the
  // name is hidden, this comes after WORK, since the time is hidden too.
  ITLS_EVENT_CHECK_REPLAY = 15,
  // The costly work is next. A slow client on datagrams pauses here too, so that its ACK can leave first.
  ITLS_EVENT_WORK = 16,
  // The client has proved its identity, and nothing that it sent has been delivered.
  ITLS_EVENT_AUTHORIZE = 17,
  // A client has been set a puzzle. Each itls_proceed tries 8,192 hashes, and pauses again if none solves it.
  ITLS_EVENT_SOLVE = 18,

  // The next three come on datagrams only.

  // A record that is authentic and no replay has been read.
  ITLS_EVENT_AUTHENTIC = 19,
  // Plaintext, which anyone may have forged, would have ended the handshake. The handshake goes on, and the
  // fault can explain a later timeout.
  ITLS_EVENT_UNVERIFIED_FAILURE = 20,
  // Ends each itls_advance, and says when to call it again.
  ITLS_EVENT_TIMER = 21,

  // The next four come only if the configuration asks for them.
  ITLS_EVENT_KEY_LOG = 22,
  ITLS_EVENT_TRACE_MESSAGE = 23,
  ITLS_EVENT_TRACE_FIELD = 24,
  ITLS_EVENT_TRACE_RECORD = 25,

  // A pause after WORK, on a server that defers its agreements. The program has the job run, with
  // itls_agreement_run, and answers with its result or refuses with its fault. A hidden name takes two jobs.
  ITLS_EVENT_AGREEMENT = 26,
} itls_event_type;

static inline bool itls_event_is_pause(itls_event_type type) {
  return (type >= ITLS_EVENT_ADMIT && type <= ITLS_EVENT_SOLVE) || type == ITLS_EVENT_AGREEMENT;
}

typedef enum { ITLS_KIND_BINARY = 0, ITLS_KIND_TEXT = 1, ITLS_KIND_CONTROL = 2 } itls_message_kind;

// What a SPEND event allows only once.
typedef enum {
  ITLS_SPEND_TICKET = 0,     // a stateless ticket; a refusal declines its early data
  ITLS_SPEND_RESUMPTION = 1, // a step in a chain of state that the client holds; a refusal ignores the state
  ITLS_SPEND_PSK_BINDER = 2, // a hello under an external PSK; a refusal declines its early data
  ITLS_SPEND_SOLUTION = 3,   // a puzzle's solution; a refusal ends the handshake
} itls_spend_kind;

// What a hello has proved before the work that it asks for.
typedef enum {
  ITLS_PROOF_NONE = 0,
  ITLS_PROOF_TICKET_OR_PUZZLE = 1,
  ITLS_PROOF_PSK = 2, // its binder is valid, and no pairing or signature is to come
} itls_hello_proof;

// The keys that protect a record.
typedef enum {
  ITLS_LEVEL_PLAINTEXT = 0,
  ITLS_LEVEL_EARLY = 1,
  ITLS_LEVEL_HANDSHAKE = 2,
  ITLS_LEVEL_APPLICATION = 3,
} itls_level;

typedef struct {
  itls_event_type type;
  union {
    struct {
      itls_bytes bytes;
      uint32_t pieces;        // on datagrams, a bit for each piece of a handshake flight that this holds
      bool is_retransmission; // one of those pieces has been sent before
    } output;
    struct {
      itls_message_kind kind;
      uint32_t size;
    } message;
    struct {
      itls_bytes bytes;
      bool is_early;
    } data;
    struct {
      bool is_early;
    } message_end;
    struct {
      uint8_t alert;
      bool is_authenticated;
    } peer_alert;
    struct {
      uint8_t alert;
    } alert_sent;
    struct {
      itls_bytes id; // ITLS_TICKET_ID_SIZE bytes on a server, and none on a client
      itls_bytes state;
      uint32_t lifetime_seconds;
    } ticket;
    struct {
      itls_bytes state;
    } watermark;
    struct {
      bool can_challenge; // whether the answer may demand a puzzle
    } admit;
    struct {
      itls_bytes id;
    } take_ticket;
    struct {
      itls_bytes identity;
    } find_psk;
    struct {
      itls_spend_kind kind;
      itls_bytes id;
      uint32_t count;
      uint32_t lifetime_seconds; // for which the record must be kept
    } spend;
    struct {
      itls_bytes share;
      uint32_t time; // when the client says that it sent it, in Unix seconds mod 2^32
    } check_replay;
    struct {
      itls_hello_proof proof;
      uint8_t solved_difficulty; // 0 without a puzzle
    } work;
    struct {
      uint8_t difficulty; // a solution takes about 2^difficulty hashes
    } solve;
    struct {
      bool is_newest; // it has just arrived and is the latest yet, so its address is now the peer's
    } authentic;
    struct {
      itls_fault fault;
    } unverified_failure;
    struct {
      uint32_t wait_ms;    // 0: no timer is needed
      bool is_path_proved; // the peer is known to receive at its address
      bool is_settled;     // every handshake message of this side has been acknowledged
      bool has_ended;      // close_notify has been sent, and the peer's has come or is no longer awaited
    } timer;
    struct {
      itls_bytes line; // as in SSLKEYLOGFILE, without the newline
    } key_log;
    struct {
      itls_bytes bytes; // a whole handshake message
      itls_level level;
      bool is_sent;
    } trace_message;
    struct {
      itls_bytes name; // of a field in the last message traced
      uint32_t offset;
      uint32_t size;
    } trace_field;
    struct {
      itls_level level;
      uint32_t size; // on the wire
      uint8_t content_type;
      bool is_sent;
    } trace_record;
    struct {
      itls_bytes job; // ITLS_AGREEMENT_JOB_SIZE bytes
    } agreement;
  };
} itls_event;

// The ways in which an external PSK may be used, as bits.
enum { ITLS_PSK_KE = 1, ITLS_PSK_DHE_KE = 2 };

// An external pre-shared key (RFC 8446, section 2.2).
typedef struct {
  itls_bytes key; // 16 to 255 bytes
  uint16_t suite;
  uint8_t modes;
  uint32_t max_early_data;
} itls_psk;

// A "difficulty" of this much or more is no puzzle. It turns the client away, for as many seconds as it is
// more.
enum { ITLS_RETRY_AFTER = 128 };

// Ends a pause. One that is all zeros goes on, with nothing found and nothing demanded.
typedef struct {
  // Any fault but ITLS_OK refuses. A refusal ends the handshake, except at TAKE_TICKET, where it means that
  // nothing was found, at CHECK_REPLAY, where it declines the early data, and at SPEND (itls_spend_kind).
  itls_fault refusal;
  // For ADMIT. A challenge is a puzzle of this many bits, unless the hello turns out to hold valid state. On
  // an unproved path, 0 bits demands a cookie.
  bool challenges;
  uint8_t difficulty;
  // The ticket's state for TAKE_TICKET, or the job's result for AGREEMENT.
  itls_bytes bytes;
  // For FIND_PSK.
  itls_psk psk;
} itls_answer;

#endif
