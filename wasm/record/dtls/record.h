// DTLS 1.3's two record formats, and the keys of one epoch in one direction (RFC 9147, section 4).
#ifndef ITLS_RECORD_DTLS_RECORD_H
#define ITLS_RECORD_DTLS_RECORD_H

#include "record/traffic.h"

enum {
  ACK = 26,
  DTLS_1_2 = 0xfefd,
  PLAINTEXT_HEADER_SIZE = 13,
  FRAGMENT_HEADER_SIZE = 12,
  RECORD_NUMBER_SIZE = 16,
  EPOCH_SLOTS = 4, // a header has two bits of its epoch
};

// The first four epochs have the numbers of itls_level.
typedef struct {
  uint64_t epoch;
  uint64_t sequence;
} record_number;

typedef struct {
  traffic keys; // its sequence is the next to write, or one past the highest read
  uint64_t number;
  uint64_t window; // bit i: record sequence - 1 - i has been read
  uint64_t forgeries;
  sequence_mask mask;
} key_epoch;

typedef struct {
  span whole;
  span body;
  span connection_id;
  bool is_protected;
  record_number number; // of a protected record, only the two bits of its epoch
} wire_record;

typedef struct {
  uint8_t type;
  uint32_t length;
  uint32_t message_seq;
  uint32_t offset;
  span bytes;
} fragment;

// Takes one record from the front. False if there is none, and the rest is then of no use.
bool record_split(span *rest, size_t id_size, wire_record *out);
bool fragment_split(span *rest, fragment *out);

// Replaces what `slot` holds. The same epoch again goes on with its sequence, so no nonce can repeat.
itls_fault epoch_start(const connection_context *ctx, key_epoch **slot, uint64_t number,
                       const cipher_suite *suite, const secret *from);
// Puts the epoch after `number` beside it.
itls_fault epoch_follow(const connection_context *ctx, key_epoch *slots[EPOCH_SLOTS], uint64_t number);
void epoch_free(const connection_context *ctx, key_epoch **slot);

// Only the last record of a datagram may leave out its length.
size_t protected_overhead(size_t id_size, bool has_length);
// Appends head || body as a record.
itls_fault epoch_seal(key_epoch *with, buffer *out, span connection_id, bool has_length, uint8_t type,
                      span head, span body);
// Opens it into `out`, which has room for it. Empty for a forgery or a replay; otherwise the content, its
// type and any padding.
span epoch_open(key_epoch *with, wire_record *record, uint8_t *out);

#endif
