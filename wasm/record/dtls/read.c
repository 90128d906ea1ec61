// Datagrams to records, and records to their readers. Only an authentic record can end a connection (RFC
// 9147, section 4.5.2).
#include "record/dtls/parts.h"
#include "record/room.h"

// Enough for a first flight from a stranger, and for a burst of data from a peer that is being authorized.
enum { MAX_HELD_UNPROVED = ITLS_MAX_MTU + 1024, MAX_HELD = 65536 };

static itls_fault on_alert(datagram *self, uint64_t epoch, span content) {
  REQUIRE(content.size == 2, MALFORMED_ALERT);
  uint8_t description = content.data[1];
  if (description == ITLS_ALERT_USER_CANCELED) {
    return ITLS_OK;
  }
  if (description == ITLS_ALERT_CLOSE_NOTIFY && epoch >= ITLS_LEVEL_APPLICATION) {
    // Any answer to a repeated one tells the peer that this side is still writing.
    bool is_repeated = self->read_closed;
    self->pending.ack_is_due |= is_repeated;
    self->read_closed = true;
    return is_repeated ? ITLS_OK : self->sink->on_close(self->receiver);
  }
  emit(self->ctx, &(itls_event){ITLS_EVENT_PEER_ALERT, .peer_alert = {description, epoch > 0}});
  return epoch > 0 ? ITLS_FAULT_PEER_ALERT : datagram_note_refusal(self, ITLS_FAULT_PEER_ALERT);
}

static itls_fault on_plaintext(datagram *self, const wire_record *record) {
  uint8_t type = record->whole.data[0];
  if (record->number.epoch != 0 || datagram_is_proved(self)) {
    return ITLS_OK;
  }
  trace_record(self->ctx, false, ITLS_LEVEL_PLAINTEXT, type, record->whole.size);
  if (type == HANDSHAKE) {
    return on_hello_fragments(self, record->number, record->body);
  }
  if (type == ACK) {
    return on_ack(self, 0, record->body);
  }
  bool may_be_refusal = on_client(self) && self->reading == 0 && record->body.size == 2;
  return may_be_refusal ? on_alert(self, 0, record->body) : ITLS_OK;
}

static itls_fault on_data(datagram *self, uint64_t epoch, span content) {
  REQUIRE(epoch != ITLS_LEVEL_HANDSHAKE, UNEXPECTED_RECORD);
  if (epoch == ITLS_LEVEL_EARLY) {
    REQUIRE(content.size <= self->early_data_left, TOO_MUCH_EARLY_DATA);
    self->early_data_left -= (uint32_t)content.size;
  }
  return self->read_closed ? ITLS_OK
                           : self->sink->on_data(self->receiver, content, epoch == ITLS_LEVEL_EARLY);
}

// Early data proves nothing about the path or the hellos: it was written before any reply.
static void note_authentic(datagram *self, const wire_record *record, bool was_held) {
  record_number number = record->number;
  bool is_newest = number.epoch > self->newest.epoch ||
                   (number.epoch == self->newest.epoch && number.sequence > self->newest.sequence);
  is_newest &= number.epoch != ITLS_LEVEL_EARLY;
  if (is_newest) {
    self->newest = number;
    follow_peer(self, record->connection_id, was_held);
    drop_pieces(self, ITLS_LEVEL_PLAINTEXT);
    buffer_free(&self->early);
    buffer_free(&self->hello.bytes);
  }
  self->time.unanswered = 0;
  emit(self->ctx, &(itls_event){ITLS_EVENT_AUTHENTIC, .authentic = {is_newest && !was_held}});
}

static itls_fault on_content(datagram *self, const wire_record *record, span inner) {
  uint8_t type = 0;
  span content = NO_BYTES;
  uint64_t epoch = record->number.epoch;
  TRY(traffic_unpad(inner, &type, &content));
  REQUIRE(channel_may_receive(&self->as_layer.as_channel, level_of(epoch), content.size), RECORD_TOO_LARGE);
  trace_record(self->ctx, false, level_of(epoch), type, record->whole.size);
  switch (type) {
  case APPLICATION_DATA:
    return on_data(self, epoch, content);
  case HANDSHAKE:
    return on_fragments(self, record->number, content);
  case ALERT:
    return on_alert(self, epoch, content);
  default:
    REQUIRE(type == ACK && epoch != ITLS_LEVEL_EARLY, UNEXPECTED_RECORD);
    return on_ack(self, epoch, content);
  }
}

// Section 4.5.3. Half way to the limit the peer is asked for a new key, which starts the count again.
static itls_fault judge_forgeries(datagram *self, const key_epoch *with) {
  uint64_t limit = with->keys.cipher.suite->forgery_limit;
  if (with->forgeries == limit / 2 && with->number == self->reading) {
    datagram_update_keys(self, true);
  }
  if (with->forgeries >= limit) {
    REQUIRE(with->number != self->reading, KEY_WORN_OUT);
    epoch_free(self->ctx, &self->read[with->number % EPOCH_SLOTS]);
  }
  return ITLS_OK;
}

static itls_fault open_record(datagram *self, key_epoch *with, wire_record *record, bool was_held) {
  record_room copy;
  TRY(room_take(&copy, self->ctx, record->whole.size));
  span inner = epoch_open(with, record, copy.data);
  if (inner.size > 0) {
    note_authentic(self, record, was_held);
  }
  itls_fault fault = inner.size > 0 ? on_content(self, record, inner) : judge_forgeries(self, with);
  room_release(&copy, self->ctx, true);
  return fault;
}

static itls_fault on_protected(datagram *self, wire_record *record, bool was_held) {
  key_epoch *with = self->read[record->number.epoch];
  bool is_ahead = record->number.epoch > self->reading;
  if (!is_ahead && !waits_for_answer(self)) {
    return with == NULL ? ITLS_OK : open_record(self, with, record, was_held);
  }
  if (self->held.size + record->whole.size <= (datagram_is_proved(self) ? MAX_HELD : MAX_HELD_UNPROVED)) {
    put_vector(&self->held, 2, record->whole);
  }
  // A client that has the end of a flight without its beginning says so.
  self->pending.fragment |= on_client(self) && self->reading == 0 && !was_held && !waits_for_answer(self);
  return self->held.fault;
}

static itls_fault read_records(datagram *self, span input, bool was_held) {
  wire_record record;
  while (record_split(&input, self->path.own_id.size, &record) &&
         (record.connection_id.size == 0 || is_own_id(self, record.connection_id))) {
    TRY(record.is_protected ? on_protected(self, &record, was_held) : on_plaintext(self, &record));
  }
  return ITLS_OK;
}

itls_fault datagram_resume(datagram *self) {
  itls_fault fault = deliver_messages(self);
  for (uint64_t tried_with = UINT64_MAX; fault == ITLS_OK && tried_with != self->reading;) {
    tried_with = self->reading;
    buffer held = self->held;
    self->held = buffer_for(self->ctx);
    parse state = {0};
    for (reader in = reader_start(&state, buffer_span(&held)); fault == ITLS_OK && reader_has_more(&in);) {
      fault = read_records(self, read_vector(&in, 2, 1, NULL), true);
    }
    buffer_free(&held);
  }
  return fault;
}

itls_fault datagram_read(datagram *self, span input) {
  uint64_t reading = self->reading;
  self->address.last_size = input.size;
  self->path.allowance += (uint64_t)AMPLIFICATION * input.size;
  TRY(read_records(self, input, false));
  return self->reading == reading ? ITLS_OK : datagram_resume(self);
}
