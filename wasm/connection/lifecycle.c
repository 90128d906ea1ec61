// Making, configuring, asking about and ending a connection.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"

itls_connection *itls_new(itls_role role, itls_keyring *keyring) {
  itls_connection *connection = keyring == NULL || keyring->sealed ? memory_alloc(sizeof *connection) : NULL;
  if (connection == NULL) {
    return NULL;
  }
  connection->ctx = (context){
      .owner = connection,
      .role = role,
      .number = {[ITLS_NUMBER_SCHEME] = SCHEME_SCK,
                 [ITLS_NUMBER_CLOCK_TOLERANCE] = 300,
                 [ITLS_NUMBER_TICKET_LIFETIME] = 86400,
                 [ITLS_NUMBER_TICKET_WINDOW] = 30,
                 [ITLS_NUMBER_CONTACT_WINDOW] = 30,
                 [ITLS_NUMBER_MAX_EARLY_DATA] = BASE_EARLY_DATA_LIMIT,
                 [ITLS_NUMBER_MAX_MESSAGE] = 1 << 24,
                 [ITLS_NUMBER_RESUMPTION_LIFETIME] = 86400,
                 [ITLS_NUMBER_MAX_PUZZLE] = 22,
                 [ITLS_NUMBER_NETWORK_MS] = 400,
                 [ITLS_NUMBER_COMPUTE_MS] = 5000},
  };
  stream_start(&connection->records, &connection->ctx, &CONNECTION_SINK, connection);
  connection->hs =
      handshake_new(&connection->ctx, &connection->records.as_channel, &connection->settled, keyring);
  if (connection->hs == NULL) {
    itls_free(connection);
    return NULL;
  }
  return connection;
}

// Leaves the facts, which a host may want for its error message.
static void drop_secrets(itls_connection *connection) {
  handshake_free(connection->hs);
  connection->hs = NULL;
  stream_end(&connection->records);
  connection_drop_checkpoint(connection);
  datagram_free(connection->datagrams);
  connection->datagrams = NULL;
  buffer_free(&connection->unauthorized);
  buffer_free(&connection->offload);
  resumption_wipe(&connection->settled.resumption);
  wipe(&connection->settled.exporter, sizeof connection->settled.exporter);
}

void itls_free(itls_connection *connection) {
  if (connection != NULL) {
    drop_secrets(connection);
    session_release(&connection->settled);
    memory_free(connection, sizeof *connection);
    wipe_stack();
  }
}

static bool send_fatal_alert(itls_connection *connection, uint8_t alert) {
  datagram *datagrams = connection->datagrams;
  if (uses_datagrams(&connection->ctx)) {
    bool peer_knows_us = datagrams != NULL && (!is_client(connection) || datagrams->plaintext_sequence > 0);
    return peer_knows_us && datagrams->close != CLOSE_SENT &&
           datagram_send_alert(datagrams, alert) == ITLS_OK;
  }
  stream *records = &connection->records;
  bool peer_knows_us = !is_client(connection) || records->hello_passed;
  return peer_knows_us && !records->write_closed && stream_send_alert(records, alert) == ITLS_OK;
}

static NOINLINE void fail(itls_connection *connection, itls_fault fault) {
  connection->failure = fault == ITLS_FAULT_MISUSE ? ITLS_FAULT_INTERNAL : fault;
  uint8_t alert = fault_alert(connection->failure);
  if (alert != ALERT_NONE && send_fatal_alert(connection, alert)) {
    emit(&connection->ctx, ITLS_EVENT_ALERT_SENT, alert, 0, NO_BYTES);
  }
  drop_secrets(connection);
}

itls_fault connection_conclude(itls_connection *connection, itls_fault fault) {
  if (fault != ITLS_OK) {
    fail(connection, fault);
  }
  if (fault != ITLS_OK || connection->stack_is_hot) {
    connection->stack_is_hot = false;
    wipe_stack();
  }
  return connection->failure;
}

itls_fault itls_abort(itls_connection *connection, itls_fault fault) {
  TRY(connection->failure);
  return connection_conclude(connection, fault == ITLS_OK ? ITLS_FAULT_INTERNAL : fault);
}

itls_fault itls_set_number(itls_connection *connection, itls_number_option option, uint32_t value) {
  TRY(connection->failure);
  REQUIRE(!connection->started && (unsigned)option < ITLS_NUMBER_COUNT, MISUSE);
  REQUIRE(option != ITLS_NUMBER_SCHEME || scheme_by_id(value) != NULL, MISUSE);
  connection->ctx.number[option] = value;
  return ITLS_OK;
}

static bool suites_are_known(span list) {
  for (size_t i = 0; i + 1 < list.size; i += 2) {
    if (suite_by_id(list_first_u16((span){list.data + i, 2})) == NULL) {
      return false;
    }
  }
  return list.size % 2 == 0;
}

itls_fault itls_set_bytes(itls_connection *connection, itls_bytes_option option, const uint8_t *bytes,
                          size_t size) {
  span value = {bytes, size};
  TRY(connection->failure);
  REQUIRE(!connection->started && (unsigned)option < ITLS_BYTES_COUNT, MISUSE);
  REQUIRE(option != ITLS_BYTES_SUITES || suites_are_known(value), MISUSE);
  REQUIRE(option != ITLS_BYTES_ALPN || list_of_names_is_valid(value), MISUSE);
  REQUIRE(option != ITLS_BYTES_SEALING_KEYS || size % ITLS_SEALING_KEY_SIZE == 0, MISUSE);
  buffer *stored = &connection->hs->option[option];
  buffer_free(stored);
  put_bytes(stored, value);
  return connection_conclude(connection, stored->fault);
}

void itls_set_time(itls_connection *connection, double unix_seconds) {
  const double latest = 1e15; // also keeps NaN and infinity out of the conversion
  connection->ctx.now = unix_seconds >= 0 && unix_seconds <= latest ? (int64_t)unix_seconds : 0;
}

static const party *party_of(const itls_connection *connection, bool own) {
  return is_client(connection) == own ? &connection->settled.client : &connection->settled.server;
}

uint32_t itls_number(const itls_connection *connection, itls_fact fact) {
  const session *settled = &connection->settled;
  switch (fact) {
  case ITLS_FACT_MODE:
    return settled->mode;
  case ITLS_FACT_EARLY_DATA:
    return settled->early_data;
  case ITLS_FACT_EARLY_REASON:
    return settled->early_reason;
  case ITLS_FACT_SCHEME:
    return settled->scheme == NULL || !session_has_names(settled) ? 0 : settled->scheme->id;
  case ITLS_FACT_SUITE:
    return settled->suite == NULL ? 0 : settled->suite->id;
  case ITLS_FACT_RESUMPTION:
    return settled->mode == ITLS_MODE_RESUMED ? settled->resumption.from : ITLS_RESUMPTION_NONE;
  case ITLS_FACT_PEER_EPOCH:
  case ITLS_FACT_OWN_EPOCH:
    return party_of(connection, fact == ITLS_FACT_OWN_EPOCH)->epoch;
  case ITLS_FACT_DELIVERY:
    return settled->delivery;
  case ITLS_FACT_MESSAGE_LIMIT:
    return connection->datagrams == NULL ? 0 : connection_message_limit(connection);
  default:
    return 0;
  }
}

const uint8_t *itls_bytes(const itls_connection *connection, itls_fact fact, size_t *size) {
  const session *settled = &connection->settled;
  const party *who = party_of(connection, fact == ITLS_FACT_OWN_AUTHORITY);
  bool has_authority = session_has_names(settled) && who->authority != NULL;
  span bytes = NO_BYTES;
  if (fact == ITLS_FACT_PEER_NAME && session_has_names(settled)) {
    bytes = short_bytes_span(&who->name);
  } else if (fact == ITLS_FACT_PEER_DOMAIN && has_authority) {
    bytes = who->authority->domain;
  } else if ((fact == ITLS_FACT_PEER_AUTHORITY || fact == ITLS_FACT_OWN_AUTHORITY) && has_authority) {
    size_t params_size = 0;
    bytes.data = itls_authority_bytes(who->authority, ITLS_AUTHORITY_PARAMS, &params_size);
    bytes.size = params_size;
  } else if (fact == ITLS_FACT_CLAIMED_AUTHORITY && settled->has_claim) {
    bytes = SPAN_OF(settled->claimed_authority);
  } else if (fact == ITLS_FACT_ALPN) {
    bytes = short_bytes_span(&settled->alpn);
  } else if (fact == ITLS_FACT_HELLO_ID) {
    bytes = SPAN_OF(settled->hello_id);
  }
  *size = bytes.size;
  return bytes.data;
}

itls_fault itls_export(itls_connection *connection, const uint8_t *label, size_t label_size,
                       const uint8_t *context_bytes, size_t context_size, uint8_t *out, size_t size) {
  TRY(connection->failure);
  const secret *exporter = &connection->settled.exporter;
  REQUIRE(connection->open && label_size <= MAX_LABEL_SIZE && size <= 255 * (size_t)exporter->value.size,
          MISUSE);
  export_keying_material(exporter, (span){label, label_size}, (span){context_bytes, context_size}, out, size);
  wipe_stack();
  return ITLS_OK;
}
