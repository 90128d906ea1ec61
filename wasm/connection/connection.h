// A connection joins a handshake to a record layer, and outlives the handshake.
#ifndef ITLS_CONNECTION_CONNECTION_H
#define ITLS_CONNECTION_CONNECTION_H

#include "handshake/handshake.h"
#include "record/framing.h"
#include "record/layer.h"

typedef struct checkpoint checkpoint;

typedef enum {
  WRITES_OPEN,
  WRITES_CLOSING, // close_notify has been asked for, and waits for the tickets to have passed
  WRITES_CLOSED,  // the record layer has been told to send it
} write_state;

// The record layer's struct follows this one, in the same block.
struct itls_connection {
  connection_context ctx;
  session settled;
  record_layer *records;
  handshake *hs; // NULL once done
  itls_fault failure;
  bool started;
  bool open;
  bool confirmed;
  write_state writes;
  bool stack_holds_secrets; // keys were worked on during this call

  deframer incoming;
  bool awaits_state; // a client that will offload has not had its state yet
  buffer offload;    // to be sent before close_notify
  bool has_offloaded;
  buffer unauthorized; // the first early record, while its sender is being authorized

  uint8_t prefix[MAX_PREFIX_SIZE]; // of the announced message, until its first write
  size_t prefix_size;
  uint32_t payload_left;
  uint32_t early_data_left; // that a client may still write

  // These two are a client's, on datagrams.
  checkpoint *before_hello;
  bool announced_work;
};

// The members of a record_sink.
itls_fault connection_on_message(void *receiver, span message);
itls_fault connection_on_data(void *receiver, span data, bool early);
itls_fault connection_on_close(void *receiver);
bool connection_is_paused(const void *receiver);

// Every call that can fail returns through this.
itls_fault connection_conclude(itls_connection *connection, itls_fault fault);
// Sends close_notify, if it has been asked for and nothing holds it back.
itls_fault connection_close_if_due(itls_connection *connection);
// A client has heard that it was accepted. `is_last` says that no ticket is still to come.
itls_fault connection_note_acceptance(itls_connection *connection, bool is_last);
// The largest message that one record holds, or 0 if a message may span records.
uint32_t connection_message_limit(const itls_connection *connection);

const record_sink *connection_datagram_sink(void);
void connection_drop_checkpoint(itls_connection *connection);

static inline bool is_client(const itls_connection *connection) { return !is_server(&connection->ctx); }

static inline size_t record_capacity(const itls_connection *connection) {
  return connection->records->kind->capacity(connection->records);
}

static inline bool carries_messages(const itls_connection *connection) {
  return connection->settled.alpn.size == 0 && session_has_names(&connection->settled);
}

#endif
