// One end of a connection, driven through itls.h alone. It answers every pause from its setup and writes down
// what it hears. Once it has a fault, its functions do nothing.
#ifndef ITLS_TEST_SIDE_H
#define ITLS_TEST_SIDE_H

#include "host.h"
#include "scratch.h"

typedef struct side side;

// All that decides what a side does. Two sides with one setup and one input write the same bytes.
typedef struct {
  itls_role role;
  itls_keyring *keyring;
  double time;
  uint32_t number[ITLS_NUMBER_COUNT]; // 0 leaves the default
  span bytes[ITLS_BYTES_COUNT];
  span early_message; // client; empty for none

  // A server's answers.
  span stored_ticket; // this and the next are from ITLS_EVENT_TICKET
  span stored_offload;
  span psk_identity;
  span psk;
  uint8_t puzzle_bits; // 0: no puzzle
  bool refuses_to_spend;

  chance dice;
  certificate_host certificates;
  rewriter rewrite;
  void (*after_call)(side *self); // from itls_new on, unless the call failed. May be NULL
} setup;

struct side {
  setup given;
  itls_connection *connection;
  size_t calls;
  size_t events;
  size_t messages_sent;
  itls_fault fault;

  bool started;
  bool open;
  bool confirmed;
  bool closed;
  bool peer_closed;
  bool ended;       // on datagrams
  bool mid_message; // between itls_begin_message and its write
  bool paused;
  itls_event pause;
  itls_message_kind incoming;
  span question;

  tape story; // a word for each event that a host acts on, such as "admit work authorize open confirmed text"
  tape output; // datagrams each after their uint16 length
  tape early_data;
  tape data;
  tape key_log;
  tape traced;     // each handshake message sent or received, whole
  tape peer_chain; // as in ITLS_BYTES_CERTIFICATES
  span watermark;
  span ticket;
  span offload; // a server's second ITLS_EVENT_TICKET
};

void side_start(side *self, const setup *given);
void side_receive(side *self, span bytes);
// Whether application data is a byte stream, and not messages.
bool side_is_stream(const side *self);
// On a byte stream, just the bytes.
void side_send(side *self, itls_message_kind kind, span payload);
void side_close(side *self);
void side_free(side *self);

// For other calls: side_leave(self, itls_something(side_enter(self), ...)).
itls_connection *side_enter(side *self);
void side_leave(side *self, itls_fault fault);

span side_fact(const side *self, itls_fact fact);

#endif
