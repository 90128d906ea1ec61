// Handshake messages on their way out: cut into pieces once, and sent until each is acknowledged.
#include "record/dtls/parts.h"

// A smaller fragment is not worth its headers, and waits for the next datagram.
enum { LEAST_FRAGMENT = 8 };
// In pieces. The last is from RFC 9147, section 5.8.3.
enum { SHORT_FLIGHT = 4, PROBES = 2, MOST_AT_ONCE = 10 };
// An ACK names a record, so a piece remembers each that has carried it, for a whole round trip. This many
// cover 25 s on the shortest timer.
enum { MAX_HISTORY = 256 };

static size_t count_transmissions(const piece *at) { return at->history.size / sizeof(transmission); }

static transmission transmission_at(const piece *at, size_t index) {
  transmission found;
  memcpy(&found, at->history.data + (index * sizeof found), sizeof found);
  return found;
}

static itls_fault remember(piece *at, transmission latest) {
  buffer *history = &at->history;
  if (count_transmissions(at) == MAX_HISTORY) {
    history->size -= sizeof latest;
    memmove(history->data, history->data + sizeof latest, history->size);
  }
  put_bytes(history, (span){(const uint8_t *)&latest, sizeof latest});
  return history->fault;
}

static void drop_piece(const datagram *self, piece **link) {
  piece *gone = *link;
  *link = gone->next;
  buffer_free(&gone->content);
  buffer_free(&gone->history);
  memory_free(heap_of(self->ctx), gone, sizeof *gone);
}

void drop_pieces(datagram *self, uint64_t epoch) {
  while (self->pieces != NULL && self->pieces->epoch <= epoch) {
    drop_piece(self, &self->pieces);
    self->pending.answer = true;
  }
}

bool has_pieces(const datagram *self, uint64_t least_epoch) {
  const piece *at = self->pieces;
  while (at != NULL && at->epoch < least_epoch) {
    at = at->next;
  }
  return at != NULL;
}

// The piece that the next fragment goes into, which is the last one if that can take it. `left` is what
// remains of the message.
static piece *open_piece(datagram *self, size_t left) {
  size_t mtu = self->ctx->config.datagram.mtu;
  size_t needed = FRAGMENT_HEADER_SIZE + min_size(left, LEAST_FRAGMENT);
  piece **link = &self->pieces;
  piece *last = NULL;
  for (; *link != NULL; link = &last->next) {
    last = *link;
  }
  bool is_unsent = last != NULL && last->history.size == 0;
  if (is_unsent && last->epoch == self->writing && self->planned + needed <= mtu &&
      last->content.size + needed <= content_limit(self, self->writing)) {
    return last;
  }
  size_t overhead = record_overhead(self, self->writing);
  self->planned = overhead + (is_unsent && self->planned + overhead + needed <= mtu ? self->planned : 0);
  *link = memory_alloc(heap_of(self->ctx), sizeof **link);
  if (*link != NULL) {
    **link = (piece){.content = buffer_for(self->ctx),
                     .history = buffer_for(self->ctx),
                     .epoch = self->writing,
                     .mark = 1U << (self->piece_count++ % 32),
                     .is_due = true};
  }
  return *link;
}

// A reply acknowledges the flight before it, and shows that this side's own last one has arrived.
static void begin_flight(datagram *self) {
  if (self->owes_reply && self->writing < ITLS_LEVEL_APPLICATION) {
    drop_pieces(self, ITLS_LEVEL_HANDSHAKE);
    buffer_free(&self->acks);
    self->pending.fragment = false;
    self->pending.ack_is_due = false;
    self->time.ack_at = 0;
  }
  self->owes_reply = false;
  self->pending.fresh_flight |= self->pieces == NULL;
}

itls_fault queue_message(datagram *self, span message) {
  trace_message(self->ctx, true, level_of(self->writing), message);
  REQUIRE(self->send_seq <= UINT16_MAX, KEY_WORN_OUT);
  begin_flight(self);
  span header = span_take(&message, MESSAGE_HEADER_SIZE);
  size_t offset = 0;
  do {
    piece *into = open_piece(self, message.size);
    REQUIRE(into != NULL, OUT_OF_MEMORY);
    size_t room = min_size(self->ctx->config.datagram.mtu - self->planned,
                           content_limit(self, self->writing) - into->content.size);
    span part = span_take(&message, room - FRAGMENT_HEADER_SIZE);
    put_bytes(&into->content, header);
    put_uint(&into->content, self->send_seq, 2);
    put_uint(&into->content, offset, 3);
    put_vector(&into->content, 3, part);
    TRY(into->content.fault);
    self->planned += FRAGMENT_HEADER_SIZE + part.size;
    offset += part.size;
  } while (message.size > 0);
  self->send_seq++;
  return ITLS_OK;
}

itls_fault send_due_pieces(datagram *self) {
  bool repeats_hello = false;
  for (piece *at = self->pieces; at != NULL; at = at->next) {
    if (!at->is_due) {
      continue;
    }
    if (!may_send(self, record_overhead(self, at->epoch) + at->content.size)) {
      break;
    }
    TRY(add_record(self, at->epoch, HANDSHAKE, buffer_span(&at->content)));
    uint64_t next =
        at->epoch == 0 ? self->plaintext_sequence : self->write[at->epoch % EPOCH_SLOTS]->keys.sequence;
    bool repeats = at->history.size > 0;
    TRY(remember(at, (transmission){next - 1, ++self->turns}));
    at->is_due = false;
    self->outgoing_marks |= at->mark;
    self->outgoing_repeats |= repeats;
    self->pending.sent = true;
    self->pending.resent |= repeats;
    self->was_refused = false;
    repeats_hello |= repeats && at->epoch == 0;
  }
  return repeats_hello ? repeat_early_data(self) : ITLS_OK;
}

void presume_hello_received(datagram *self, bool received) {
  for (piece *at = self->pieces; at != NULL && at->epoch == 0; at = at->next) {
    self->pending.answer |= received && !at->seems_received;
    at->seems_received = received;
  }
}

static uint32_t last_turn(const piece *at) {
  return at->history.size == 0 ? UINT32_MAX : transmission_at(at, count_transmissions(at) - 1).turn;
}

static size_t count_missing(const datagram *self, uint32_t before_turn) {
  size_t count = 0;
  for (const piece *at = self->pieces; at != NULL; at = at->next) {
    count += !at->seems_received && last_turn(at) < before_turn;
  }
  return count;
}

static bool is_long(const datagram *self) { return count_missing(self, UINT32_MAX) > SHORT_FLIGHT; }

bool may_be_queued(const datagram *self) {
  return is_long(self) && count_missing(self, self->latest_acked_turn) == 0;
}

// A long flight may still be in a slow link's queue, and sending it all again would only lengthen that. So it
// repeats what a later piece has overtaken, or else its oldest pieces, whose ACK then tells about the rest.
bool make_pieces_due(datagram *self) {
  bool probes = may_be_queued(self);
  uint32_t before_turn = is_long(self) && !probes ? self->latest_acked_turn : UINT32_MAX;
  size_t most = probes ? PROBES : MOST_AT_ONCE;
  for (piece *at = self->pieces; at != NULL; at = at->next) {
    at->is_due |=
        !at->seems_received && last_turn(at) < before_turn && count_missing(self, last_turn(at)) < most;
  }
  return count_missing(self, UINT32_MAX) > 0;
}

bool acknowledge_piece(datagram *self, record_number number, bool is_authentic) {
  for (piece **link = &self->pieces; *link != NULL; link = &(*link)->next) {
    piece *at = *link;
    for (size_t i = 0; at->epoch == number.epoch && i < count_transmissions(at); i++) {
      transmission sent = transmission_at(at, i);
      if (sent.sequence == number.sequence && (is_authentic || !at->seems_received)) {
        self->pending.was_hasty |= is_authentic && sent.turn != last_turn(at) && is_long(self);
        at->seems_received = true;
        if (sent.turn > self->latest_acked_turn) {
          self->latest_acked_turn = sent.turn;
        }
        if (is_authentic) {
          drop_piece(self, link);
        }
        return true;
      }
    }
  }
  return false;
}
