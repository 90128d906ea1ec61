// What a connection over datagrams does besides: it keeps time, and survives hellos that are forged.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"

// A client as it was before it read a hello. A ServerHello is proved only by a record under its keys, so
// until one comes, another may take its place.
struct checkpoint {
  handshake hs;
  session settled;
  digest tried; // the hello that the present keys came from
};

static itls_fault copy_state(handshake *hs, session *settled, const handshake *from,
                             const session *from_settled) {
  *hs = *from;
  *settled = *from_settled;
  session_retain(settled);
  // The only buffers that reading a hello changes. The others stay the live handshake's.
  hs->client.psk_identity = hs->client.cookie = (buffer){0};
  put_bytes(&hs->client.psk_identity, buffer_span(&from->client.psk_identity));
  put_bytes(&hs->client.cookie, buffer_span(&from->client.cookie));
  TRY(hs->client.cookie.fault);
  return hs->client.psk_identity.fault;
}

static void release_state(handshake *hs, session *settled) {
  buffer_free(&hs->client.psk_identity);
  buffer_free(&hs->client.cookie);
  session_release(settled);
}

void connection_drop_checkpoint(itls_connection *connection) {
  if (connection->before_hello != NULL) {
    release_state(&connection->before_hello->hs, &connection->before_hello->settled);
    memory_free(connection->before_hello, sizeof(checkpoint));
    connection->before_hello = NULL;
  }
}

static itls_fault save(itls_connection *connection) {
  checkpoint *saved = connection->before_hello = memory_alloc(sizeof *saved);
  REQUIRE(saved != NULL, OUT_OF_MEMORY);
  return copy_state(&saved->hs, &saved->settled, connection->hs, &connection->settled);
}

static itls_fault go_back(itls_connection *connection) {
  checkpoint *saved = connection->before_hello;
  wipe(&saved->tried, sizeof saved->tried);
  datagram_forget_hello(connection->datagrams);
  release_state(connection->hs, &connection->settled);
  return copy_state(connection->hs, &connection->settled, &saved->hs, &saved->settled);
}

static itls_fault take_hello(itls_connection *connection, span message) {
  trace_message(&connection->ctx, false, ITLS_LEVEL_PLAINTEXT, message);
  return CONNECTION_SINK.on_message(connection, message);
}

static itls_fault on_server_hello(itls_connection *connection, span message, hello_verdict *verdict) {
  server_hello hello;
  if (decode_server_hello(&(parse){0}, message, &hello) != ITLS_OK) {
    return ITLS_OK;
  }
  digest print = hash_of(HASH_SHA256, message);
  checkpoint *saved = connection->before_hello;
  if (saved != NULL && span_equal(digest_span(&saved->tried), digest_span(&print))) {
    *verdict = HELLO_TAKEN;
    return ITLS_OK;
  }
  // The pause lets the host send the ACK before the work.
  connection->announced_work =
      connection->ctx.number[ITLS_NUMBER_SLOW] && !hello.is_retry && !connection->announced_work;
  if (connection->announced_work) {
    *verdict = HELLO_WAITS;
    return pause_before_work(connection->hs, ITLS_STANDING_UNPROVEN, 0);
  }
  TRY(saved == NULL ? save(connection) : go_back(connection));
  itls_fault fault = take_hello(connection, message);
  if (fault != ITLS_OK && fault_alert(fault) != ALERT_INTERNAL_ERROR) {
    TRY(go_back(connection));
    return datagram_doubt(connection->datagrams, fault);
  }
  *verdict = HELLO_TAKEN;
  connection->before_hello->tried = print;
  if (hello.is_retry) {
    connection_drop_checkpoint(connection);
  }
  return fault;
}

// A second hello must show that its sender has seen the first, or the retry's cookie.
static itls_fault on_client_hello(itls_connection *connection, span message, hello_verdict *verdict) {
  const handshake *hs = connection->hs;
  client_hello hello;
  if (decode_client_hello(&(parse){.is_datagram = true}, message, &hello) != ITLS_OK) {
    return ITLS_OK;
  }
  bool is_second = connection->datagrams->hello_seq > 0;
  if (hs->retried ? !span_equal(hello.random, SPAN_OF(hs->client_random))
                  : is_second != ((hello.ext.present & HAS_COOKIE) != 0)) {
    return ITLS_OK;
  }
  *verdict = HELLO_TAKEN;
  return take_hello(connection, message);
}

static itls_fault on_hello(void *receiver, span message, hello_verdict *verdict) {
  itls_connection *connection = receiver;
  return (is_client(connection) ? on_server_hello : on_client_hello)(connection, message, verdict);
}

static itls_fault on_accepted(void *receiver) { return connection_note_acceptance(receiver, false); }

static bool waits_for_answer(const void *receiver) { return is_paused(receiver); }

static const datagram_sink DATAGRAM_SINK = {&CONNECTION_SINK, on_hello, on_accepted, waits_for_answer};

itls_fault connection_use_datagrams(itls_connection *connection) {
  uint32_t *number = connection->ctx.number;
  span own_id = option_bytes(connection->hs, ITLS_BYTES_CONNECTION_ID);
  REQUIRE(number[ITLS_NUMBER_MTU] >= MIN_MTU && number[ITLS_NUMBER_MTU] <= MAX_MTU &&
              number[ITLS_NUMBER_NETWORK_MS] > 0 && own_id.size <= MAX_OWN_ID_SIZE,
          MISUSE);
  number[ITLS_NUMBER_MIDDLEBOX] = 0;
  connection->datagrams = datagram_new(&connection->ctx, &DATAGRAM_SINK, connection, own_id,
                                       option_bytes(connection->hs, ITLS_BYTES_ADDRESS));
  REQUIRE(connection->datagrams != NULL, OUT_OF_MEMORY);
  connection->hs->records = &connection->datagrams->as_channel;
  connection->settled.is_datagram = true;
  return ITLS_OK;
}

itls_fault itls_advance(itls_connection *connection, double steady_ms) {
  TRY(connection->failure);
  REQUIRE(connection->datagrams != NULL && steady_ms >= 0 && steady_ms <= 1e15, MISUSE);
  if (datagram_is_proved(connection->datagrams)) {
    connection_drop_checkpoint(connection);
  }
  if (connection->hs != NULL && connection->hs->announces_work) {
    connection->hs->announces_work = false;
    connection->datagrams->news.ack_is_due |= is_paused(connection);
  }
  // One more, so that no time is 0.
  return connection_conclude(connection, datagram_advance(connection->datagrams, (int64_t)steady_ms + 1));
}

itls_fault itls_set_source(itls_connection *connection, const uint8_t *address, size_t size) {
  TRY(connection->failure);
  REQUIRE(connection->datagrams != NULL, MISUSE);
  return datagram_set_source(connection->datagrams, (span){address, size});
}

itls_fault itls_set_farewell(itls_connection *connection, const uint8_t *bytes, size_t size) {
  TRY(connection->failure);
  REQUIRE(connection->datagrams != NULL && carries_messages(connection) && !connection->closing, MISUSE);
  // Its record has a length, since close_notify follows.
  REQUIRE(size + 2 <= connection_message_limit(connection), MISUSE);
  buffer *farewell = &connection->datagrams->farewell;
  uint8_t prefix[MAX_PREFIX_SIZE];
  buffer_free(farewell);
  put_bytes(farewell, prefix_encode(prefix, ITLS_KIND_CONTROL, (uint32_t)size));
  put_bytes(farewell, (span){bytes, size});
  return connection_conclude(connection, farewell->fault);
}

uint32_t connection_message_limit(const itls_connection *connection) {
  uint32_t capacity = (uint32_t)datagram_capacity(connection->datagrams);
  uint32_t size = capacity;
  uint8_t prefix[MAX_PREFIX_SIZE];
  while (carries_messages(connection) &&
         size + prefix_encode(prefix, ITLS_KIND_CONTROL, size).size > capacity) {
    size--;
  }
  return size;
}
