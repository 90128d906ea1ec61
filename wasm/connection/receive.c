// Starting a connection, and all that input and answers set in motion.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"
#include "handshake/client_early.h"

static bool is_client(const itls_connection *connection) { return connection->ctx.role == ITLS_ROLE_CLIENT; }

static bool is_paused(const itls_connection *connection) {
  return connection->hs != NULL && connection->hs->paused;
}

static void announce(itls_connection *connection, bool *state, itls_event event) {
  if (!*state) {
    *state = true;
    emit(&connection->ctx, event, 0, 0, NO_BYTES);
  }
}

static itls_fault deliver(itls_connection *connection, span data, bool early) {
  if (carries_messages(connection)) {
    return deframe(&connection->incoming, &connection->ctx, data, early);
  }
  if (data.size > 0) {
    emit(&connection->ctx, ITLS_EVENT_DATA, early, 0, data);
  }
  return ITLS_OK;
}

// A client learns that it was accepted from the first thing it reads after the handshake. That is a ticket,
// or else an empty record.
static itls_fault confirm_client(itls_connection *connection) {
  announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  if (connection->records.writing.sequence == 0) {
    TRY(stream_write(&connection->records, NO_BYTES, NO_BYTES));
  }
  return connection->closing ? stream_send_alert(&connection->records, ALERT_CLOSE_NOTIFY) : ITLS_OK;
}

// Acts on whatever a step of the handshake has settled.
static itls_fault after_step(itls_connection *connection) {
  handshake *hs = connection->hs;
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
  handshake_free(hs);
  connection->hs = NULL;
  return is_client(connection) ? ITLS_OK : confirm_client(connection);
}

static void note_acceptance(itls_connection *connection) {
  if (is_client(connection)) {
    announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  }
}

static itls_fault on_message(void *receiver, span message) {
  itls_connection *connection = receiver;
  handshake *hs = connection->hs;
  connection->stack_is_hot = true;
  if (hs == NULL) {
    REQUIRE(is_client(connection) && message.data[0] == NEW_SESSION_TICKET, UNEXPECTED_MESSAGE);
    TRY(client_keep_ticket(&connection->ctx, &connection->settled, message));
    note_acceptance(connection);
    return ITLS_OK;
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
    note_acceptance(connection);
    return deliver(connection, data, early);
  }
  REQUIRE(early, UNEXPECTED_RECORD);
  put_bytes(&connection->unauthorized, data);
  TRY(connection->unauthorized.fault);
  server_ask_authorization(connection->hs);
  return ITLS_OK;
}

static itls_fault on_close(void *receiver) {
  itls_connection *connection = receiver;
  REQUIRE(deframer_is_between_messages(&connection->incoming), MESSAGE_CUT_SHORT);
  note_acceptance(connection);
  emit(&connection->ctx, ITLS_EVENT_PEER_CLOSED, 0, 0, NO_BYTES);
  return ITLS_OK;
}

const stream_sink CONNECTION_SINK = {on_message, on_data, on_close};

static NOINLINE itls_fault start(itls_connection *connection, bool early, uint32_t early_size) {
  handshake *hs = connection->hs;
  if (!is_client(connection)) {
    return server_start(hs);
  }
  if (option_bytes(hs, ITLS_BYTES_ALPN).size == 0) {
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

itls_fault itls_receive(itls_connection *connection, const uint8_t *bytes, size_t size, size_t *taken) {
  *taken = 0;
  TRY(connection->failure);
  REQUIRE(connection->started, MISUSE);
  span input = {bytes, size};
  itls_fault fault = ITLS_OK;
  while (fault == ITLS_OK && input.size > 0 && !is_paused(connection)) {
    fault = stream_read(&connection->records, &input);
  }
  *taken = size - input.size;
  return connection_conclude(connection, fault);
}

static NOINLINE itls_fault answer(itls_connection *connection, itls_fault refusal, span bytes) {
  TRY(server_answer(connection->hs, refusal, bytes));
  return after_step(connection);
}

itls_fault itls_answer(itls_connection *connection, itls_fault refusal, const uint8_t *bytes, size_t size) {
  TRY(connection->failure);
  REQUIRE(is_paused(connection), MISUSE);
  connection->stack_is_hot = true;
  return connection_conclude(connection, answer(connection, refusal, (span){bytes, size}));
}
