// What the application writes: data, key updates and the close.
#include "common/fault.h"
#include "connection/connection.h"

static bool is_between_messages(const itls_connection *connection) {
  return connection->prefix_size == 0 && connection->payload_left == 0;
}

static bool may_write(const itls_connection *connection, uint64_t size) {
  bool fits_early = connection->early_data_left > 0 && size <= connection->early_data_left;
  return connection->writes == WRITES_OPEN && (connection->open || fits_early);
}

uint32_t connection_message_limit(const itls_connection *connection) {
  uint32_t capacity = (uint32_t)record_capacity(connection);
  uint32_t size = capacity;
  uint8_t prefix[MAX_PREFIX_SIZE];
  while (size > 0 && carries_messages(connection) &&
         size + prefix_encode(prefix, ITLS_KIND_CONTROL, size).size > capacity) {
    size--;
  }
  return size;
}

itls_fault itls_begin_message(itls_connection *connection, itls_message_kind kind, uint32_t size) {
  TRY(connection->failure);
  REQUIRE(carries_messages(connection) && is_between_messages(connection), MISUSE);
  REQUIRE((unsigned)kind <= ITLS_KIND_CONTROL, MISUSE);
  size_t prefix_size = prefix_encode(connection->prefix, kind, size).size;
  REQUIRE(may_write(connection, (uint64_t)prefix_size + size), MISUSE);
  REQUIRE(record_capacity(connection) == 0 || size <= connection_message_limit(connection), MISUSE);
  connection->prefix_size = prefix_size;
  connection->payload_left = size;
  return ITLS_OK;
}

itls_fault itls_write(itls_connection *connection, const uint8_t *bytes, size_t size) {
  TRY(connection->failure);
  span prefix = {connection->prefix, connection->prefix_size};
  if (prefix.size + size == 0) {
    return ITLS_OK;
  }
  REQUIRE(may_write(connection, prefix.size + size), MISUSE);
  size_t capacity = record_capacity(connection);
  REQUIRE(capacity == 0 || (prefix.size + size <= capacity && size >= connection->payload_left), MISUSE);
  if (carries_messages(connection)) {
    REQUIRE(size <= connection->payload_left, MISUSE);
    connection->payload_left -= (uint32_t)size;
    connection->prefix_size = 0;
  }
  if (!connection->open) {
    connection->early_data_left -= (uint32_t)(prefix.size + size);
    connection->stack_holds_secrets = true;
  }
  record_layer *records = connection->records;
  return connection_conclude(connection, records->kind->write(records, prefix, (span){bytes, size}));
}

itls_fault itls_update_keys(itls_connection *connection, bool ask_peer) {
  TRY(connection->failure);
  REQUIRE(connection->open && connection->writes == WRITES_OPEN, MISUSE);
  return connection_conclude(connection,
                             connection->records->kind->update_keys(connection->records, ask_peer));
}

itls_fault connection_close_if_due(itls_connection *connection) {
  record_layer *records = connection->records;
  if (connection->writes != WRITES_CLOSING || connection->hs != NULL || connection->awaits_state) {
    return ITLS_OK;
  }
  if (connection->offload.size > 0) {
    TRY(records->as_channel.kind->send(&records->as_channel, buffer_span(&connection->offload)));
    connection->has_offloaded = true;
  }
  connection->writes = WRITES_CLOSED;
  return records->kind->close(records);
}

itls_fault itls_close(itls_connection *connection) {
  TRY(connection->failure);
  REQUIRE(connection->open && is_between_messages(connection), MISUSE);
  if (connection->writes == WRITES_OPEN) {
    connection->writes = WRITES_CLOSING;
  }
  return connection_conclude(connection, connection_close_if_due(connection));
}
