// A client that changes its address.
//
// A record shows who wrote it, but not where it came from. So a server that follows a client sends the new
// address only three times what it receives, until the client has shown that it reads there. The challenge is
// a new connection ID (RFC 9147, section 9), which any client of DTLS 1.3 must then put in its records. Only
// the ID's last bytes change, so the program goes on routing by the first.
#include "record/dtls/parts.h"

// How many expiries in a row may send a handshake message beyond the limit.
enum { FREE_RETRANSMISSIONS = 5 };

uint64_t hash_address(span address) {
  uint64_t hash = 0;
  memcpy(&hash, hash_of(HASH_SHA256, address).data, sizeof hash);
  return hash;
}

static bool id_has_challenge(const datagram *self) {
  return !on_client(self) && self->path.own_id.size >= 2 * ITLS_ID_CHALLENGE_SIZE;
}

itls_fault datagram_set_source(datagram *self, span address) {
  REQUIRE(id_has_challenge(self), MISUSE);
  self->address.source = hash_address(address);
  return ITLS_OK;
}

// The cipher authenticates the whole ID.
bool is_own_id(const datagram *self, span id) {
  size_t fixed = id.size - (id_has_challenge(self) ? ITLS_ID_CHALLENGE_SIZE : 0);
  return span_equal((span){id.data, fixed}, (span){self->path.own_id.data, fixed});
}

// The first address is proved by any record under the handshake's keys.
void follow_peer(datagram *self, span id, bool was_held) {
  peer_address *address = &self->address;
  if (!was_held && address->source != address->current) {
    address->current = address->source;
    address->is_challenged = false;
    self->path.allowance = (uint64_t)AMPLIFICATION * address->last_size;
  }
  if (address->is_challenged && span_equal(id, short_bytes_span(&self->path.own_id))) {
    address->proved = address->current;
  }
  self->path.is_proved = address->current == address->proved;
}

itls_fault challenge_address(datagram *self) {
  short_bytes *id = &self->path.own_id;
  bool has_more_to_send = self->withheld.size > 0 || (self->close == CLOSE_NONE && !self->read_closed);
  if (self->path.is_proved || self->address.is_challenged || !self->path.has_ids || !has_more_to_send) {
    return ITLS_OK;
  }
  TRY(itls_random(self->ctx->library, id->data + id->size - ITLS_ID_CHALLENGE_SIZE, ITLS_ID_CHALLENGE_SIZE));
  self->address.is_challenged = true;
  uint8_t size = id->size;
  uint8_t message[MESSAGE_HEADER_SIZE + 4 + ITLS_MAX_CONNECTION_ID_SIZE] = {
      NEW_CONNECTION_ID, 0, 0, (uint8_t)(size + 4), 0, (uint8_t)(size + 1), size};
  span_copy(message + MESSAGE_HEADER_SIZE + 3, short_bytes_span(id));
  message[MESSAGE_HEADER_SIZE + 3 + size] = USE_AT_ONCE;
  return queue_message(self, (span){message, MESSAGE_HEADER_SIZE + 4 + size});
}

// A client that waits for a reply sends nothing, so a lost challenge would never earn its retransmission.
void allow_retransmission(datagram *self) {
  if (self->established && self->time.expiries <= FREE_RETRANSMISSIONS) {
    uint64_t needed = 0;
    for (const piece *at = self->pieces; at != NULL; at = at->next) {
      needed += record_overhead(self, at->epoch) + at->content.size;
    }
    self->path.allowance = needed > self->path.allowance ? needed : self->path.allowance;
  }
}
