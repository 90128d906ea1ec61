// One end of a connection, driven through itls.h alone. It answers every pause from its setup and writes down
// what it hears. Once it has a fault, its functions do nothing.
#ifndef ITLS_TEST_SIDE_H
#define ITLS_TEST_SIDE_H

#include "host.h"
#include "scratch.h"

typedef struct side side;

enum { P256_SCALAR_SIZE = 32, P256_POINT_SIZE = 65 };

// The certificate callbacks and P-256. Each that has a receiver gets the side, and an empty result is a
// failure.
typedef struct {
  itls_fault (*verify_chain)(void *receiver); // NULL: certificates are not allowed
  bool (*verify_signature)(void *receiver, uint32_t scheme, span content, span signature);
  span (*sign)(void *receiver, uint32_t scheme, span content);
  span (*p256)(span scalar_bytes, span peer); // NULL: there is no P-256
} certificate_host;

// All that decides what a side does. Two sides with one setup and one input write the same bytes.
typedef struct {
  itls_config config;    // the side adds the callbacks
  itls_context *context; // NULL: the shared one
  int64_t time;
  span early_message; // client; empty for none

  // A server's answers.
  span stored_ticket; // this and the next are an id and then its state
  span stored_offload;
  span psk_identity;
  itls_psk psk;
  uint8_t puzzle_bits; // 0: no puzzle
  bool refuses_to_spend;
  itls_answer (*run_job)(span job); // NULL: side_run_job

  chance dice;
  certificate_host certificates;
  rewriter rewrite;
  void (*after_call)(side *self); // from itls_connection_new on, unless the call failed. May be NULL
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
  itls_event_type pause;
  itls_message_kind incoming;
  span question;  // the pause's id, identity or job
  uint32_t spent; // a bit for each itls_spend_kind that it was asked about

  tape story; // a word for each event that a host acts on, such as "admit work authorize open confirmed text"
  tape output; // datagrams each after their uint16 length
  tape early_data;
  tape data;
  tape key_log;
  tape traced;     // each handshake message sent or received, whole
  tape peer_chain; // as in itls_certificate_config
  span watermark;
  span ticket;
  span offload; // a server's second ITLS_EVENT_TICKET
};

// With the defaults of itls_config_init.
setup setup_for(itls_role role);
// Each from its list on the wire.
void set_suites(setup *given, span suites);
void set_resumption(setup *given, span kinds);

// Runs an agreement job in the shared context.
itls_answer side_run_job(span job);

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

#endif
