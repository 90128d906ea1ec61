// What the application writes: data, key updates and the close.
#include "common/fault.h"
#include "connection/connection.h"

static bool is_between_messages(const itls_connection *connection) {
  return connection->prefix_size == 0 && connection->payload_left == 0;
}

static bool may_write(const itls_connection *connection, uint64_t size) {
  bool fits_early = connection->early_data_left > 0 && size <= connection->early_data_left;
  return !connection->closing && (connection->open || fits_early);
}

itls_fault itls_begin_message(itls_connection *connection, itls_message_kind kind, uint32_t size) {
  TRY(connection->failure);
  REQUIRE(carries_messages(connection) && is_between_messages(connection), MISUSE);
  REQUIRE((unsigned)kind <= ITLS_KIND_CONTROL, MISUSE);
  size_t prefix_size = prefix_encode(connection->prefix, kind, size).size;
  REQUIRE(may_write(connection, (uint64_t)prefix_size + size), MISUSE);
  REQUIRE(connection->datagrams == NULL || size <= connection_message_limit(connection), MISUSE);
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
  datagram *datagrams = connection->datagrams;
  REQUIRE(datagrams == NULL ||
              (prefix.size + size <= datagram_capacity(datagrams) && size >= connection->payload_left),
          MISUSE);
  if (carries_messages(connection)) {
    REQUIRE(size <= connection->payload_left, MISUSE);
    connection->payload_left -= (uint32_t)size;
    connection->prefix_size = 0;
  }
  if (!connection->open) {
    connection->early_data_left -= (uint32_t)(prefix.size + size);
    connection->stack_is_hot = true;
  }
  span body = {bytes, size};
  return connection_conclude(connection, datagrams != NULL
                                             ? datagram_write(datagrams, prefix, body)
                                             : stream_write(&connection->records, prefix, body));
}

itls_fault itls_update_keys(itls_connection *connection, bool ask_peer) {
  TRY(connection->failure);
  REQUIRE(connection->open && !connection->closing, MISUSE);
  if (connection->datagrams != NULL) {
    datagram_update_keys(connection->datagrams, ask_peer);
    return ITLS_OK;
  }
  return connection_conclude(connection, stream_update_keys(&connection->records, ask_peer));
}

itls_fault connection_close_if_due(itls_connection *connection) {
  stream *records = &connection->records;
  datagram *datagrams = connection->datagrams;
  bool is_closed = datagrams != NULL ? datagrams->close != CLOSE_NONE : records->write_closed;
  if (!connection->closing || connection->hs != NULL || connection->awaits_state || is_closed) {
    return ITLS_OK;
  }
  if (connection->offload.size > 0) {
    channel *out = datagrams != NULL ? &datagrams->as_channel : &records->as_channel;
    TRY(out->kind->send(out, buffer_span(&connection->offload)));
    TRY(stream_flush(records));
    connection->has_offloaded = true;
  }
  if (datagrams != NULL) {
    datagram_close(datagrams);
    return ITLS_OK;
  }
  return stream_send_alert(records, ALERT_CLOSE_NOTIFY);
}

itls_fault itls_close(itls_connection *connection) {
  TRY(connection->failure);
  REQUIRE(connection->open && is_between_messages(connection), MISUSE);
  connection->closing = true;
  return connection_conclude(connection, connection_close_if_due(connection));
}
