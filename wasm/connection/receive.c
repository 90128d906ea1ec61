// Starting a connection, and all that input and answers set in motion.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"
#include "handshake/client/early.h"
#include "handshake/client/identity.h"
#include "handshake/client/resumption.h"
#include "handshake/server/resumption.h"

enum { MAX_TICKET_LIFETIME = 604800 }; // RFC 8446, section 4.6.1

static void announce(itls_connection *connection, bool *state, itls_event_type type) {
  if (!*state) {
    *state = true;
    emit(&connection->ctx, &(itls_event){.type = type});
  }
}

static itls_fault deliver(itls_connection *connection, span data, bool early) {
  if (carries_messages(connection)) {
    TRY(deframe(&connection->incoming, &connection->ctx, data, early));
    REQUIRE(record_capacity(connection) == 0 || deframer_is_between_messages(&connection->incoming),
            MESSAGE_CUT_SHORT);
    return ITLS_OK;
  }
  if (data.size > 0) {
    emit(&connection->ctx, &(itls_event){ITLS_EVENT_DATA, .data = {data, early}});
  }
  return ITLS_OK;
}

bool connection_is_paused(const void *receiver) {
  const itls_connection *connection = receiver;
  return connection->hs != NULL && connection->hs->paused != NULL;
}

// Acts on whatever a step of the handshake has settled.
static itls_fault after_step(itls_connection *connection) {
  handshake *hs = connection->hs;
  record_layer *records = connection->records;
  // A client that asked for resumption may hold its close back until it hears that no state is coming.

  bool state_is_missing =
      hs->server.hello.ext.resumption.kinds.size > 0 && !records->kind->has_flight(records);
  TRY(records->kind->flush(records));
  TRY(hs->server.has_refused ? hs->server.refusal : ITLS_OK);
  if (hs->done || hs->server.authorized) {
    announce(connection, &connection->open, ITLS_EVENT_OPEN);
    itls_fault fault = deliver(connection, buffer_span(&connection->unauthorized), true);
    buffer_free(&connection->unauthorized);
    TRY(fault);
  }
  if (!hs->done) {
    return ITLS_OK;
  }
  connection_drop_checkpoint(connection);
  handshake_free(hs);
  connection->hs = NULL;
  TRY(session_shrink(&connection->settled));
  connection->awaits_state = is_client(connection) && client_may_offload(&connection->settled);
  if (!is_client(connection)) {
    announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  }
  TRY(records->kind->establish(records, state_is_missing));
  return connection_close_if_due(connection);
}

itls_fault connection_note_acceptance(itls_connection *connection, bool is_last) {
  if (!is_client(connection)) {
    return ITLS_OK;
  }
  announce(connection, &connection->confirmed, ITLS_EVENT_CONFIRMED);
  connection->awaits_state &= !is_last;
  return connection_close_if_due(connection);
}

static NOINLINE itls_fault on_ticket(itls_connection *connection, span message) {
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

itls_fault connection_on_message(void *receiver, span message) {
  itls_connection *connection = receiver;
  handshake *hs = connection->hs;
  connection->stack_holds_secrets = true;
  if (hs == NULL) {
    return on_ticket(connection, message);
  }
  // Early data holds whole messages only.
  REQUIRE(deframer_is_between_messages(&connection->incoming), MESSAGE_CUT_SHORT);
  connection->early_data_left = 0;
  TRY(is_client(connection) ? client_receive(hs, message) : server_receive(hs, message));
  return after_step(connection);
}

itls_fault connection_on_data(void *receiver, span data, bool early) {
  itls_connection *connection = receiver;
  if (connection->open) {
    TRY(connection_note_acceptance(connection, data.size == 0));
    return deliver(connection, data, early);
  }
  REQUIRE(early && !is_client(connection), UNEXPECTED_RECORD);
  put_bytes(&connection->unauthorized, data);
  TRY(connection->unauthorized.fault);
  return server_ask_authorization(connection->hs);
}

itls_fault connection_on_close(void *receiver) {
  itls_connection *connection = receiver;
  REQUIRE(deframer_is_between_messages(&connection->incoming), MESSAGE_CUT_SHORT);
  if (connection->has_offloaded) {
    emit(&connection->ctx, &(itls_event){.type = ITLS_EVENT_TICKET});
  }
  TRY(connection_note_acceptance(connection, true));
  emit(&connection->ctx, &(itls_event){.type = ITLS_EVENT_PEER_CLOSED});
  return ITLS_OK;
}

static NOINLINE itls_fault start(itls_connection *connection, bool early, uint32_t early_size) {
  handshake *hs = connection->hs;

  if (!is_client(connection)) {
    server_start(hs);
    return ITLS_OK;
  }
  if (hs->config->alpn.size == 0 && hs->keyring != NULL) {
    uint8_t prefix[MAX_PREFIX_SIZE];
    size_t prefix_size = prefix_encode(prefix, ITLS_KIND_BINARY, early_size).size;
    early_size = early_size > UINT32_MAX - prefix_size ? UINT32_MAX : early_size + (uint32_t)prefix_size;
  }
  TRY(client_start(hs, early ? &early_size : NULL));
  connection->early_data_left = connection->settled.early_data == ITLS_EARLY_OFFERED ? early_size : 0;
  return connection->records->kind->flush(connection->records);
}

static itls_fault start_once(itls_connection *connection, bool early, uint32_t early_size) {
  TRY(connection->failure);
  REQUIRE(!connection->started && (!early || is_client(connection)), MISUSE);
  connection->started = true;
  connection->stack_holds_secrets = true;
  return connection_conclude(connection, start(connection, early, early_size));
}

itls_fault itls_start(itls_connection *connection) { return start_once(connection, false, 0); }

itls_fault itls_start_early(itls_connection *connection, uint32_t size) {
  return start_once(connection, true, size);
}

itls_fault itls_work_ahead(itls_connection *connection) {
  TRY(connection->failure);
  if (!is_client(connection) || connection->hs == NULL || connection_is_paused(connection) ||
      !client_can_work_ahead(connection->hs)) {
    return ITLS_OK;
  }
  connection->stack_holds_secrets = true;
  return connection_conclude(connection, client_work_ahead(connection->hs));
}

itls_fault itls_receive(itls_connection *connection, const uint8_t *bytes, size_t size, size_t *taken) {
  *taken = 0;
  TRY(connection->failure);
  REQUIRE(connection->started, MISUSE);
  span input = {bytes, size};
  itls_fault fault = connection->records->kind->read(connection->records, &input);
  *taken = size - input.size;
  return connection_conclude(connection, fault);
}

static NOINLINE itls_fault proceed(itls_connection *connection, const itls_answer *answer) {
  handshake *hs = connection->hs;
  continuation next = hs->paused;
  hs->paused = NULL;
  TRY(next(hs, answer));
  if (!is_client(connection)) {
    TRY(server_work_on_hello(hs));
  }
  TRY(after_step(connection));
  return connection_is_paused(connection) ? ITLS_OK : connection->records->kind->resume(connection->records);
}

itls_fault itls_proceed(itls_connection *connection, const itls_answer *answer) {
  static const itls_answer GO_ON = {.refusal = ITLS_OK};
  TRY(connection->failure);
  REQUIRE(connection_is_paused(connection), MISUSE);
  connection->stack_holds_secrets = true;
  return connection_conclude(connection, proceed(connection, answer == NULL ? &GO_ON : answer));
}
