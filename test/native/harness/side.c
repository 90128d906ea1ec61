#include "side.h"

#include "check.h"

static const char *const WORDS[ITLS_EVENT_PEER_CERTIFICATE + 1] = {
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
    tape_add(&self->output, event->bytes);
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
    self->ticket = keep(event->bytes);
    break;
  case ITLS_EVENT_ADMIT:
  case ITLS_EVENT_TAKE_TICKET:
  case ITLS_EVENT_CHECK_REPLAY:
  case ITLS_EVENT_WORK:
  case ITLS_EVENT_AUTHORIZE:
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

static void write_message(side *self, itls_message_kind kind, span payload) {
  if (is_alive(self) && self->given.bytes[ITLS_BYTES_ALPN].size == 0) {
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

static void answer(side *self) {
  span state = self->given.stored_ticket;
  bool found = span_equal(span_take(&state, ITLS_TICKET_ID_SIZE), self->question);
  if (self->pause != ITLS_EVENT_TAKE_TICKET || !found) {
    state = NO_BYTES;
  }
  self->paused = false;
  side_leave(self, itls_answer(side_enter(self), ITLS_OK, state.data, state.size));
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
