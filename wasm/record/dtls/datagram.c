// The layer's beginning and end, and the two interfaces through which it is driven.
#include "record/dtls/parts.h"

enum { REFUSALS_BELIEVED = 3 };

static itls_fault send_handshake(channel *as_channel, span message) {
  return queue_message((datagram *)as_channel, message);
}

static itls_fault write_with(channel *as_channel, itls_level level, const cipher_suite *suite,
                             const secret *from) {
  datagram *self = (datagram *)as_channel;
  self->writing = level;
  epoch_free(self->ctx, &self->write[ITLS_LEVEL_EARLY]);
  if (from == NULL) {
    buffer_free(&self->early);
    return ITLS_OK;
  }
  return epoch_start(self->ctx, &self->write[level], level, suite, from);
}

static itls_fault read_with(channel *as_channel, itls_level level, const cipher_suite *suite,
                            const secret *from) {
  datagram *self = (datagram *)as_channel;
  self->reading = level;
  return epoch_start(self->ctx, &self->read[level], level, suite, from);
}

// Declined early data needs no limit: without its key it is dropped like any forgery.
static void expect_early_data(channel *as_channel, uint32_t limit) {
  ((datagram *)as_channel)->early_data_left = limit;
}

static const channel_kind DTLS_1_3 = {
    .label_prefix = "dtls13",
    .version = {0xfe, 0xfc},
    .legacy_version = DTLS_1_2,
    .send = send_handshake,
    .write_with = write_with,
    .read_with = read_with,
    .expect_early_data = expect_early_data,
};

static const uint16_t BUFFERS[] = {offsetof(datagram, outgoing),     offsetof(datagram, withheld),
                                   offsetof(datagram, early),        offsetof(datagram, hello.bytes),
                                   offsetof(datagram, held),         offsetof(datagram, acks),
                                   offsetof(datagram, close_message)};

static void start(record_layer *layer, const connection_context *ctx, const record_sink *sink,
                  void *receiver) {
  datagram *self = (datagram *)layer;
  const itls_datagram_config *config = &ctx->config.datagram;
  *layer = (record_layer){{.kind = &DTLS_1_3, .path = &self->path}, &DTLS_RECORDS};
  self->ctx = ctx;
  self->sink = sink;
  self->receiver = receiver;
  self->path.is_proved = on_client(self) || !config->is_path_unproved;
  short_bytes_set(&self->path.own_id, config->connection_id);
  uint64_t first = hash_address(config->peer_address);
  self->address = (peer_address){.source = first, .current = first, .proved = first};
  self->time.network_ms = config->network_ms;
  buffers_start(self, BUFFER_LIST(BUFFERS), heap_of(ctx));
  for (size_t i = 0; i < MESSAGE_SLOTS; i++) {
    self->messages[i].bytes = buffer_for(ctx);
  }
}

static void end(record_layer *layer) {
  datagram *self = (datagram *)layer;
  for (size_t i = 0; i < EPOCH_SLOTS; i++) {
    epoch_free(self->ctx, &self->read[i]);
    epoch_free(self->ctx, &self->write[i]);
  }
  for (size_t i = 0; i < MESSAGE_SLOTS; i++) {
    buffer_free(&self->messages[i].bytes);
  }
  drop_pieces(self, UINT64_MAX);
  buffers_free(self, BUFFER_LIST(BUFFERS));
}

// What comes during a pause is held here.
static itls_fault read_datagram(record_layer *layer, span *input) {
  return datagram_read((datagram *)layer, span_take(input, input->size));
}

static itls_fault resume(record_layer *layer) { return datagram_resume((datagram *)layer); }

static bool has_flight(const record_layer *layer) { return ((const datagram *)layer)->pieces != NULL; }

// A flight leaves in datagram_advance.
static itls_fault flush(record_layer *layer) {
  (void)layer;
  return ITLS_OK;
}

// The ACK of a client's Finished tells it that it is accepted.
static itls_fault establish(record_layer *layer, bool says_no_ticket) {
  datagram *self = (datagram *)layer;
  self->established = true;
  self->says_no_ticket = says_no_ticket;
  self->pending.ack_is_due = !on_client(self);
  return ITLS_OK;
}

static size_t capacity(const record_layer *layer) { return datagram_capacity((const datagram *)layer); }

static itls_fault write_data(record_layer *layer, span head, span body) {
  return datagram_write((datagram *)layer, head, body);
}

static itls_fault update_keys(record_layer *layer, bool ask_peer) {
  datagram_update_keys((datagram *)layer, ask_peer);
  return ITLS_OK;
}

static itls_fault begin_close(record_layer *layer) {
  datagram *self = (datagram *)layer;
  self->close = CLOSE_WANTED;
  self->time.unanswered = 0;
  self->pending.fresh_flight = true;
  return ITLS_OK;
}

static bool may_alert(const record_layer *layer) {
  const datagram *self = (const datagram *)layer;
  return (!on_client(self) || self->plaintext_sequence > 0) && self->close != CLOSE_SENT;
}

static itls_fault send_alert(record_layer *layer, uint8_t description) {
  return datagram_send_alert((datagram *)layer, description);
}

const record_layer_kind DTLS_RECORDS = {
    .size = sizeof(datagram),
    .start = start,
    .end = end,
    .read = read_datagram,
    .resume = resume,
    .has_flight = has_flight,
    .flush = flush,
    .establish = establish,
    .capacity = capacity,
    .write = write_data,
    .update_keys = update_keys,
    .close = begin_close,
    .may_alert = may_alert,
    .send_alert = send_alert,
};

void datagram_forget_hello(datagram *self) {
  self->reading = 0;
  self->writing = 0;
  self->path.peer_id.size = 0;
  self->path.has_ids = false;
  epoch_free(self->ctx, &self->read[ITLS_LEVEL_HANDSHAKE]);
}

itls_fault datagram_note_refusal(datagram *self, itls_fault refusal) {
  emit(self->ctx, &(itls_event){ITLS_EVENT_UNVERIFIED_FAILURE, .unverified_failure = {refusal}});
  self->refusals += !self->was_refused;
  self->was_refused = true;
  return self->refusals < REFUSALS_BELIEVED ? ITLS_OK : refusal;
}
