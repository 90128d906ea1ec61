// Fragments into handshake messages (RFC 9147, section 5.5), in bounded memory.
#include "record/dtls/parts.h"

enum {
  MAX_HELLO = 8192,
  // A server that has forgotten its retry goes on above any sequence number that the retry can have had.
  RETRY_SEQUENCE_GAP = 64,
};

static bool is_whole(const partial_message *slot) { return slot->bytes.size > 0 && slot->missing == 0; }

static span message_of(const partial_message *slot) {
  return (span){slot->bytes.data, MESSAGE_HEADER_SIZE + slot->length};
}

static bool belongs(const partial_message *slot, const fragment *part) {
  return slot->bytes.size > 0 && slot->bytes.data[0] == part->type && slot->length == part->length &&
         slot->message_seq == part->message_seq;
}

static itls_fault begin_message(partial_message *slot, const fragment *part, uint64_t epoch) {
  buffer_free(&slot->bytes);
  *slot = (partial_message){.bytes = slot->bytes,
                            .message_seq = part->message_seq,
                            .length = part->length,
                            .missing = part->length,
                            .epoch = epoch};
  uint8_t *header = put_space(&slot->bytes, MESSAGE_HEADER_SIZE + part->length + ((part->length + 7) / 8));
  REQUIRE(header != NULL, OUT_OF_MEMORY);
  header[0] = part->type;
  store_uint(header + 1, part->length, 3);
  return ITLS_OK;
}

// The later bytes stand. Returns false if they differ from earlier ones.
static bool fill_in(partial_message *slot, const fragment *part) {
  uint8_t *body = slot->bytes.data + MESSAGE_HEADER_SIZE;
  uint8_t *seen = body + slot->length;
  bool agrees = true;
  for (size_t i = 0, at = part->offset; i < part->bytes.size; i++, at++) {
    bool is_new = (seen[at / 8] >> (at % 8) & 1) == 0;
    agrees &= is_new || body[at] == part->bytes.data[i];
    slot->missing -= is_new;
    seen[at / 8] |= (uint8_t)(1 << (at % 8));
    body[at] = part->bytes.data[i];
  }
  return agrees;
}

// A server that has seen nothing may be given a second hello, whose cookie stands for the first.
static bool expects_hello(const datagram *self, uint32_t message_seq) {
  if (on_client(self)) {
    return message_seq == self->hello_seq;
  }
  return self->receive_seq == 0 ? message_seq <= 1 : awaits_second_hello(self) && message_seq == 1;
}

static itls_fault deliver_hello(datagram *self) {
  partial_message *slot = &self->hello;
  hello_verdict verdict = HELLO_DROPPED;
  uint32_t earlier_seq = self->hello_seq;
  uint32_t earlier_send_seq = self->send_seq;
  self->owes_reply = true;
  if (!on_client(self)) {
    self->send_seq = self->hello_seq = slot->message_seq;
  }
  TRY(own_sink(self)->on_hello(self->receiver, message_of(slot), &verdict));
  if (verdict == HELLO_WAITS) {
    return ITLS_OK;
  }
  buffer_free(&slot->bytes);
  if (verdict == HELLO_DROPPED) {
    self->hello_seq = earlier_seq;
    self->send_seq = earlier_send_seq;
    self->pending.fragment = false;
    self->time.ack_at = 0;
    buffer_free(&self->acks);
    presume_hello_received(self, false);
    return ITLS_OK;
  }
  self->receive_seq = slot->message_seq + 1;
  self->hello_seq += on_client(self) && self->reading == 0; // that was a retry
  self->refusals = 0;
  return ITLS_OK;
}

// The peer repeats itself because it lacks the reply, or does not know that one is coming.
static itls_fault on_old_hello(datagram *self, record_number number) {
  if (self->pieces == NULL) {
    self->pending.fragment = true;
    return note_for_ack(self, number);
  }
  presume_hello_received(self, false);
  self->pending.loss = true;
  return ITLS_OK;
}

// Anyone may have sent these. One that contradicts those before it takes their place, since the true sender
// repeats itself and a forger need not be right.
itls_fault on_hello_fragments(datagram *self, record_number number, span content) {
  fragment part;
  while (fragment_split(&content, &part)) {
    if (part.type != (on_client(self) ? SERVER_HELLO : CLIENT_HELLO) || part.length > MAX_HELLO) {
      continue;
    }
    if (!expects_hello(self, part.message_seq)) {
      bool is_last_taken = part.message_seq + 1 == (on_client(self) ? self->hello_seq : self->receive_seq);
      TRY(is_last_taken ? on_old_hello(self, number) : ITLS_OK);
      continue;
    }
    if (waits_for_answer(self)) {
      continue;
    }
    if (!belongs(&self->hello, &part)) {
      buffer_free(&self->acks);
      TRY(begin_message(&self->hello, &part, 0));
    }
    if (!on_client(self) && self->receive_seq == 0 && part.message_seq == 1) {
      self->plaintext_sequence = (uint32_t)number.sequence + (uint64_t)RETRY_SEQUENCE_GAP;
    }
    fill_in(&self->hello, &part);
    presume_hello_received(self, true);
    self->pending.fragment = true;
    TRY(note_for_ack(self, number));
    TRY(is_whole(&self->hello) ? deliver_hello(self) : ITLS_OK);
  }
  return ITLS_OK;
}

static size_t bytes_waiting(const datagram *self) {
  size_t total = 0;
  for (size_t i = 0; i < MESSAGE_SLOTS; i++) {
    total += self->messages[i].bytes.size;
  }
  return total;
}

// The next message always has room. One that is too far ahead is not kept, and so not acknowledged.
static itls_fault keep_fragment(datagram *self, uint64_t epoch, const fragment *part, bool *kept) {
  partial_message *slot = &self->messages[part->message_seq % MESSAGE_SLOTS];
  uint32_t ahead = part->message_seq - self->receive_seq;
  REQUIRE(part->length <= MAX_HANDSHAKE_MESSAGE, HANDSHAKE_TOO_LARGE);
  bool is_new = slot->bytes.size == 0;
  if (ahead >= MESSAGE_SLOTS ||
      (is_new && ahead > 0 && bytes_waiting(self) + part->length > MAX_HANDSHAKE_MESSAGE)) {
    *kept = false;
    return ITLS_OK;
  }
  TRY(is_new ? begin_message(slot, part, epoch) : ITLS_OK);
  REQUIRE(belongs(slot, part) && slot->epoch == epoch && fill_in(slot, part), FRAGMENTS_DISAGREE);
  return ITLS_OK;
}

itls_fault on_fragments(datagram *self, record_number number, span content) {
  REQUIRE(content.size > 0 && number.epoch != ITLS_LEVEL_EARLY, UNEXPECTED_RECORD);
  if (on_client(self) && self->established && number.epoch == ITLS_LEVEL_HANDSHAKE) {
    self->pending.loss |= !may_be_queued(self); // the server has not had the Finished
    return ITLS_OK;
  }
  if (!on_client(self)) {
    drop_pieces(self, ITLS_LEVEL_HANDSHAKE);
  }
  bool kept = true;
  while (content.size > 0) {
    fragment part;
    REQUIRE(fragment_split(&content, &part), MALFORMED_MESSAGE);
    TRY(part.message_seq < self->receive_seq ? ITLS_OK : keep_fragment(self, number.epoch, &part, &kept));
  }
  self->pending.fragment = true;
  TRY(kept ? note_for_ack(self, number) : ITLS_OK);
  TRY(deliver_messages(self));
  bool ends_flight = self->established && self->acks.size > 0 && bytes_waiting(self) == 0;
  self->pending.ack_is_due |= ends_flight;
  return ITLS_OK;
}

itls_fault deliver_messages(datagram *self) {
  if (is_whole(&self->hello) && !waits_for_answer(self)) {
    TRY(deliver_hello(self));
  }
  for (;;) {
    partial_message *slot = &self->messages[self->receive_seq % MESSAGE_SLOTS];
    if (!is_whole(slot) || waits_for_answer(self)) {
      return ITLS_OK;
    }
    REQUIRE(level_of(slot->epoch) == level_of(self->reading), DATA_ACROSS_KEY_CHANGE);
    self->receive_seq++;
    self->owes_reply = true;
    TRY(on_whole_message(self, message_of(slot), slot->epoch));
    buffer_free(&slot->bytes);
  }
}
