// DTLS 1.3's record layer (RFC 9147), on datagrams that may be lost, repeated, reordered or forged.
//
// Calls that take input or data know no time: they note what has happened, and datagram_advance, which the
// host calls after each, turns that into transmissions and deadlines. So a timer starts when slow work has
// ended, and not when it began.
#ifndef ITLS_RECORD_DTLS_DATAGRAM_H
#define ITLS_RECORD_DTLS_DATAGRAM_H

#include "record/dtls/record.h"
#include "record/layer.h"

enum { MESSAGE_SLOTS = 8 };

typedef enum { HELLO_TAKEN, HELLO_DROPPED, HELLO_WAITS } hello_verdict;

// What this layer needs of its receiver besides.
typedef struct {
  record_sink common;
  // For a plaintext message, which anyone may have sent.
  itls_fault (*on_hello)(void *receiver, span message, hello_verdict *verdict);
  // The server has acknowledged this client's Finished.
  itls_fault (*on_accepted)(void *receiver);

} datagram_sink;

typedef struct {
  uint64_t sequence;
  uint32_t turn; // among all transmissions of pieces
} transmission;

// One record's worth of handshake fragments, kept until it is acknowledged.
typedef struct piece piece;
struct piece {
  piece *next;
  buffer content;
  uint64_t epoch;
  buffer history; // its transmissions, oldest first
  uint32_t mark;  // its bit in an OUTPUT event
  bool is_due;
  bool seems_received; // says plaintext, which may lie
};

// A handshake message as TLS writes it, and then a bit for each byte of its body that has come.
typedef struct {
  buffer bytes;
  uint32_t message_seq;
  uint32_t length;
  uint32_t missing;
  uint64_t epoch;
} partial_message;

// What has happened since the last datagram_advance.
typedef struct {
  bool fragment;     // of the peer's flight
  bool answer;       // some of this side's flight has arrived
  bool loss;         // and some seems not to have
  bool was_hasty;    // it was still on its way when it was sent again
  bool peer_works;   // the peer has the whole hello, and has not replied yet
  bool ack_is_due;   // at once
  bool fresh_flight; // this side has begun one, or its close
  bool sent;
  bool resent;
} pending_events;

// In ms on the program's steady clock. A time of 0 is none.
typedef struct {
  int64_t deadline;
  int64_t ack_at;
  int64_t retire_at;
  int64_t last_sent;
  int64_t patient_until; // plaintext puts the deadline off no longer
  int64_t timing_since;  // of a flight that was sent once and has had no answer
  uint32_t network_ms;
  uint32_t expiries; // in a row
  uint32_t unanswered;
  bool waits_for_work;
  bool has_waited_for_work; // on this flight
} timers;

// Where a server's client is. An address is known by a hash of it.
typedef struct {
  uint64_t source;    // of the datagrams that are being read
  uint64_t current;   // where the program sends
  uint64_t proved;    // the last at which the client was shown to receive
  size_t last_size;   // of the last datagram read
  bool is_challenged; // the present connection ID has been sent to the current address, and to no other
} peer_address;

typedef enum { CLOSE_NONE, CLOSE_WANTED, CLOSE_SENT } close_stage;

typedef struct {
  record_layer as_layer;
  datagram_path path;
  peer_address address;
  const connection_context *ctx;
  const record_sink *sink; // the `common` of a datagram_sink
  void *receiver;

  uint64_t reading; // the newest epochs
  uint64_t writing;
  key_epoch *read[EPOCH_SLOTS];
  key_epoch *write[EPOCH_SLOTS];
  uint64_t plaintext_sequence;
  record_number newest; // of the authentic records; its epoch is 0 until the peer has used handshake keys
  bool established;
  bool says_no_ticket;
  bool read_closed;
  close_stage close;
  buffer close_message; // data that goes with each close_notify
  update_wish update;
  bool update_is_sent;
  int64_t last_update;

  buffer outgoing; // the datagram being filled
  uint32_t outgoing_marks;
  bool outgoing_repeats;
  buffer withheld; // datagrams of data, until the path is proved
  buffer early;    // a client's early record, to go with its hello again
  piece *pieces;
  uint32_t piece_count;
  uint32_t turns;
  uint32_t latest_acked_turn;
  uint32_t send_seq;
  size_t planned;  // how much of their last datagram the unsent pieces will fill
  bool owes_reply; // the next message begins a flight

  partial_message hello;
  uint32_t hello_seq; // of the hello expected or, on a client that has keys, of the one they came from
  partial_message messages[MESSAGE_SLOTS];
  uint32_t receive_seq;
  buffer held; // records that wait for keys, or for a pause to end
  buffer acks; // RecordNumbers, in order
  uint32_t early_data_left;
  uint32_t refusals; // in plaintext, one at most for each transmission
  bool was_refused;  // since the last transmission

  pending_events pending;
  timers time;
} datagram;

// A connection uses DTLS_RECORDS for all that TLS has too, and these for the rest.

// The datagrams that follow come from this address.
itls_fault datagram_set_source(datagram *self, span address);

itls_fault datagram_advance(datagram *self, int64_t now);

// A client forgets the keys that an unproved ServerHello gave it.
void datagram_forget_hello(datagram *self);
// Notes a refusal that anyone may have forged. Returns it only once it has come in answer to several hellos.
itls_fault datagram_note_refusal(datagram *self, itls_fault refusal);

static inline bool datagram_is_proved(const datagram *self) { return self->newest.epoch > 0; }

#endif
