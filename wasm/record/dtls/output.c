// Records into datagrams, within the MTU and the amplification limit (RFC 9147, section 5.1).
#include "record/dtls/parts.h"

enum { WARNING = 1, FATAL = 2, MAX_WITHHELD = 65536 };

size_t record_overhead(const datagram *self, uint64_t epoch) {
  return epoch == 0 ? PLAINTEXT_HEADER_SIZE : protected_overhead(self->path.peer_id.size, true);
}

size_t datagram_capacity(const datagram *self) {
  return min_size(self->ctx->config.datagram.mtu - protected_overhead(self->path.peer_id.size, false),
                  content_limit(self, ITLS_LEVEL_APPLICATION));
}

uint64_t control_epoch(const datagram *self) { return self->writing == ITLS_LEVEL_EARLY ? 0 : self->writing; }

bool may_send(const datagram *self, size_t size) {
  return self->path.is_proved || self->outgoing.size + size <= self->path.allowance;
}

// What the limit forbids is as good as lost.
static itls_fault send_copies(datagram *self, int copies) {
  itls_fault fault = self->outgoing.fault;
  for (; fault == ITLS_OK && copies > 0 && self->outgoing.size > 0 && may_send(self, 0); copies--) {
    self->path.allowance -= self->outgoing.size;
    emit(self->ctx,
         &(itls_event){ITLS_EVENT_OUTPUT, .output = {buffer_span(&self->outgoing), self->outgoing_marks,
                                                     self->outgoing_repeats}});
  }
  buffer_free(&self->outgoing);
  self->outgoing_marks = 0;
  self->outgoing_repeats = false;
  return fault;
}

itls_fault send_outgoing(datagram *self) { return send_copies(self, 1); }

static itls_fault make_room(datagram *self, size_t size) {
  bool fits = self->outgoing.size + size <= self->ctx->config.datagram.mtu && may_send(self, size);
  return fits ? ITLS_OK : send_outgoing(self);
}

static itls_fault put_protected(datagram *self, uint64_t epoch, bool has_length, uint8_t type, span head,
                                span body) {
  key_epoch *with = self->write[epoch % EPOCH_SLOTS];
  REQUIRE(with != NULL, INTERNAL);
  REQUIRE(with->keys.sequence < EPOCH_ENDS_AT, KEY_WORN_OUT);
  size_t size = protected_overhead(self->path.peer_id.size, has_length) + head.size + body.size;
  TRY(make_room(self, size));
  trace_record(self->ctx, true, level_of(epoch), type, size);
  return epoch_seal(with, &self->outgoing, short_bytes_span(&self->path.peer_id), has_length, type, head,
                    body);
}

itls_fault add_record(datagram *self, uint64_t epoch, uint8_t type, span content) {
  if (epoch > 0) {
    return put_protected(self, epoch, true, type, NO_BYTES, content);
  }
  buffer *out = &self->outgoing;
  TRY(make_room(self, PLAINTEXT_HEADER_SIZE + content.size));
  trace_record(self->ctx, true, ITLS_LEVEL_PLAINTEXT, type, PLAINTEXT_HEADER_SIZE + content.size);
  put_uint(out, type, 1);
  put_uint(out, DTLS_1_2, 2);
  put_uint(out, self->plaintext_sequence++, 8); // after an epoch of 0
  put_vector(out, 2, content);
  return out->fault;
}

itls_fault datagram_write(datagram *self, span head, span body) {
  REQUIRE(self->writing == ITLS_LEVEL_EARLY || self->writing >= ITLS_LEVEL_APPLICATION, INTERNAL);
  TRY(send_due_pieces(self));
  if (self->write[self->writing % EPOCH_SLOTS]->keys.sequence >= DATA_ENDS_AT) {
    // The message is lost here, and the KeyUpdate that the peer has not acknowledged goes again soon.
    self->pending.loss = true;
    return ITLS_OK;
  }
  TRY(put_protected(self, self->writing, false, APPLICATION_DATA, head, body));
  if (self->writing == ITLS_LEVEL_EARLY && self->early.size == 0) {
    size_t size = protected_overhead(0, false) + head.size + body.size;
    put_bytes(&self->early, (span){self->outgoing.data + self->outgoing.size - size, size});
    TRY(self->early.fault);
  }
  if (!may_send(self, 0) && self->withheld.size + self->outgoing.size <= MAX_WITHHELD) {
    put_vector(&self->withheld, 2, buffer_span(&self->outgoing));
    TRY(self->withheld.fault);
  }
  return send_outgoing(self);
}

// The very same record, so that the replay window lets only one copy through.
static itls_fault send_again(datagram *self, span record) {
  TRY(make_room(self, record.size));
  put_bytes(&self->outgoing, record);
  return send_outgoing(self);
}

itls_fault repeat_early_data(datagram *self) {
  if (self->early.size == 0) {
    return ITLS_OK;
  }
  trace_record(self->ctx, true, ITLS_LEVEL_EARLY, APPLICATION_DATA, self->early.size);
  return send_again(self, buffer_span(&self->early));
}

itls_fault release_withheld(datagram *self) {
  if (self->path.is_proved) {
    parse state = {0};
    for (reader in = reader_start(&state, buffer_span(&self->withheld)); reader_has_more(&in);) {
      TRY(send_again(self, read_vector(&in, 2, 1, NULL)));
    }
    buffer_free(&self->withheld);
  }
  return ITLS_OK;
}

// A side's last datagram goes twice, since nobody will be there to repeat it. A hello that is refused in
// plaintext comes again by itself.
static itls_fault send_alert(datagram *self, uint8_t level, uint8_t description, bool is_last) {
  const uint8_t alert[] = {level, description};
  uint64_t epoch = control_epoch(self);
  TRY(add_record(self, epoch, ALERT, SPAN_OF(alert)));
  return send_copies(self, is_last && epoch > 0 ? 2 : 1);
}

itls_fault send_close(datagram *self) {
  self->close = CLOSE_SENT;
  self->pending.sent = true;
  TRY(send_outgoing(self));
  if (self->close_message.size > 0) {
    TRY(add_record(self, self->writing, APPLICATION_DATA, buffer_span(&self->close_message)));
  }
  return send_alert(self, WARNING, ITLS_ALERT_CLOSE_NOTIFY, self->read_closed);
}

itls_fault datagram_send_alert(datagram *self, uint8_t description) {
  buffer_free(&self->outgoing); // a failure may have left half a record
  // A server's refusal of a hidden name ends here, and its flight has the keys to this alert.
  TRY(!on_client(self) && self->writing == ITLS_LEVEL_HANDSHAKE ? send_due_pieces(self) : ITLS_OK);
  return send_alert(self, FATAL, description, true);
}
