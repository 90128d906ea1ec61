#include "side.h"

#include "check.h"
#include "common/fault.h"

static const char *const WORDS[ITLS_EVENT_AGREEMENT + 1] = {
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
    [ITLS_EVENT_AGREEMENT] = "agreement",
};

static const char *const MESSAGE_WORDS[2][3] = {
    {"binary", "text", "control"},
    {"early-binary", "early-text", "early-control"},
};

static void tell(side *self, const char *word) {
  if (word != NULL) {
    tape_add(&self->story, itls_text(self->story.size > 0 ? " " : ""));
    tape_add(&self->story, itls_text(word));
  }
}

static span question_of(const itls_event *event) {
  switch (event->type) {
  case ITLS_EVENT_TAKE_TICKET:
    return event->take_ticket.id;
  case ITLS_EVENT_FIND_PSK:
    return event->find_psk.identity;
  case ITLS_EVENT_AGREEMENT:
    return event->agreement.job;
  default:
    return NO_BYTES;
  }
}

static span id_and_state(const itls_event *event) {
  tape joined = {0};
  tape_add(&joined, event->ticket.id);
  tape_add(&joined, event->ticket.state);
  return keep(tape_span(&joined));
}

static void listen(void *receiver, const itls_event *event) {
  side *self = receiver;
  self->events++;
  tell(self, WORDS[event->type]);
  self->open |= event->type == ITLS_EVENT_OPEN;
  self->confirmed |= event->type == ITLS_EVENT_CONFIRMED;
  self->peer_closed |= event->type == ITLS_EVENT_PEER_CLOSED;
  if (itls_event_is_pause(event->type)) {
    self->paused = true;
    self->pause = event->type;
    self->question = keep(question_of(event));
  }
  switch (event->type) {
  case ITLS_EVENT_OUTPUT:
    tape_add_vector(&self->output, self->given.config.datagram.mtu == 0 ? 0 : 2, event->output.bytes);
    break;
  case ITLS_EVENT_TIMER:
    self->ended = event->timer.has_ended;
    break;
  case ITLS_EVENT_MESSAGE:
    self->incoming = event->message.kind;
    break;
  case ITLS_EVENT_DATA:
    CHECK(self->open);
    tape_add(event->data.is_early ? &self->early_data : &self->data, event->data.bytes);
    break;
  case ITLS_EVENT_MESSAGE_END:
    tell(self, MESSAGE_WORDS[event->message_end.is_early][self->incoming]);
    break;
  case ITLS_EVENT_TICKET:
    *(self->ticket.size == 0 ? &self->ticket : &self->offload) = id_and_state(event);
    break;
  case ITLS_EVENT_WATERMARK:
    self->watermark = keep(event->watermark.state);
    break;
  case ITLS_EVENT_SPEND:
    self->spent |= 1U << event->spend.kind;
    break;
  case ITLS_EVENT_KEY_LOG:
    tape_add(&self->key_log, event->key_log.line);
    tape_add(&self->key_log, itls_text("\n"));
    break;
  case ITLS_EVENT_TRACE_MESSAGE:
    tape_add(&self->traced, event->trace_message.bytes);
    break;
  default:
    break;
  }
}

static itls_fault verify_chain(void *user, const itls_bytes *chain, size_t length) {
  side *self = user;
  for (size_t i = 0; i < length; i++) {
    tell(self, "certificate");
    tape_add_vector(&self->peer_chain, 3, chain[i]);
  }
  return self->given.certificates.verify_chain(self);
}

static bool verify_signature(void *user, uint16_t scheme, itls_bytes content, itls_bytes signature) {
  return ((side *)user)->given.certificates.verify_signature(user, scheme, content, signature);
}

static size_t sign(void *user, uint16_t scheme, itls_bytes content, uint8_t *out, size_t capacity) {
  span signature = ((side *)user)->given.certificates.sign(user, scheme, content);
  CHECK(signature.size <= capacity);
  span_copy(out, signature);
  return signature.size;
}

static bool p256(void *user, const uint8_t *scalar_bytes, const uint8_t *peer, uint8_t *out) {
  span result = ((side *)user)
                    ->given.certificates.p256((span){scalar_bytes, P256_SCALAR_SIZE},
                                              (span){peer, peer == NULL ? 0 : P256_POINT_SIZE});
  span_copy(out, result);
  return result.size > 0;
}

setup setup_for(itls_role role) {
  setup given = {0};
  itls_config_init(&given.config, role);
  return given;
}

void set_suites(setup *given, span suites) {
  for (size_t i = 0; i < ITLS_MAX_SUITES; i++) {
    given->config.suites[i] = suites.size == 0 ? 0 : list_first_u16(span_take(&suites, 2));
  }
}

void set_resumption(setup *given, span kinds) {
  for (size_t i = 0; i < ITLS_RESUMPTION_KINDS; i++) {
    given->config.resumption[i] = i < kinds.size ? (itls_resumption)kinds.data[i] : ITLS_RESUMPTION_NONE;
  }
}

static bool is_alive(const side *self) { return self->connection != NULL && self->fault == ITLS_OK; }

itls_connection *side_enter(side *self) {

  host.dice = self->given.dice;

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

static itls_fault create(side *self) {
  static const itls_certificate_callbacks CALLBACKS = {verify_chain, verify_signature, sign};
  const setup *given = &self->given;
  itls_config config = given->config;
  config.on_event = listen;
  config.user = self;
  config.certificates.callbacks = given->certificates.verify_chain == NULL ? NULL : &CALLBACKS;
  config.p256 = given->certificates.p256 == NULL ? NULL : p256;
  config.aes_gcm = config.aes_gcm_from_size == 0 ? NULL : host_aes_gcm;
  side_enter(self);
  TRY(itls_connection_new(&self->connection, given->context == NULL ? library : given->context, &config));
  itls_set_time(self->connection, given->time);
  return ITLS_OK;
}

bool side_is_stream(const side *self) {
  itls_mode mode = itls_get_info(self->connection).mode;
  return self->given.config.alpn.size > 0 || mode == ITLS_MODE_PSK || mode == ITLS_MODE_CERTIFICATE;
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
  *self = (side){.given = *given};
  side_leave(self, create(self));
  span early = given->early_message;
  if (is_alive(self)) {
    self->started = true;
    side_leave(self, early.size > 0 ? itls_start_early(side_enter(self), (uint32_t)early.size)
                                    : itls_start(side_enter(self)));
  }
  if (is_alive(self) && itls_get_info(self->connection).early_data == ITLS_EARLY_OFFERED) {
    write_message(self, ITLS_KIND_TEXT, early);
  }
}

static span state_under(span id, span stored) {
  return span_equal(span_take(&stored, ITLS_TICKET_ID_SIZE), id) ? stored : NO_BYTES;
}

itls_answer side_run_job(span job) {
  uint8_t *result = scratch(ITLS_AGREEMENT_RESULT_SIZE + 1) + 1; // no alignment is needed
  CHECK_NUMBER(job.size, ITLS_AGREEMENT_JOB_SIZE);
  return (itls_answer){.refusal = itls_agreement_run(library, job.data, result),
                       .bytes = {result, ITLS_AGREEMENT_RESULT_SIZE}};
}

static itls_answer answer_of(const side *self) {
  const setup *given = &self->given;
  switch (self->pause) {
  case ITLS_EVENT_ADMIT:
    return (itls_answer){.challenges = given->puzzle_bits > 0, .difficulty = given->puzzle_bits};
  case ITLS_EVENT_TAKE_TICKET: {
    span state = state_under(self->question, given->stored_ticket);
    return (itls_answer){.bytes =
                             state.size > 0 ? state : state_under(self->question, given->stored_offload)};
  }
  case ITLS_EVENT_FIND_PSK:
    return span_equal(self->question, given->psk_identity) ? (itls_answer){.psk = given->psk}
                                                           : (itls_answer){.refusal = ITLS_OK};
  case ITLS_EVENT_SPEND:
    return (itls_answer){.refusal = given->refuses_to_spend ? ITLS_FAULT_ACCESS_DENIED : ITLS_OK};
  case ITLS_EVENT_AGREEMENT:
    return (given->run_job == NULL ? side_run_job : given->run_job)(self->question);
  default:
    return (itls_answer){.refusal = ITLS_OK};
  }
}

static void answer(side *self) {
  itls_answer given = answer_of(self);
  self->paused = false;
  side_leave(self, itls_proceed(side_enter(self), &given));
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
  itls_connection_free(side_enter(self));
  self->connection = NULL;
}
