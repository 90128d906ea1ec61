// New keys and new connection IDs (RFC 9147, sections 8 and 9).
#include "record/dtls/parts.h"

// A connection has 65,536 handshake messages. After this many, updates that nothing depends on are spaced
// out, so that the rest last for a week.
enum { UNPACED_MESSAGES = 4096, UPDATE_PACE_MS = 10000 };

void datagram_update_keys(datagram *self, bool ask_peer) { self->update = add_wish(self->update, ask_peer); }

// An update that asks nothing of the peer is an answer or a ping, and so is not held back.
static bool update_is_due(const datagram *self, int64_t now) {
  const traffic *keys = &self->write[self->writing % EPOCH_SLOTS]->keys;
  if (self->update == UPDATE_OWN || keys->sequence >= UPDATE_AT) {
    return true;
  }
  bool is_allowed = self->send_seq < UNPACED_MESSAGES || now - self->last_update >= UPDATE_PACE_MS;
  return is_allowed && (self->update == UPDATE_BOTH || traffic_is_worn(keys, self->ctx));
}

// A KeyUpdate travels alone, and the new key is used once it is acknowledged.
itls_fault advance_updates(datagram *self, int64_t now) {
  if (!self->established || self->pieces != NULL || self->close == CLOSE_SENT) {
    return ITLS_OK;
  }
  if (self->update_is_sent) {
    self->update_is_sent = false;
    TRY(epoch_follow(self->ctx, self->write, self->writing));
    self->writing++;
  }
  epoch_free(self->ctx, &self->write[(self->writing - 1) % EPOCH_SLOTS]);
  TRY(challenge_address(self));
  if (self->pieces != NULL || self->close != CLOSE_NONE || !update_is_due(self, now)) {
    return ITLS_OK;
  }
  const uint8_t message[] = {KEY_UPDATE, 0, 0, 1, self->update == UPDATE_BOTH};
  self->update = UPDATE_NONE;
  self->update_is_sent = true;
  self->last_update = now;
  return queue_message(self, SPAN_OF(message));
}

// The present key stays, for as long as the peer may not have had the ACK.
static itls_fault on_key_update(datagram *self, span message, uint64_t epoch) {
  bool requested = false;
  TRY(decode_key_update(&(parse){0}, message, &requested));
  REQUIRE(epoch == self->reading, BAD_KEY_UPDATE);
  epoch_free(self->ctx, &self->read[(epoch - 1) % EPOCH_SLOTS]);
  epoch_free(self->ctx, &self->read[(epoch - 2) % EPOCH_SLOTS]);
  TRY(epoch_follow(self->ctx, self->read, epoch));
  self->reading++;
  self->time.retire_at = 0;
  if (requested) {
    datagram_update_keys(self, false);
  }
  return ITLS_OK;
}

// Spare IDs are not kept. Pieces that are already cut have no room for a longer one.
static itls_fault on_new_connection_id(datagram *self, reader *in) {
  reader list = read_nested(in, 2, 0, NULL);
  bool at_once = read_uint(in, 1, NULL) == USE_AT_ONCE;
  span id = at_once ? read_vector(&list, 1, 0, NULL) : short_bytes_span(&self->path.peer_id);
  REQUIRE(reader_end(in), MALFORMED_MESSAGE);
  REQUIRE(id_leaves_room(self->ctx, id) && (id.size <= self->path.peer_id.size || self->pieces == NULL),
          CONNECTION_ID_TOO_LONG);
  if (at_once) {
    short_bytes_set(&self->path.peer_id, id);
  }
  return ITLS_OK;
}

// The host routes by one ID, so there are none to spare.
static itls_fault on_request_for_ids(datagram *self, reader *in) {
  static const uint8_t NONE_TO_SPARE[] = {NEW_CONNECTION_ID, 0, 0, 3, 0, 0, 1};
  read_uint(in, 1, NULL);
  REQUIRE(reader_end(in), MALFORMED_MESSAGE);
  return self->pieces == NULL && !self->update_is_sent ? queue_message(self, SPAN_OF(NONE_TO_SPARE))
                                                       : ITLS_OK;
}

itls_fault on_whole_message(datagram *self, span message, uint64_t epoch) {
  trace_message(self->ctx, false, level_of(epoch), message);
  uint8_t type = message.data[0];
  reader body = reader_start(&(parse){0}, message);
  read_bytes(&body, MESSAGE_HEADER_SIZE, NULL);
  if (self->established && type == KEY_UPDATE) {
    return on_key_update(self, message, epoch);
  }
  if (self->established && type == NEW_CONNECTION_ID && self->path.peer_id.size > 0) {
    return on_new_connection_id(self, &body);
  }
  if (self->established && type == REQUEST_CONNECTION_ID && self->path.has_ids &&
      self->path.own_id.size > 0) {
    return on_request_for_ids(self, &body);
  }
  return self->sink->on_message(self->receiver, message);
}
