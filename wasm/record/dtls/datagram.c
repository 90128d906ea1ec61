// The layer's beginning and end, and the channel that the handshake drives.
#include "record/dtls/parts.h"

enum { REFUSALS_BELIEVED = 3 };

static itls_fault send_handshake(channel *as_channel, span message) {
  return queue_message((datagram *)as_channel, message);
}

static itls_fault start_epoch(const datagram *self, key_epoch *slots[], itls_level level,
                              const cipher_suite *suite, const secret *from) {
  return epoch_start(&slots[level], level, suite, from, self->ctx->number[ITLS_NUMBER_HOST_AEAD_FROM]);
}

static itls_fault write_with(channel *as_channel, itls_level level, const cipher_suite *suite,
                             const secret *from) {
  datagram *self = (datagram *)as_channel;
  self->writing = level;
  epoch_free(&self->write[ITLS_LEVEL_EARLY]);
  if (from == NULL) {
    buffer_free(&self->early);
    return ITLS_OK;
  }
  return start_epoch(self, self->write, level, suite, from);
}

static itls_fault read_with(channel *as_channel, itls_level level, const cipher_suite *suite,
                            const secret *from) {
  datagram *self = (datagram *)as_channel;
  self->reading = level;
  return start_epoch(self, self->read, level, suite, from);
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

datagram *datagram_new(const context *ctx, const datagram_sink *sink, void *receiver, span own_id,
                       span address) {
  datagram *self = memory_alloc(sizeof *self);
  if (self != NULL) {
    self->as_channel = (channel){&DTLS_1_3, &self->path};
    self->ctx = ctx;
    self->sink = sink;
    self->receiver = receiver;
    self->path.is_proved = on_client(self) || !ctx->number[ITLS_NUMBER_UNPROVED_PATH];
    short_bytes_set(&self->path.own_id, own_id);
    uint64_t first = hash_address(address);
    self->address = (peer_address){.source = first, .current = first, .proved = first};
    self->time.network_ms = ctx->number[ITLS_NUMBER_NETWORK_MS];
  }
  return self;
}

void datagram_free(datagram *self) {
  if (self == NULL) {
    return;
  }
  for (size_t i = 0; i < EPOCH_SLOTS; i++) {
    epoch_free(&self->read[i]);
    epoch_free(&self->write[i]);
  }
  for (size_t i = 0; i < MESSAGE_SLOTS; i++) {
    buffer_free(&self->messages[i].bytes);
  }
  drop_pieces(self, UINT64_MAX);
  buffer *buffers[] = {&self->outgoing, &self->withheld, &self->early,   &self->hello.bytes,
                       &self->held,     &self->acks,     &self->farewell};
  for (size_t i = 0; i < sizeof buffers / sizeof buffers[0]; i++) {
    buffer_free(buffers[i]);
  }
  memory_free(self, sizeof *self);
}

void datagram_establish(datagram *self, bool says_no_ticket) {
  self->established = true;
  self->says_no_ticket = says_no_ticket;
  self->news.ack_is_due = !on_client(self);
}

void datagram_close(datagram *self) {
  self->close = CLOSE_WANTED;
  self->time.unanswered = 0;
  self->news.fresh_flight = true;
}

void datagram_forget_hello(datagram *self) {
  self->reading = 0;
  self->writing = 0;
  self->path.peer_id.size = 0;
  self->path.has_ids = false;
  epoch_free(&self->read[ITLS_LEVEL_HANDSHAKE]);
}

itls_fault datagram_doubt(datagram *self, itls_fault refusal) {
  emit(self->ctx, ITLS_EVENT_DOUBT, refusal, 0, NO_BYTES);
  self->refusals += !self->was_refused;
  self->was_refused = true;
  return self->refusals < REFUSALS_BELIEVED ? ITLS_OK : refusal;
}
