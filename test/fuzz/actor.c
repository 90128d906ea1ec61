#include "actor.h"

#include "connection/connection.h"
#include "record/traffic.h"
#include "target.h"

enum { TURN_MS = 100, MOST_TURNS = 600 };
enum { UNIFIED = 0x20, HAS_ID = 0x10, LONG_SEQUENCE = 0x08, EPOCH_BITS = 0x03 };

static uint32_t mtu_of(const actor *self) { return self->end.given.config.datagram.mtu; }

static bool is_active(const actor *self) { return self->end.fault == ITLS_OK && !self->end.ended; }

static void advance(actor *self) {
  if (mtu_of(self) != 0 && is_active(self)) {
    side_leave(&self->end, itls_advance(side_enter(&self->end), self->steady_ms));
  }
}

static void add_number(tape *to, uint64_t value, size_t width) {
  uint8_t bytes[8];
  store_uint(bytes, value, width);
  tape_add(to, (span){bytes, width});
}

static span as_record(actor *self, span bytes) {
  static const uint8_t GOOD_TAG[AEAD_MAX_TAG_SIZE];
  uint8_t first = bytes.size > 0 ? span_take(&bytes, 1).data[0] : APPLICATION_DATA;
  const cipher_suite *suite = self->end.connection->settled.suite;
  bool is_protected = mtu_of(self) == 0 ? first == APPLICATION_DATA : first >= UNIFIED;
  size_t tag_size = suite == NULL ? sizeof GOOD_TAG : suite->tag_size;
  span tag = {GOOD_TAG, is_protected ? tag_size : 0};
  tape out = {0};
  if (mtu_of(self) != 0 && is_protected) {
    span id = first & HAS_ID ? self->end.given.config.datagram.connection_id : NO_BYTES;
    add_number(&out, UNIFIED | LONG_SEQUENCE | (first & (HAS_ID | EPOCH_BITS)), 1);
    tape_add(&out, id);
    add_number(&out, self->sequence++, 2);
  } else {
    add_number(&out, first, 1);
    add_number(&out, mtu_of(self) == 0 ? 0x0303 : 0xfefd, 2);
    add_number(&out, self->sequence++, mtu_of(self) == 0 ? 0 : 8);
    add_number(&out, bytes.size + tag.size, 2);
  }
  tape_add(&out, bytes);
  tape_add(&out, tag);
  return keep(tape_span(&out));
}

static void receive(actor *self, span bytes) {
  if (mtu_of(self) != 0) {
    itls_route route = {0};
    itls_inspect_datagram(&route, bytes.data, bytes.size, self->end.given.config.datagram.connection_id.size);
    keep(route.bytes);
  }
  side_receive(&self->end, bytes);
}

// The core may find any of these untimely, and then does nothing.
static void act_as_application(actor *self, step next) {
  side *end = &self->end;
  span bytes = next.bytes;
  uint8_t exported[300];
  switch (next.verb) {
  case VERB_SEND:
    side_send(end, ITLS_KIND_BINARY, bytes);
    self->bytes_sent += end->fault == ITLS_OK ? bytes.size : 0;
    break;
  case VERB_UPDATE_KEYS:
    side_leave(end, itls_update_keys(side_enter(end), step_number(next, 1) % 2));
    break;
  case VERB_EXPORT:
    side_leave(end,
               itls_export(side_enter(end), bytes, bytes, exported, step_number(next, 2) % sizeof exported));
    break;
  case VERB_SET_CLOSE_MESSAGE:
    side_leave(end, itls_set_close_message(side_enter(end), bytes.data, bytes.size));
    self->bytes_sent = end->fault == ITLS_OK ? SIZE_MAX / 2 : self->bytes_sent; // it goes with each repeat
    break;
  default:
    side_leave(end, itls_close(side_enter(end)));
    end->closed |= end->fault == ITLS_OK;
  }
  end->fault = end->fault == ITLS_FAULT_MISUSE ? ITLS_OK : end->fault;
}

void actor_do(actor *self, verb what, span bytes) {
  side *end = &self->end;
  step next = {what, bytes};
  size_t taken = 0;
  if (!is_active(self)) {
    return;
  }
  if (self->log != NULL) {
    script_add(self->log, what, bytes);
  }
  switch (what) {
  case VERB_WAIT:
    self->steady_ms += step_number(next, 2);
    break;
  case VERB_RECEIVE:
    receive(self, bytes);
    break;
  case VERB_RECEIVE_RECORD:
    receive(self, as_record(self, bytes));
    break;
  case VERB_RECEIVE_AND_PAUSE:
    side_leave(end, itls_receive(side_enter(end), bytes.data, bytes.size, &taken));
    break;
  case VERB_REFUSE:
    if (end->paused) {
      end->paused = false;
      side_leave(end, itls_proceed(side_enter(end), &(itls_answer){.refusal = ITLS_FAULT_ACCESS_DENIED}));
    }
    break;
  case VERB_ABORT:
    side_leave(end, itls_abort(side_enter(end), ITLS_FAULT_REVOKED));
    break;
  case VERB_WORK_AHEAD:
    side_leave(end, itls_work_ahead(side_enter(end)));
    break;
  case VERB_SKIP_TIME:
    itls_set_time(end->connection, end->given.time + (int32_t)step_number(next, 4));
    break;
  case VERB_STARVE:
    host.allocations = (tripwire){.fails_at = 1 + step_number(next, 1)};
    break;
  default:
    act_as_application(self, next);
  }
  advance(self);
}

void actor_start(actor *self, const setup *given) {
  *self = (actor){.bytes_sent = given->early_message.size};
  side_start(&self->end, given);
  advance(self);
}

span actor_next_output(const actor *self, span *output) {
  reader in = reader_start(&(parse){0}, *output);
  read_bytes(&in, mtu_of(self) == 0 ? 3 : 0, NULL);
  span body = read_vector(&in, 2, 1, NULL);
  CHECK(body.size > 0 && body.size <= (mtu_of(self) == 0 ? MAX_CIPHERTEXT : mtu_of(self)));
  span whole = span_take(output, output->size - in.rest.size);
  return mtu_of(self) == 0 ? whole : body;
}

void actor_finish(actor *self) {
  side *end = &self->end;
  for (span output = tape_take(&end->output); output.size > 0;) {
    actor_next_output(self, &output);
  }
  if (end->connection == NULL) {
    note_outcome(end->fault);
    return;
  }
  itls_info info = itls_get_info(end->connection);
  const span told[] = {info.alpn,           info.peer.name, info.peer.domain,
                       info.peer.authority, info.own.name,  info.claimed_authority};
  for (size_t i = 0; i < COUNT_OF(told); i++) {
    keep(told[i]);
  }
  if (end->confirmed) {
    CHECK(end->open);
    note_outcome(ITLS_OK);
  }
  if (end->fault != ITLS_OK) {
    note_outcome(end->fault);
    size_t events = end->events;
    size_t taken = 0;
    CHECK_NUMBER(itls_receive(side_enter(end), (const uint8_t *)"late", 4, &taken), end->fault);
    CHECK_NUMBER(end->events, events);
  }
  side_free(end);
}

void actors_start(actor both[2], const conversation *talk) {
  actor_start(&both[0], &talk->of[0]);
  actor_start(&both[1], &talk->of[1]);
}

static void speak(actor *self) {
  const side *end = &self->end;
  bool is_client = end->given.config.role == ITLS_ROLE_CLIENT;
  if (end->closed || !end->confirmed) {
    return;
  }
  if (end->peer_closed || (is_client && end->data.size > 0)) {
    actor_do(self, VERB_CLOSE, NO_BYTES);
  } else if (is_client || end->data.size > 0) {
    if (end->messages_sent == 0) {
      actor_do(self, VERB_UPDATE_KEYS, itls_text("1"));
    }
    actor_do(self, VERB_SEND, itls_text("größe"));
  }
}

static bool is_done(const actor *self) {
  return mtu_of(self) == 0 ? self->end.closed && self->end.peer_closed : self->end.ended;
}

bool actors_converse(actor both[2]) {
  static const uint8_t PAUSE[] = {0, TURN_MS};
  for (size_t turn = 0; turn < MOST_TURNS; turn++) {
    actor *from = &both[turn % 2];
    speak(from);
    if (mtu_of(from) != 0) {
      actor_do(from, VERB_WAIT, SPAN_OF(PAUSE));
    }
    for (span output = tape_take(&from->end.output); output.size > 0;) {
      actor_do(&both[1 - (turn % 2)], VERB_RECEIVE, actor_next_output(from, &output));
    }
    if (from->end.fault != ITLS_OK || (is_done(&both[0]) && is_done(&both[1]))) {
      return from->end.fault == ITLS_OK;
    }
  }
  return false;
}

void actors_finish(actor both[2]) {
  actor_finish(&both[0]);
  actor_finish(&both[1]);
}
