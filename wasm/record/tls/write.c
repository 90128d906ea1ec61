// The writing half of the record layer, and the channel that the handshake drives.
#include "common/fault.h"
#include "common/memory.h"
#include "handshake/messages/messages.h"
#include "record/tls/stream.h"

enum { WARNING = 1, FATAL = 2 };

// head || body fits one record.
static itls_fault send_record(stream *records, traffic *keys, content_type type, span head, span body) {
  uint8_t record[MAX_RECORD];
  size_t size = head.size + body.size;
  span_copy(record + RECORD_HEADER_SIZE, head);
  span_copy(record + RECORD_HEADER_SIZE + head.size, body);
  TRY(traffic_seal(keys, type, record, &size));
  trace_record(records->ctx, true, keys->level, (uint8_t)type, size);
  emit(records->ctx, ITLS_EVENT_OUTPUT, 0, 0, (span){record, size});
  return ITLS_OK;
}

itls_fault stream_flush(stream *records) {
  itls_fault fault = records->flight.fault;
  for (span rest = buffer_span(&records->flight); fault == ITLS_OK && rest.size > 0;) {
    fault = send_record(records, &records->writing, HANDSHAKE, NO_BYTES, span_take(&rest, MAX_PLAINTEXT));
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
  TRY(send_handshake(&records->as_channel, SPAN_OF(message)));
  TRY(stream_flush(records));
  return traffic_update(&records->writing);
}

// A key that has protected no data loses nothing by waiting, and RFC 8446, section 4.6.3, lets one update
// answer many. Time alone is no safe pace, because a peer that has stalled reads its backlog at once. So a
// side that only listens asks again when its last request has been answered, and at most once a second.
itls_fault stream_update_keys(stream *records, bool ask_peer) {
  records->update = add_wish(records->update, ask_peer);
  bool may_ask = ask_peer && !records->awaits_answer && records->asked_at != records->ctx->now;
  return records->updates_since_data < MAX_IDLE_RECORDS / 2 || may_ask ? send_key_update(records) : ITLS_OK;
}

itls_fault stream_write(stream *records, span head, span body) {
  REQUIRE(records->writing.level == ITLS_LEVEL_EARLY || records->writing.level == ITLS_LEVEL_APPLICATION,
          INTERNAL);
  TRY(stream_flush(records));
  do {
    if (records->update != UPDATE_NONE || traffic_is_worn(&records->writing, records->ctx)) {
      TRY(send_key_update(records));
    }
    if (head.size + body.size > 0) {
      records->updates_since_data = 0;
    }
    span piece = span_take(&body, MAX_PLAINTEXT - head.size);
    TRY(send_record(records, &records->writing, APPLICATION_DATA, head, piece));
    head = NO_BYTES;
  } while (body.size > 0);
  return ITLS_OK;
}

itls_fault stream_send_alert(stream *records, uint8_t description) {
  if (records->write_closed) {
    return ITLS_OK;
  }
  records->write_closed = true;
  const uint8_t alert[] = {description == ALERT_CLOSE_NOTIFY ? WARNING : FATAL, description};
  // Until a client has read the ServerHello it cannot know that the server holds its early key.
  traffic plaintext = {0};
  bool in_clear =
      records->writing.level == ITLS_LEVEL_EARLY && records->reading.level == ITLS_LEVEL_PLAINTEXT;
  return send_record(records, in_clear ? &plaintext : &records->writing, ALERT, NO_BYTES, SPAN_OF(alert));
}

static itls_fault write_with(channel *self, itls_level level, const cipher_suite *suite, const secret *from) {
  stream *records = (stream *)self;
  TRY(stream_flush(records));
  return traffic_start(&records->writing, level, suite, from,
                       records->ctx->number[ITLS_NUMBER_HOST_AEAD_FROM]);
}

static itls_fault read_with(channel *self, itls_level level, const cipher_suite *suite, const secret *from) {
  stream *records = (stream *)self;
  records->skips_early_data = false;
  return traffic_start(&records->reading, level, suite, from,
                       records->ctx->number[ITLS_NUMBER_HOST_AEAD_FROM]);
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
  TRY(stream_flush(records));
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

void stream_start(stream *records, const context *ctx, const stream_sink *sink, void *receiver) {
  *records = (stream){.as_channel = {&TLS_1_3, NULL}, .ctx = ctx, .sink = sink, .receiver = receiver};
}

void stream_end(stream *records) {
  buffer_free(&records->flight);
  buffer_free(&records->partial_record);
  buffer_free(&records->partial_message);
  wipe(&records->reading, sizeof records->reading);
  wipe(&records->writing, sizeof records->writing);
}
