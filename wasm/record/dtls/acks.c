// ACK records, sent and received (RFC 9147, section 7).
#include "record/dtls/parts.h"

enum { MAX_ACKS_SIZE = 64 * RECORD_NUMBER_SIZE, MOST_KEPT_SIZE = 4 * RECORD_NUMBER_SIZE };

itls_fault note_for_ack(datagram *self, record_number number) {
  buffer *acks = &self->acks;
  uint8_t entry[RECORD_NUMBER_SIZE];
  store_uint(entry, number.epoch, 8);
  store_uint(entry + 8, number.sequence, 8);
  size_t at = 0;
  int order = -1;
  while (at < acks->size && (order = memcmp(acks->data + at, entry, sizeof entry)) < 0) {
    at += sizeof entry;
  }
  if (order != 0 && acks->size < MAX_ACKS_SIZE && put_space(acks, sizeof entry) != NULL) {
    memmove(acks->data + at + sizeof entry, acks->data + at, acks->size - at - sizeof entry);
    span_copy(acks->data + at, SPAN_OF(entry));
  }
  self->pending.ack_is_due |= acks->size == MAX_ACKS_SIZE;
  return acks->fault;
}

// A short list is kept for the next ACK, in case this one is lost. After the handshake the peer repeats what
// it must, and is answered again.
itls_fault send_ack(datagram *self) {
  uint64_t epoch = control_epoch(self);
  size_t room =
      min_size(self->ctx->config.datagram.mtu - record_overhead(self, epoch), content_limit(self, epoch)) - 2;
  room -= room % RECORD_NUMBER_SIZE;
  span rest = buffer_span(&self->acks);
  bool ends_with_empty_record = self->says_no_ticket && rest.size > 0 && rest.data[7] == ITLS_LEVEL_HANDSHAKE;
  if (ends_with_empty_record) {
    TRY(send_outgoing(self)); // so that the two share their fate
  }
  do {
    uint8_t content[2 + MAX_ACKS_SIZE];
    span part = span_take(&rest, room);
    store_uint(content, part.size, 2);
    span_copy(content + 2, part);
    TRY(add_record(self, epoch, ACK, (span){content, 2 + part.size}));
  } while (rest.size > 0);
  if (self->established || self->acks.size > min_size(room, MOST_KEPT_SIZE)) {
    buffer_free(&self->acks);
  }
  return ends_with_empty_record ? datagram_write(self, NO_BYTES, NO_BYTES) : ITLS_OK;
}

static uint64_t read_u64(reader *in) {
  uint64_t high = read_uint(in, 4, NULL);
  return high << 32 | read_uint(in, 4, NULL);
}

static bool hello_seems_received(const datagram *self) {
  const piece *at = self->pieces;
  while (at != NULL && at->seems_received) {
    at = at->next;
  }
  return at == NULL || at->epoch > 0;
}

itls_fault on_ack(datagram *self, uint64_t epoch, span content) {
  parse state = {0};
  reader in = reader_start(&state, content);
  reader list = read_nested(&in, 2, 0, NULL);
  if (!reader_end(&in) || list.rest.size % RECORD_NUMBER_SIZE != 0) {
    return epoch == 0 ? ITLS_OK : ITLS_FAULT_MALFORMED_MESSAGE;
  }
  bool awaited_acceptance =
      on_client(self) && self->pieces != NULL && self->pieces->epoch == ITLS_LEVEL_HANDSHAKE;
  bool is_new = false;
  while (reader_has_more(&list)) {
    record_number number = {.epoch = read_u64(&list)};
    number.sequence = read_u64(&list);
    is_new |= level_of(number.epoch) <= epoch && acknowledge_piece(self, number, epoch > 0);
  }
  self->pending.answer |= is_new;
  // A peer that has the whole hello and still no keys is working on them.
  bool peer_works = epoch == 0 && hello_seems_received(self);
  self->pending.peer_works |= peer_works && is_new;
  self->pending.loss |= !peer_works && !(is_new && may_be_queued(self));
  bool accepted = awaited_acceptance && (self->pieces == NULL || self->pieces->epoch > ITLS_LEVEL_HANDSHAKE);
  return accepted ? own_sink(self)->on_accepted(self->receiver) : ITLS_OK;
}
