// What the files of this folder offer each other.
#ifndef ITLS_RECORD_DTLS_PARTS_H
#define ITLS_RECORD_DTLS_PARTS_H

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/messages/messages.h"
#include "record/dtls/datagram.h"

enum { AMPLIFICATION = 3 };
enum { REQUEST_CONNECTION_ID = 9, NEW_CONNECTION_ID = 10, USE_AT_ONCE = 0 };

// A header has 16 bits of its record's number. An epoch never needs more, so its records can be read after
// any run of losses. Its key is replaced half way, and the last numbers are kept for getting that through.
enum { UPDATE_AT = 32768, DATA_ENDS_AT = 61440, EPOCH_ENDS_AT = 65536 };

static inline bool on_client(const datagram *self) { return !is_server(self->ctx); }

static inline const datagram_sink *own_sink(const datagram *self) {
  return (const datagram_sink *)self->sink;
}

static inline bool waits_for_answer(const datagram *self) { return self->sink->is_paused(self->receiver); }

static inline itls_level level_of(uint64_t epoch) {
  return epoch < ITLS_LEVEL_APPLICATION ? (itls_level)epoch : ITLS_LEVEL_APPLICATION;
}

// The most content that the peer takes in one record, whatever the MTU.
static inline size_t content_limit(const datagram *self, uint64_t epoch) {
  return channel_sending_limit(&self->as_layer.as_channel, level_of(epoch));
}

// A server that has sent a HelloRetryRequest, and nothing since.
static inline bool awaits_second_hello(const datagram *self) {
  return !on_client(self) && self->writing == 0 && self->send_seq > self->hello_seq;
}

// read.c
itls_fault datagram_read(datagram *self, span input);
itls_fault datagram_resume(datagram *self);

// output.c
size_t datagram_capacity(const datagram *self);
// Sends head || body as one record.
itls_fault datagram_write(datagram *self, span head, span body);
itls_fault datagram_send_alert(datagram *self, uint8_t description);
size_t record_overhead(const datagram *self, uint64_t epoch);
// Whether the amplification limit lets this many bytes more go out.
bool may_send(const datagram *self, size_t size);
// Adds a record to the outgoing datagram, or to the next if it does not fit.
itls_fault add_record(datagram *self, uint64_t epoch, uint8_t type, span content);
itls_fault send_outgoing(datagram *self);
itls_fault repeat_early_data(datagram *self);
itls_fault release_withheld(datagram *self);
itls_fault send_close(datagram *self);
// The epoch for ACKs and alerts, which are never early data.
uint64_t control_epoch(const datagram *self);

// flight.c
itls_fault queue_message(datagram *self, span message);
itls_fault send_due_pieces(datagram *self);
// Those of epochs up to this one have arrived.
void drop_pieces(datagram *self, uint64_t epoch);
bool has_pieces(const datagram *self, uint64_t least_epoch);
void presume_hello_received(datagram *self, bool received);
// Returns whether that was not known before.
bool acknowledge_piece(datagram *self, record_number number, bool is_authentic);
// Whether the flight is long, and no ACK has shown any of it to be lost.
bool may_be_queued(const datagram *self);
// Returns whether there are any to send again.
bool make_pieces_due(datagram *self);

// acks.c
itls_fault note_for_ack(datagram *self, record_number number);
itls_fault send_ack(datagram *self);
itls_fault on_ack(datagram *self, uint64_t epoch, span content);

// reassembly.c
itls_fault on_hello_fragments(datagram *self, record_number number, span content);
itls_fault on_fragments(datagram *self, record_number number, span content);
itls_fault deliver_messages(datagram *self);

// address.c
uint64_t hash_address(span address);
// Whether a record with this connection ID may be for this connection.
bool is_own_id(const datagram *self, span id);
// Takes note of an authentic record that is the newest so far.
void follow_peer(datagram *self, span id, bool was_held);
// Call it only while no handshake message is unacknowledged.
itls_fault challenge_address(datagram *self);
void allow_retransmission(datagram *self);

// updates.c
void datagram_update_keys(datagram *self, bool ask_peer);
// Takes the messages that are the record layer's own, and passes on the rest.
itls_fault on_whole_message(datagram *self, span message, uint64_t epoch);
// Begins a key update or the proof of an address, if one is due.
itls_fault advance_updates(datagram *self, int64_t now);

#endif
