// The exports of itls/connection.h. The host reads itls_info and itls_route from the module's memory.
#include "ports/wasm/options.h"

// A time that no integer holds becomes one that the library refuses or ignores.
static int64_t whole(double time) { return time >= 0 && time <= 1e15 ? (int64_t)time : -1; }

EXPORT(itls_fault, connection_new, itls_connection **out, itls_role role, itls_keyring *keyring,
       const flat_option *options, size_t count) {
  itls_config config;
  itls_config_init(&config, role);
  config.keyring = keyring;
  config.post_quantum = ITLS_POST_QUANTUM_OFF; // until the host says that it has that module
  return apply_options(&config, options, count) ? itls_connection_new(out, port_context, &config)
                                                : ITLS_FAULT_MISUSE;
}

EXPORT(void, get_info, const itls_connection *connection, itls_info *out) {
  *out = itls_get_info(connection);
}

EXPORT(void, set_time, itls_connection *connection, double unix_seconds) {
  itls_set_time(connection, whole(unix_seconds));
}

EXPORT(itls_fault, advance, itls_connection *connection, double steady_ms) {
  return itls_advance(connection, (uint64_t)whole(steady_ms));
}

// Only the pause at hand reads the bytes: as one byte of difficulty, a ticket's state, a PSK or a job's
// result.
EXPORT(itls_fault, proceed, itls_connection *connection, itls_fault refusal, const uint8_t *bytes,
       size_t size) {
  itls_answer answer = {.refusal = refusal,
                        .challenges = size == 1,
                        .difficulty = size == 1 ? bytes[0] : 0,
                        .bytes = {bytes, size}};
  answer.psk = decode_psk(answer.bytes);
  return itls_proceed(connection, &answer);
}

EXPORT(itls_fault, export, itls_connection *connection, const uint8_t *label, size_t label_size,
       const uint8_t *context, size_t context_size, uint8_t *out, size_t size) {
  return itls_export(connection, (itls_bytes){label, label_size}, (itls_bytes){context, context_size}, out,
                     size);
}

EXPORT(void, connection_free, itls_connection *connection) { itls_connection_free(connection); }

EXPORT(itls_fault, start, itls_connection *connection) { return itls_start(connection); }

EXPORT(itls_fault, start_early, itls_connection *connection, uint32_t size) {
  return itls_start_early(connection, size);
}

EXPORT(itls_fault, work_ahead, itls_connection *connection) { return itls_work_ahead(connection); }

EXPORT(itls_fault, receive, itls_connection *connection, const uint8_t *bytes, size_t size, size_t *taken) {
  return itls_receive(connection, bytes, size, taken);
}

EXPORT(itls_fault, begin_message, itls_connection *connection, itls_message_kind kind, uint32_t size) {
  return itls_begin_message(connection, kind, size);
}

EXPORT(itls_fault, write, itls_connection *connection, const uint8_t *bytes, size_t size) {
  return itls_write(connection, bytes, size);
}

EXPORT(itls_fault, update_keys, itls_connection *connection, bool ask_peer) {
  return itls_update_keys(connection, ask_peer);
}

EXPORT(itls_fault, close, itls_connection *connection) { return itls_close(connection); }

EXPORT(itls_fault, abort, itls_connection *connection, itls_fault fault) {
  return itls_abort(connection, fault);
}

EXPORT(itls_fault, set_source, itls_connection *connection, const uint8_t *address, size_t size) {
  return itls_set_source(connection, address, size);
}

EXPORT(itls_fault, set_close_message, itls_connection *connection, const uint8_t *bytes, size_t size) {
  return itls_set_close_message(connection, bytes, size);
}

EXPORT(itls_fault, inspect_datagram, itls_route *out, const uint8_t *bytes, size_t size, size_t id_size) {
  return itls_inspect_datagram(out, bytes, size, id_size);
}
