// The writing half of the record layer, and the two interfaces through which it is driven.
#include "common/fault.h"
#include "common/memory.h"
#include "handshake/messages/messages.h"
#include "record/room.h"
#include "record/tls/stream.h"

enum { WARNING = 1, FATAL = 2 };

// head || body fits one record.
static itls_fault send_record(stream *records, traffic *keys, content_type type, span head, span body) {
  size_t size = head.size + body.size;
  record_room room;
  TRY(room_take(&room, records->ctx, size + RECORD_OVERHEAD));
  span_copy(room.data + RECORD_HEADER_SIZE, head);
  span_copy(room.data + RECORD_HEADER_SIZE + head.size, body);
  itls_fault fault = traffic_seal(keys, type, room.data, &size);
  if (fault == ITLS_OK) {
    trace_record(records->ctx, true, keys->level, (uint8_t)type, size);
    emit(records->ctx, &(itls_event){ITLS_EVENT_OUTPUT, .output = {.bytes = {room.data, size}}});
  }
  room_release(&room, records->ctx, fault != ITLS_OK);
  return fault;
}

static size_t record_capacity(const stream *records) {
  return channel_sending_limit(&records->as_layer.as_channel, records->writing.level);
}

static itls_fault flush(record_layer *self) {
  stream *records = (stream *)self;
  itls_fault fault = records->flight.fault;
  for (span rest = buffer_span(&records->flight); fault == ITLS_OK && rest.size > 0;) {
    fault = send_record(records, &records->writing, HANDSHAKE, NO_BYTES,
                        span_take(&rest, record_capacity(records)));
  }
  buffer_free(&records->flight);
  return fault;
}

static itls_fault send_handshake(channel *self, span message) {
  stream *records = (stream *)self;
  trace_message(records->ctx, true, records->writing.level, message);
  records->hello_passed = true;
  put_bytes(&records->flight, message);
  return records->flight.fault;
}

static itls_fault send_key_update(stream *records) {
  bool asks = records->update == UPDATE_BOTH;
  const uint8_t message[] = {KEY_UPDATE, 0, 0, 1, asks};
  records->update = UPDATE_NONE;
  records->updates_since_data++;
  if (asks) {
    records->answers_owed += records->answers_owed < UINT32_MAX;
    records->asked_at = records->ctx->now;
    records->awaits_answer = true;
  }
  TRY(send_handshake(&records->as_layer.as_channel, SPAN_OF(message)));
  TRY(flush(&records->as_layer));
  traffic_update(&records->writing);
  return ITLS_OK;
}

// A key that has protected no data loses nothing by waiting, and RFC 8446, section 4.6.3, lets one update
// answer many. Time alone is no safe pace, because a peer that has stalled reads its backlog at once. So a
// side that only listens asks again when its last request has been answered, and at most once a second.
itls_fault stream_update_keys(record_layer *self, bool ask_peer) {
  stream *records = (stream *)self;
  records->update = add_wish(records->update, ask_peer);
  bool may_ask = ask_peer && !records->awaits_answer && records->asked_at != records->ctx->now;
  return records->updates_since_data < MAX_IDLE_RECORDS / 2 || may_ask ? send_key_update(records) : ITLS_OK;
}

// At least one record goes, even for nothing.
static itls_fault write_data(record_layer *self, span head, span body) {
  stream *records = (stream *)self;
  REQUIRE(records->writing.level == ITLS_LEVEL_EARLY || records->writing.level == ITLS_LEVEL_APPLICATION,
          INTERNAL);
  TRY(flush(&records->as_layer));
  do {
    if (records->update != UPDATE_NONE || traffic_is_worn(&records->writing, records->ctx)) {
      TRY(send_key_update(records));
    }
    if (head.size + body.size > 0) {
      records->updates_since_data = 0;
    }
    span piece = span_take(&body, record_capacity(records) - head.size);
    TRY(send_record(records, &records->writing, APPLICATION_DATA, head, piece));
    head = NO_BYTES;
  } while (body.size > 0);
  return ITLS_OK;
}

// Nothing is written after an alert.
static itls_fault send_alert(record_layer *self, uint8_t description) {
  stream *records = (stream *)self;
  records->write_closed = true;
  const uint8_t alert[] = {description == ITLS_ALERT_CLOSE_NOTIFY ? WARNING : FATAL, description};
  // Until a client has read the ServerHello it cannot know that the server holds its early key.
  traffic plaintext = {0};
  bool in_clear =
      records->writing.level == ITLS_LEVEL_EARLY && records->reading.level == ITLS_LEVEL_PLAINTEXT;
  return send_record(records, in_clear ? &plaintext : &records->writing, ALERT, NO_BYTES, SPAN_OF(alert));
}

static itls_fault write_with(channel *self, itls_level level, const cipher_suite *suite, const secret *from) {
  stream *records = (stream *)self;
  TRY(flush(&records->as_layer));
  traffic_start(&records->writing, level, suite, from, &records->ctx->config);
  return ITLS_OK;
}

static itls_fault read_with(channel *self, itls_level level, const cipher_suite *suite, const secret *from) {
  stream *records = (stream *)self;
  records->skips_early_data = false;
  traffic_start(&records->reading, level, suite, from, &records->ctx->config);
  return ITLS_OK;
}

static void expect_early_data(channel *self, uint32_t limit) {
  stream *records = (stream *)self;
  records->skips_early_data = records->reading.level != ITLS_LEVEL_EARLY;
  records->early_data_left = limit;
}

static itls_fault appease_middleboxes(channel *self) {
  stream *records = (stream *)self;
  if (records->appeased) {
    return ITLS_OK;
  }
  records->appeased = true;
  TRY(flush(&records->as_layer));
  const uint8_t one[] = {1};
  return send_record(records, &(traffic){0}, CHANGE_CIPHER_SPEC, NO_BYTES, SPAN_OF(one));
}

static const channel_kind TLS_1_3 = {
    .label_prefix = "tls13 ",
    .version = {3, 4},
    .legacy_version = 0x0303,
    .has_end_of_early_data = true,
    .send = send_handshake,
    .write_with = write_with,
    .read_with = read_with,
    .expect_early_data = expect_early_data,
    .appease_middleboxes = appease_middleboxes,
};

static const uint16_t BUFFERS[] = {offsetof(stream, flight), offsetof(stream, partial_record),
                                   offsetof(stream, partial_message)};

static void start(record_layer *self, const connection_context *ctx, const record_sink *sink,
                  void *receiver) {
  stream *records = (stream *)self;
  *self = (record_layer){{.kind = &TLS_1_3}, &TLS_RECORDS};
  records->ctx = ctx;
  records->sink = sink;
  records->receiver = receiver;
  buffers_start(records, BUFFER_LIST(BUFFERS), heap_of(ctx));
}

static void end(record_layer *self) {
  stream *records = (stream *)self;
  buffers_free(records, BUFFER_LIST(BUFFERS));
  itls_wipe(&records->reading, sizeof records->reading);
  itls_wipe(&records->writing, sizeof records->writing);
}

// The program keeps what comes during a pause, and offers it again.
static itls_fault resume(record_layer *self) {
  (void)self;
  return ITLS_OK;
}

static bool has_flight(const record_layer *self) { return ((const stream *)self)->flight.size > 0; }

// A client learns that it was accepted from the first thing it reads after the handshake. That is a ticket,
// or else an empty record.
static itls_fault establish(record_layer *self, bool says_no_ticket) {
  const stream *records = (stream *)self;
  bool must_speak = is_server(records->ctx) && (records->writing.sequence == 0 || says_no_ticket);
  return must_speak ? write_data(self, NO_BYTES, NO_BYTES) : ITLS_OK;
}

static size_t capacity(const record_layer *self) {
  (void)self;
  return 0;
}

static itls_fault send_close(record_layer *self) {
  TRY(flush(self));
  return send_alert(self, ITLS_ALERT_CLOSE_NOTIFY);
}

static bool may_alert(const record_layer *self) {
  const stream *records = (const stream *)self;
  return (is_server(records->ctx) || records->hello_passed) && !records->write_closed;
}

const record_layer_kind TLS_RECORDS = {
    .size = sizeof(stream),
    .start = start,
    .end = end,
    .read = stream_read,
    .resume = resume,
    .has_flight = has_flight,
    .flush = flush,
    .establish = establish,
    .capacity = capacity,
    .write = write_data,
    .update_keys = stream_update_keys,
    .close = send_close,
    .may_alert = may_alert,
    .send_alert = send_alert,
};
