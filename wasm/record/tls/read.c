// The reading half of the record layer: bytes to records, and records to messages, data and alerts.
#include "common/fault.h"
#include "common/memory.h"
#include "common/reader.h"
#include "handshake/messages/messages.h"
#include "record/room.h"
#include "record/tls/stream.h"

static itls_fault count_idle(stream *records) {
  if (records->idle_since != records->ctx->now) {
    records->idle_since = records->ctx->now;
    records->idle_records = 0;
  }
  REQUIRE(++records->idle_records <= MAX_IDLE_RECORDS, TOO_MANY_IDLE_RECORDS);
  return ITLS_OK;
}

static itls_fault count_early_data(stream *records, size_t size) {
  REQUIRE(size <= records->early_data_left, TOO_MUCH_EARLY_DATA);
  records->early_data_left -= (uint32_t)size;
  return ITLS_OK;
}

static itls_fault on_key_update(stream *records, span message) {
  bool requested = false;
  TRY(decode_key_update(&(parse){0}, message, &requested));
  // An answer is work that this side has asked for.
  bool is_answer = !requested && records->answers_owed > 0;
  TRY(is_answer ? ITLS_OK : count_idle(records));
  records->answers_owed -= is_answer;
  records->awaits_answer &= !is_answer;
  traffic_update(&records->reading);
  return requested && !records->write_closed ? stream_update_keys(&records->as_layer, false) : ITLS_OK;
}

// RFC 8446, section 5.1: these may be followed by a key change, so each must end its record.
static bool ends_its_record(uint8_t type) {
  return type == CLIENT_HELLO || type == SERVER_HELLO || type == END_OF_EARLY_DATA || type == FINISHED ||
         type == KEY_UPDATE;
}

static itls_fault on_message(stream *records, span message, bool more_follows) {
  trace_message(records->ctx, false, records->reading.level, message);
  REQUIRE(!more_follows || !ends_its_record(message.data[0]), DATA_ACROSS_KEY_CHANGE);
  records->hello_passed = true;
  if (message.data[0] == KEY_UPDATE && records->reading.level == ITLS_LEVEL_APPLICATION) {
    return on_key_update(records, message);
  }
  TRY(count_idle(records));
  return records->sink->on_message(records->receiver, message);
}

// Moves bytes from `input` until `into` has `size` of them, or the input runs out.
static bool fill(buffer *into, size_t size, span *input) {
  if (into->size < size) {
    put_bytes(into, span_take(input, size - into->size));
  }
  return into->size >= size;
}

static size_t length_at(span header, size_t offset, size_t width) {
  reader in = reader_start(&(parse){0}, (span){header.data + offset, width});
  return read_uint(&in, width, NULL);
}

static itls_fault on_handshake(stream *records, span content) {
  REQUIRE(content.size > 0, UNEXPECTED_RECORD);
  buffer *message = &records->partial_message;
  while (content.size > 0 && fill(message, MESSAGE_HEADER_SIZE, &content)) {
    size_t size = length_at(buffer_span(message), 1, 3);
    REQUIRE(size <= MAX_HANDSHAKE_MESSAGE, HANDSHAKE_TOO_LARGE);
    if (!fill(message, MESSAGE_HEADER_SIZE + size, &content)) {
      break;
    }
    TRY(on_message(records, buffer_span(message), content.size > 0));
    buffer_free(message);
  }
  return message->fault;
}

static itls_fault on_alert(stream *records, span content, itls_level level) {
  REQUIRE(content.size > 0, UNEXPECTED_RECORD); // RFC 8446, section 5.4
  REQUIRE(content.size == 2, MALFORMED_ALERT);
  uint8_t description = content.data[1];
  if (description == ITLS_ALERT_USER_CANCELED) {
    return count_idle(records); // close_notify follows
  }
  if (description == ITLS_ALERT_CLOSE_NOTIFY && level == ITLS_LEVEL_APPLICATION) {
    REQUIRE(records->partial_message.size == 0, UNEXPECTED_RECORD); // RFC 8446, section 5.1
    records->read_closed = true;
    return records->sink->on_close(records->receiver);
  }
  emit(records->ctx,
       &(itls_event){ITLS_EVENT_PEER_ALERT, .peer_alert = {description, level != ITLS_LEVEL_PLAINTEXT}});
  return ITLS_FAULT_PEER_ALERT;
}

static itls_fault on_data(stream *records, span content, itls_level level) {
  REQUIRE(level == ITLS_LEVEL_EARLY || level == ITLS_LEVEL_APPLICATION, UNEXPECTED_RECORD);
  if (level == ITLS_LEVEL_EARLY) {
    TRY(count_early_data(records, content.size));
  }
  if (content.size == 0) {
    TRY(count_idle(records));
  } else {
    records->idle_records = 0;
  }
  return records->sink->on_data(records->receiver, content, level == ITLS_LEVEL_EARLY);
}

// RFC 8446, section 5: dropped between the first ClientHello and the peer's Finished.
static itls_fault on_change_cipher_spec(stream *records, span content, itls_level level) {
  bool in_time = records->hello_passed && records->reading.level != ITLS_LEVEL_APPLICATION;
  REQUIRE(in_time && level == ITLS_LEVEL_PLAINTEXT && content.size == 1 && content.data[0] == 1,
          UNEXPECTED_RECORD);
  return count_idle(records);
}

static itls_fault on_content(stream *records, uint8_t type, span content, itls_level level) {
  if (type == HANDSHAKE) {
    return on_handshake(records, content);
  }
  if (type == ALERT) {
    return on_alert(records, content, level);
  }
  REQUIRE(records->partial_message.size == 0, UNEXPECTED_RECORD);
  if (type == CHANGE_CIPHER_SPEC) {
    return on_change_cipher_spec(records, content, level);
  }
  REQUIRE(type == APPLICATION_DATA, UNEXPECTED_RECORD);
  return on_data(records, content, level);
}

// A client that refuses the ServerHello has no key to say so with.
static bool takes_plaintext_alert(const stream *records) {
  const traffic *keys = &records->reading;
  return is_server(records->ctx) &&
         (keys->level == ITLS_LEVEL_EARLY || (keys->level == ITLS_LEVEL_HANDSHAKE && keys->sequence == 0));
}

// Counts the data that the record would hold under the largest tag, and at least a byte.
static itls_fault skip_early_record(stream *records, size_t size) {

  trace_record(records->ctx, false, ITLS_LEVEL_EARLY, APPLICATION_DATA, size);
  return count_early_data(records, size > RECORD_OVERHEAD ? size - RECORD_OVERHEAD : 1);
}

static itls_fault on_record(stream *records, uint8_t *record, size_t size) {
  uint8_t type = record[0];
  span content = {record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE};
  itls_level level = records->reading.level;
  if (type != APPLICATION_DATA) {
    REQUIRE(level == ITLS_LEVEL_PLAINTEXT || type == CHANGE_CIPHER_SPEC ||
                (type == ALERT && takes_plaintext_alert(records)),
            UNEXPECTED_RECORD);
    level = ITLS_LEVEL_PLAINTEXT;
  } else if (level == ITLS_LEVEL_PLAINTEXT) {
    return records->skips_early_data ? skip_early_record(records, size) : ITLS_FAULT_UNEXPECTED_RECORD;
  } else {
    itls_fault fault = traffic_open(&records->reading, record, size, &type, &content);
    if (fault == ITLS_FAULT_BAD_RECORD_MAC && records->skips_early_data) {
      return skip_early_record(records, size);
    }
    TRY(fault);
    REQUIRE(channel_may_receive(&records->as_layer.as_channel, level, content.size), RECORD_TOO_LARGE);
    records->skips_early_data = false;
  }
  trace_record(records->ctx, false, level, type, size);
  return on_content(records, type, content, level);
}

// The version is ignored, as section 5.1 demands. The type is judged at once, so that a peer speaking another
// protocol is not waited for.
static itls_fault measure_record(stream *records, span header, size_t *size) {
  uint8_t type = header.data[0];
  if (type < CHANGE_CIPHER_SPEC || type > APPLICATION_DATA) {
    return records->heard_record ? ITLS_FAULT_UNEXPECTED_RECORD : ITLS_FAULT_NOT_TLS;
  }
  records->heard_record = true;
  size_t length = length_at(header, 3, 2);
  REQUIRE(length <= (type == APPLICATION_DATA ? MAX_CIPHERTEXT : MAX_PLAINTEXT), RECORD_TOO_LARGE);
  *size = RECORD_HEADER_SIZE + length;
  // This allows for the largest tag, and spares the buffer. The content's own size is judged later.
  size_t least_content = *size > RECORD_OVERHEAD ? *size - RECORD_OVERHEAD : 0;
  REQUIRE(channel_may_receive(&records->as_layer.as_channel, records->reading.level, least_content),
          RECORD_TOO_LARGE);
  return ITLS_OK;
}

// The caller's bytes are never written to.
static itls_fault open_copy(stream *records, span whole) {
  record_room room;
  TRY(room_take(&room, records->ctx, whole.size));
  span_copy(room.data, whole);
  itls_fault fault = on_record(records, room.data, whole.size);
  room_release(&room, records->ctx, true);
  return fault;
}

// Takes bytes up to the end of one record.
static itls_fault read_record(stream *records, span *input) {
  if (records->read_closed) {
    span_take(input, input->size); // RFC 8446, section 6.1
    return ITLS_OK;
  }
  buffer *partial = &records->partial_record;
  size_t size = 0;
  if (partial->size == 0 && input->size >= RECORD_HEADER_SIZE) {
    TRY(measure_record(records, *input, &size));
    if (size <= input->size) {
      return open_copy(records, span_take(input, size));
    }
  }
  if (fill(partial, RECORD_HEADER_SIZE, input)) {
    TRY(measure_record(records, buffer_span(partial), &size));
    // Growing by steps would need half as much again, but a stranger's five bytes must not take 16 kB.
    if (records->reading.level == ITLS_LEVEL_APPLICATION) {
      buffer_reserve(partial, size);
    }
    if (fill(partial, size, input)) {
      itls_fault fault = on_record(records, partial->data, size);
      buffer_free(partial);
      return fault;
    }
  }
  return partial->fault;
}

itls_fault stream_read(record_layer *self, span *input) {
  stream *records = (stream *)self;
  while (input->size > 0 && !records->sink->is_paused(records->receiver)) {
    TRY(read_record(records, input));
  }
  return ITLS_OK;
}
