// A connection joins a handshake to a record layer, and outlives the handshake.
#ifndef ITLS_CONNECTION_CONNECTION_H
#define ITLS_CONNECTION_CONNECTION_H

#include "handshake/handshake.h"
#include "stream/framing.h"
#include "stream/stream.h"

struct itls_connection {
  context ctx;
  session settled;
  stream records;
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

static inline bool carries_messages(const itls_connection *connection) {
  return connection->settled.alpn.size == 0 && session_has_names(&connection->settled);
}

#endif
