// Starting a connection, and all that input and answers set in motion.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"
#include "handshake/client/early.h"
#include "handshake/client/identity.h"
#include "handshake/client/resumption.h"
#include "handshake/server/resumption.h"

enum { MAX_TICKET_LIFETIME = 604800 }; // RFC 8446, section 4.6.1

static void announce(itls_connection *connection, bool *state, itls_event event) {
  if (!*state) {
    *state = true;
    emit(&connection->ctx, event, 0, 0, NO_BYTES);
  }
}

static itls_fault deliver(itls_connection *connection, span data, bool early) {
  if (carries_messages(connection)) {
    TRY(deframe(&connection->incoming, &connection->ctx, data, early));
    REQUIRE(connection->datagrams == NULL || deframer_is_between_messages(&connection->incoming),
            MESSAGE_CUT_SHORT);
    return ITLS_OK;
  }
  if (data.size > 0) {
    emit(&connection->ctx, ITLS_EVENT_DATA, early, 0, data);
  }
  return ITLS_OK;
}

// A client learns that it was accepted from the first thing it reads after the handshake. That is a ticket,
// or else an empty record. On datagrams the ACK of its Finished says as much.
static itls_fault confirm_client(itls_connection *connection, bool state_is_missing) {
  announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  if (connection->datagrams == NULL && (connection->records.writing.sequence == 0 || state_is_missing)) {
    TRY(stream_write(&connection->records, NO_BYTES, NO_BYTES));
  }
  return connection_close_if_due(connection);
}

// Acts on whatever a step of the handshake has settled.
static itls_fault after_step(itls_connection *connection) {
  handshake *hs = connection->hs;
  // A client that asked for resumption may hold its close back until it hears that no state is coming.
  datagram *datagrams = connection->datagrams;
  bool has_ticket = datagrams != NULL ? datagrams->pieces != NULL : connection->records.flight.size > 0;
  bool state_is_missing = hs->server.hello.ext.resumption.kinds.size > 0 && !has_ticket;
  TRY(stream_flush(&connection->records));
  if (hs->done || hs->server.authorized) {
    announce(connection, &connection->open, ITLS_EVENT_OPEN);
    itls_fault fault = deliver(connection, buffer_span(&connection->unauthorized), true);
    buffer_free(&connection->unauthorized);
    TRY(fault);
  }
  if (!hs->done) {
    return ITLS_OK;
  }
  if (datagrams != NULL) {
    datagram_establish(datagrams, state_is_missing);
    connection_drop_checkpoint(connection);
  }
  handshake_free(hs);
  connection->hs = NULL;
  connection->awaits_state = is_client(connection) && client_may_offload(&connection->settled);
  return is_client(connection) ? ITLS_OK : confirm_client(connection, state_is_missing);
}

itls_fault connection_note_acceptance(itls_connection *connection, bool is_last) {
  if (!is_client(connection)) {
    return ITLS_OK;
  }
  announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  connection->awaits_state &= !is_last;
  return connection_close_if_due(connection);
}

static itls_fault on_ticket(itls_connection *connection, span message) {
  session *settled = &connection->settled;
  // A client sends one only to offload its state.
  bool expected = is_client(connection) || settled->resumption.next == ITLS_RESUMPTION_CLIENT_OFFLOAD;
  REQUIRE(expected && message.data[0] == NEW_SESSION_TICKET, UNEXPECTED_MESSAGE);
  new_session_ticket ticket;
  TRY(decode_new_session_ticket(&(parse){0}, message, &ticket));
  if (!is_client(connection)) {
    return server_keep_offloaded(&connection->ctx, settled, &ticket);
  }
  REQUIRE(ticket.lifetime <= MAX_TICKET_LIFETIME, BAD_TICKET);
  // A plain TLS server's tickets are not used.
  if (session_has_names(settled) && (ticket.ext.present & HAS_IDENTITY_SHARE) != 0) {
    TRY(client_keep_ticket(&connection->ctx, settled, &ticket));
  } else if (session_has_names(settled) && (ticket.ext.present & HAS_RESUMPTION) != 0) {
    TRY(client_keep_state(&connection->ctx, settled, &ticket, &connection->offload));
  }
  return connection_note_acceptance(connection, true);
}

static itls_fault on_message(void *receiver, span message) {
  itls_connection *connection = receiver;
  handshake *hs = connection->hs;
  connection->stack_is_hot = true;
  if (hs == NULL) {
    return on_ticket(connection, message);
  }
  // Early data holds whole messages only.
  REQUIRE(deframer_is_between_messages(&connection->incoming), MESSAGE_CUT_SHORT);
  connection->early_data_left = 0;
  TRY(is_client(connection) ? client_receive(hs, message) : server_receive(hs, message));
  return after_step(connection);
}

static itls_fault on_data(void *receiver, span data, bool early) {
  itls_connection *connection = receiver;
  if (connection->open) {
    TRY(connection_note_acceptance(connection, data.size == 0));
    return deliver(connection, data, early);
  }
  REQUIRE(early, UNEXPECTED_RECORD);
  put_bytes(&connection->unauthorized, data);
  TRY(connection->unauthorized.fault);
  return server_ask_authorization(connection->hs);
}

static itls_fault on_close(void *receiver) {
  itls_connection *connection = receiver;
  REQUIRE(deframer_is_between_messages(&connection->incoming), MESSAGE_CUT_SHORT);
  if (connection->has_offloaded) {
    emit(&connection->ctx, ITLS_EVENT_TICKET, 0, 0, NO_BYTES);
  }
  TRY(connection_note_acceptance(connection, true));
  emit(&connection->ctx, ITLS_EVENT_PEER_CLOSED, 0, 0, NO_BYTES);
  return ITLS_OK;
}

const stream_sink CONNECTION_SINK = {on_message, on_data, on_close};

static NOINLINE itls_fault start(itls_connection *connection, bool early, uint32_t early_size) {
  handshake *hs = connection->hs;
  TRY(uses_datagrams(&connection->ctx) ? connection_use_datagrams(connection) : ITLS_OK);
  if (!is_client(connection)) {
    server_start(hs);
    return ITLS_OK;
  }
  if (option_bytes(hs, ITLS_BYTES_ALPN).size == 0 && hs->keyring != NULL) {
    uint8_t prefix[MAX_PREFIX_SIZE];
    size_t prefix_size = prefix_encode(prefix, ITLS_KIND_BINARY, early_size).size;
    early_size = early_size > UINT32_MAX - prefix_size ? UINT32_MAX : early_size + (uint32_t)prefix_size;
  }
  TRY(client_start(hs, early ? &early_size : NULL));
  connection->early_data_left = connection->settled.early_data == ITLS_EARLY_OFFERED ? early_size : 0;
  return stream_flush(&connection->records);
}

itls_fault itls_start(itls_connection *connection, bool early, uint32_t early_size) {
  TRY(connection->failure);
  REQUIRE(!connection->started && option_bytes(connection->hs, ITLS_BYTES_SUITES).size > 0, MISUSE);
  connection->started = true;
  connection->stack_is_hot = true;
  return connection_conclude(connection, start(connection, early, early_size));
}

itls_fault itls_work_ahead(itls_connection *connection) {
  TRY(connection->failure);
  connection->stack_is_hot = is_client(connection) && connection->started && connection->hs != NULL &&
                             !is_paused(connection) && client_work_ahead(connection->hs);
  return connection_conclude(connection, ITLS_OK);
}

itls_fault itls_receive(itls_connection *connection, const uint8_t *bytes, size_t size, size_t *taken) {
  *taken = 0;
  TRY(connection->failure);
  REQUIRE(connection->started, MISUSE);
  span input = {bytes, size};
  if (connection->datagrams != NULL) {
    *taken = size;
    return connection_conclude(connection, datagram_read(connection->datagrams, input));
  }
  itls_fault fault = ITLS_OK;
  while (fault == ITLS_OK && input.size > 0 && !is_paused(connection)) {
    fault = stream_read(&connection->records, &input);
  }
  *taken = size - input.size;
  return connection_conclude(connection, fault);
}

static NOINLINE itls_fault answer(itls_connection *connection, itls_fault refusal, span bytes) {
  handshake *hs = connection->hs;
  continuation next = hs->paused;
  hs->paused = NULL;
  TRY(next(hs, refusal, bytes));
  if (!is_client(connection)) {
    TRY(server_work_on_hello(hs));
  }
  TRY(after_step(connection));
  return connection->datagrams != NULL && !is_paused(connection) ? datagram_resume(connection->datagrams)
                                                                 : ITLS_OK;
}

itls_fault itls_answer(itls_connection *connection, itls_fault refusal, const uint8_t *bytes, size_t size) {
  TRY(connection->failure);
  REQUIRE(is_paused(connection), MISUSE);
  connection->stack_is_hot = true;
  return connection_conclude(connection, answer(connection, refusal, (span){bytes, size}));
}
