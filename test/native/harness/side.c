#include "side.h"

#include "check.h"

static const char *const WORDS[ITLS_EVENT_ROUTE + 1] = {
    [ITLS_EVENT_OPEN] = "open",
    [ITLS_EVENT_CONFIRMED] = "confirmed",
    [ITLS_EVENT_PEER_CLOSED] = "peer-closed",
    [ITLS_EVENT_PEER_ALERT] = "peer-alert",
    [ITLS_EVENT_ALERT_SENT] = "alert-sent",
    [ITLS_EVENT_TICKET] = "ticket",
    [ITLS_EVENT_ADMIT] = "admit",
    [ITLS_EVENT_TAKE_TICKET] = "take-ticket",
    [ITLS_EVENT_CHECK_REPLAY] = "check-replay",
    [ITLS_EVENT_WORK] = "work",
    [ITLS_EVENT_AUTHORIZE] = "authorize",
    [ITLS_EVENT_FIND_PSK] = "find-psk",
    [ITLS_EVENT_SPEND] = "spend",
    [ITLS_EVENT_SOLVE] = "solve",
    [ITLS_EVENT_PEER_CERTIFICATE] = "certificate",
};

static const char *const MESSAGE_WORDS[2][3] = {
    {"binary", "text", "control"},
    {"early-binary", "early-text", "early-control"},
};

static void tell(side *self, const char *word) {
  if (word != NULL) {
    tape_add(&self->story, span_of_text(self->story.size > 0 ? " " : ""));
    tape_add(&self->story, span_of_text(word));
  }
}

static void listen(void *receiver, const news *event) {
  side *self = receiver;
  self->events++;
  tell(self, WORDS[event->type]);
  self->open |= event->type == ITLS_EVENT_OPEN;
  self->confirmed |= event->type == ITLS_EVENT_CONFIRMED;
  self->peer_closed |= event->type == ITLS_EVENT_PEER_CLOSED;
  switch (event->type) {
  case ITLS_EVENT_OUTPUT:
    if (self->given.number[ITLS_NUMBER_MTU] == 0) {
      tape_add(&self->output, event->bytes);
    } else {
      tape_add_vector(&self->output, 2, event->bytes);
    }
    break;
  case ITLS_EVENT_TIMER:
    self->ended = (event->b & ITLS_STATE_ENDED) != 0;
    break;
  case ITLS_EVENT_MESSAGE:
    self->incoming = (itls_message_kind)event->a;
    break;
  case ITLS_EVENT_DATA:
    CHECK(self->open);
    tape_add(event->a == 1 ? &self->early_data : &self->data, event->bytes);
    break;
  case ITLS_EVENT_MESSAGE_END:
    tell(self, MESSAGE_WORDS[event->a][self->incoming]);
    break;
  case ITLS_EVENT_TICKET:
    *(self->ticket.size == 0 ? &self->ticket : &self->offload) = keep(event->bytes);
    break;
  case ITLS_EVENT_WATERMARK:
    self->watermark = keep(event->bytes);
    break;
  case ITLS_EVENT_PEER_CERTIFICATE:
    tape_add_vector(&self->peer_chain, 3, event->bytes);
    break;
  case ITLS_EVENT_ADMIT:
  case ITLS_EVENT_TAKE_TICKET:
  case ITLS_EVENT_CHECK_REPLAY:
  case ITLS_EVENT_WORK:
  case ITLS_EVENT_AUTHORIZE:
  case ITLS_EVENT_FIND_PSK:
  case ITLS_EVENT_SPEND:
  case ITLS_EVENT_SOLVE:
    self->paused = true;
    self->pause = event->type;
    self->question = keep(event->bytes);
    break;
  case ITLS_EVENT_KEY_LOG:
    tape_add(&self->key_log, event->bytes);
    tape_add(&self->key_log, span_of_text("\n"));
    break;
  case ITLS_EVENT_TRACE_MESSAGE:
    tape_add(&self->traced, event->bytes);
    break;
  default:
    break;
  }
}

static bool is_alive(const side *self) { return self->connection != NULL && self->fault == ITLS_OK; }

itls_connection *side_enter(side *self) {
  host.listener = listen;
  host.receiver = self;
  host.dice = self->given.dice;
  host.certificates = self->given.certificates;
  host.rewrite = self->given.rewrite;
  return self->connection;
}

void side_leave(side *self, itls_fault fault) {
  self->given.dice = host.dice;
  self->fault = fault;
  self->calls++;
  if (fault == ITLS_OK && self->given.after_call != NULL) {
    self->given.after_call(self);
  }
}

static itls_fault configure(itls_connection *connection, const setup *given) {
  itls_fault fault = connection == NULL ? ITLS_FAULT_OUT_OF_MEMORY : ITLS_OK;
  for (unsigned i = 0; fault == ITLS_OK && i < ITLS_NUMBER_COUNT; i++) {
    if (given->number[i] != 0) {
      fault = itls_set_number(connection, (itls_number_option)i, given->number[i]);
    }
  }
  for (unsigned i = 0; fault == ITLS_OK && i < ITLS_BYTES_COUNT; i++) {
    fault = itls_set_bytes(connection, (itls_bytes_option)i, given->bytes[i].data, given->bytes[i].size);
  }
  if (fault == ITLS_OK) {
    itls_set_time(connection, given->time);
  }
  return fault;
}

bool side_is_stream(const side *self) {
  uint32_t mode = itls_number(self->connection, ITLS_FACT_MODE);
  return self->given.bytes[ITLS_BYTES_ALPN].size > 0 || mode == ITLS_MODE_PSK ||
         mode == ITLS_MODE_CERTIFICATE;
}

static void write_message(side *self, itls_message_kind kind, span payload) {
  if (is_alive(self) && !side_is_stream(self)) {
    self->mid_message = true;
    side_leave(self, itls_begin_message(side_enter(self), kind, (uint32_t)payload.size));
    self->mid_message = false;
  }
  if (is_alive(self)) {
    side_leave(self, itls_write(side_enter(self), payload.data, payload.size));
  }
}

void side_start(side *self, const setup *given) {
  *self = (side){.given = *given, .connection = itls_new(given->role, given->keyring)};
  side_leave(self, configure(side_enter(self), given));
  span early = given->early_message;
  if (is_alive(self)) {
    self->started = true;
    side_leave(self, itls_start(side_enter(self), early.size > 0, (uint32_t)early.size));
  }
  if (is_alive(self) && itls_number(self->connection, ITLS_FACT_EARLY_DATA) == ITLS_EARLY_OFFERED) {
    write_message(self, ITLS_KIND_TEXT, early);
  }
}

static span state_under(span id, span stored) {
  return span_equal(span_take(&stored, ITLS_TICKET_ID_SIZE), id) ? stored : NO_BYTES;
}

static span look_up(const side *self) {
  const setup *given = &self->given;
  switch (self->pause) {
  case ITLS_EVENT_ADMIT:
    return given->puzzle_bits == 0 ? NO_BYTES : (span){&given->puzzle_bits, 1};
  case ITLS_EVENT_TAKE_TICKET: {
    span state = state_under(self->question, given->stored_ticket);
    return state.size > 0 ? state : state_under(self->question, given->stored_offload);
  }
  case ITLS_EVENT_FIND_PSK:
    return span_equal(self->question, given->psk_identity) ? given->psk : NO_BYTES;
  default:
    return NO_BYTES;
  }
}

static void answer(side *self) {
  span found = look_up(self);
  bool refuses = self->pause == ITLS_EVENT_SPEND && self->given.refuses_to_spend;
  itls_fault refusal = refuses ? ITLS_FAULT_ACCESS_DENIED : ITLS_OK;
  self->paused = false;
  side_leave(self, itls_answer(side_enter(self), refusal, found.data, found.size));
}

void side_receive(side *self, span bytes) {
  span rest = keep(bytes);
  while (is_alive(self) && (self->paused || rest.size > 0)) {
    if (self->paused) {
      answer(self);
    } else {
      size_t taken = 0;
      side_leave(self, itls_receive(side_enter(self), rest.data, rest.size, &taken));
      CHECK(taken <= rest.size && (taken > 0 || self->fault != ITLS_OK));
      span_take(&rest, taken);
    }
  }
}

void side_send(side *self, itls_message_kind kind, span payload) {
  self->messages_sent++;
  write_message(self, kind, payload);
}

void side_close(side *self) {
  if (is_alive(self)) {
    self->closed = true;
    side_leave(self, itls_close(side_enter(self)));
  }
}

void side_free(side *self) {
  itls_free(side_enter(self));
  self->connection = NULL;
  host.listener = NULL;
  host.receiver = NULL;
}

span side_fact(const side *self, itls_fact fact) {
  span bytes;
  bytes.data = itls_bytes(self->connection, fact, &bytes.size);
  return bytes;
}
