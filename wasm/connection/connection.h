// A connection joins a handshake to a record layer, and outlives the handshake.
#ifndef ITLS_CONNECTION_CONNECTION_H
#define ITLS_CONNECTION_CONNECTION_H

#include "handshake/handshake.h"
#include "record/dtls/datagram.h"
#include "record/framing.h"
#include "record/tls/stream.h"

typedef struct checkpoint checkpoint;

struct itls_connection {
  context ctx;
  session settled;
  stream records;
  datagram *datagrams; // in place of the stream, or NULL
  checkpoint *before_hello;
  bool announced_work;
  handshake *hs; // NULL once done
  itls_fault failure;
  bool started;
  bool open;
  bool confirmed;
  bool closing;      // close_notify has been asked for; it waits for the tickets to have passed
  bool stack_is_hot; // keys were worked on during this call

  deframer incoming;
  bool awaits_state; // a client that will offload has not had its state yet
  buffer offload;    // to be sent before close_notify
  bool has_offloaded;
  buffer unauthorized; // the first early record, while its sender is being authorized

  uint8_t prefix[MAX_PREFIX_SIZE]; // of the announced message, until its first write
  size_t prefix_size;
  uint32_t payload_left;
  uint32_t early_data_left; // that a client may still write
};

extern const stream_sink CONNECTION_SINK;

// Every call that can fail returns through this.
itls_fault connection_conclude(itls_connection *connection, itls_fault fault);
// Sends close_notify, if it has been asked for and nothing holds it back.
itls_fault connection_close_if_due(itls_connection *connection);
// A client has heard that it was accepted. `is_last` says that no ticket is still to come.
itls_fault connection_note_acceptance(itls_connection *connection, bool is_last);

itls_fault connection_use_datagrams(itls_connection *connection);
void connection_drop_checkpoint(itls_connection *connection);
// On datagrams.
uint32_t connection_message_limit(const itls_connection *connection);

static inline bool is_client(const itls_connection *connection) {
  return connection->ctx.role == ITLS_ROLE_CLIENT;
}

static inline bool is_paused(const itls_connection *connection) {
  return connection->hs != NULL && connection->hs->paused != NULL;
}

static inline bool carries_messages(const itls_connection *connection) {
  return connection->settled.alpn.size == 0 && session_has_names(&connection->settled);
}

#endif
