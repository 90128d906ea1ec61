// What a connection over datagrams does besides: it keeps time, and survives hellos that are forged.
#include "common/fault.h"
#include "common/memory.h"
#include "connection/connection.h"
#include "record/dtls/datagram.h"

// A client as it was before it read a hello. A ServerHello is proved only by a record under its keys, so
// until one comes, another may take its place.
struct checkpoint {
  handshake hs;
  session settled;
  uint8_t texts[SESSION_TEXTS_SIZE];
  digest tried; // the hello that the present keys came from
};

static datagram *datagrams_of(const itls_connection *connection) { return (datagram *)connection->records; }

static itls_fault copy_state(handshake *hs, session *settled, const handshake *from,
                             const session *from_settled) {
  *settled = *from_settled;
  session_retain(settled);
  return handshake_copy(hs, from);
}

static void release_state(handshake *hs, session *settled) {
  handshake_release_copy(hs);
  session_release(settled);
}

void connection_drop_checkpoint(itls_connection *connection) {
  if (ITLS_WITH_DATAGRAMS && connection->before_hello != NULL) {
    release_state(&connection->before_hello->hs, &connection->before_hello->settled);
    memory_free(heap_of(&connection->ctx), connection->before_hello, sizeof(checkpoint));
    connection->before_hello = NULL;
  }
}

static itls_fault save(itls_connection *connection) {
  checkpoint *saved = connection->before_hello = memory_alloc(heap_of(&connection->ctx), sizeof *saved);
  REQUIRE(saved != NULL, OUT_OF_MEMORY);
  memcpy(saved->texts, connection->settled.texts.data, sizeof saved->texts);
  return copy_state(&saved->hs, &saved->settled, connection->hs, &connection->settled);
}

static itls_fault go_back(itls_connection *connection) {
  checkpoint *saved = connection->before_hello;
  itls_wipe(&saved->tried, sizeof saved->tried);
  datagram_forget_hello(datagrams_of(connection));
  release_state(connection->hs, &connection->settled);
  memcpy(connection->settled.texts.data, saved->texts, sizeof saved->texts);
  return copy_state(connection->hs, &connection->settled, &saved->hs, &saved->settled);
}

static itls_fault take_hello(itls_connection *connection, span message) {
  trace_message(&connection->ctx, false, ITLS_LEVEL_PLAINTEXT, message);
  return connection_on_message(connection, message);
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
  // The pause lets the program send the ACK before the work.
  connection->announced_work =
      connection->ctx.config.datagram.is_slow && !hello.is_retry && !connection->announced_work;
  if (connection->announced_work) {
    *verdict = HELLO_WAITS;
    return pause_before_work(connection->hs, ITLS_PROOF_NONE, 0);
  }
  TRY(saved == NULL ? save(connection) : go_back(connection));
  itls_fault fault = take_hello(connection, message);
  if (fault != ITLS_OK && fault_alert(fault) != ITLS_ALERT_INTERNAL_ERROR) {
    TRY(go_back(connection));
    return datagram_note_refusal(datagrams_of(connection), fault);
  }
  *verdict = HELLO_TAKEN;
  connection->before_hello->tried = print;
  if (hello.is_retry) {
    connection_drop_checkpoint(connection);
  }
  return fault;
}

// A second hello must show that its sender has seen the first, or the retry's cookie.
static NOINLINE itls_fault on_client_hello(itls_connection *connection, span message,
                                           hello_verdict *verdict) {
  const handshake *hs = connection->hs;
  client_hello hello;
  if (decode_client_hello(&(parse){.is_datagram = true}, message, &hello) != ITLS_OK) {
    return ITLS_OK;
  }
  bool is_second = datagrams_of(connection)->hello_seq > 0;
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

const record_sink *connection_datagram_sink(void) {
  static const datagram_sink SINK = {
      {connection_on_message, connection_on_data, connection_on_close, connection_is_paused},
      on_hello,
      on_accepted};
  return &SINK.common;
}

static bool has_datagrams(const itls_connection *connection) {
  return uses_datagrams(&connection->ctx) && connection->started;
}

itls_fault itls_advance(itls_connection *connection, uint64_t steady_ms) {
  TRY(connection->failure);
  REQUIRE(has_datagrams(connection), MISUSE);
  REQUIRE(steady_ms <= UINT64_C(1) << 50, MISUSE);
  if (datagram_is_proved(datagrams_of(connection))) {
    connection_drop_checkpoint(connection);
  }
  if (connection->hs != NULL && connection->hs->announces_work) {
    connection->hs->announces_work = false;
    datagrams_of(connection)->pending.ack_is_due |= connection_is_paused(connection);
  }
  // One more, so that no time is 0.
  return connection_conclude(connection, datagram_advance(datagrams_of(connection), (int64_t)steady_ms + 1));
}

itls_fault itls_set_source(itls_connection *connection, const uint8_t *address, size_t size) {
  TRY(connection->failure);
  REQUIRE(has_datagrams(connection), MISUSE);
  return datagram_set_source(datagrams_of(connection), (span){address, size});
}

itls_fault itls_set_close_message(itls_connection *connection, const uint8_t *bytes, size_t size) {
  TRY(connection->failure);
  REQUIRE(has_datagrams(connection), MISUSE);
  REQUIRE(carries_messages(connection) && connection->writes == WRITES_OPEN, MISUSE);
  // Its record has a length, since close_notify follows.
  uint32_t limit = connection_message_limit(connection);
  REQUIRE(limit >= 2 && size <= limit - 2, MISUSE);
  buffer *message = &datagrams_of(connection)->close_message;
  uint8_t prefix[MAX_PREFIX_SIZE];
  buffer_free(message);
  put_bytes(message, prefix_encode(prefix, ITLS_KIND_CONTROL, (uint32_t)size));
  put_bytes(message, (span){bytes, size});
  return connection_conclude(connection, message->fault);
}
