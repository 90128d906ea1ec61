#include "record/dtls/record.h"

#include "common/fault.h"
#include "common/memory.h"
#include "common/reader.h"
#include "handshake/messages/messages.h"

enum { UNIFIED = 0x20, UNIFIED_BITS = 0xe0, HAS_ID = 0x10, LONG_SEQUENCE = 0x08, HAS_LENGTH = 0x04 };
enum { WINDOW_SIZE = 64 };

static size_t sequence_width(uint8_t flags) { return (flags & LONG_SEQUENCE) != 0 ? 2 : 1; }

bool record_split(span *rest, size_t id_size, wire_record *out) {
  parse state = {0};
  reader in = reader_start(&state, *rest);
  uint8_t first = (uint8_t)read_uint(&in, 1, NULL);
  *out = (wire_record){.is_protected = (first & UNIFIED_BITS) == UNIFIED};
  if (out->is_protected) {
    out->number.epoch = first % EPOCH_SLOTS;
    out->connection_id = read_bytes(&in, (first & HAS_ID) != 0 ? id_size : 0, NULL);
    read_bytes(&in, sequence_width(first), NULL);
    state.failed |= (first & HAS_ID) != 0 && id_size == 0;
  } else {
    read_uint(&in, 2, NULL); // the version is ignored
    out->number.epoch = read_uint(&in, 2, NULL);
    out->number.sequence = (uint64_t)read_uint(&in, 2, NULL) << 32;
    out->number.sequence |= read_uint(&in, 4, NULL);
    state.failed |= first != ALERT && first != HANDSHAKE && first != ACK;
  }
  bool has_length = !out->is_protected || (first & HAS_LENGTH) != 0;
  out->body = has_length ? read_vector(&in, 2, 0, NULL) : read_bytes(&in, in.rest.size, NULL);
  out->whole = span_take(rest, rest->size - in.rest.size);
  return !state.failed && out->body.size <= MAX_CIPHERTEXT;
}

bool fragment_split(span *rest, fragment *out) {
  parse state = {0};
  reader in = reader_start(&state, *rest);
  out->type = (uint8_t)read_uint(&in, 1, NULL);
  out->length = read_uint(&in, 3, NULL);
  out->message_seq = read_uint(&in, 2, NULL);
  out->offset = read_uint(&in, 3, NULL);
  out->bytes = read_vector(&in, 3, 0, NULL);
  *rest = in.rest;
  return !state.failed && out->offset + out->bytes.size <= out->length;
}

itls_fault itls_inspect_datagram(itls_route *out, const uint8_t *bytes, size_t size, size_t id_size) {
  REQUIRE(ITLS_WITH_DATAGRAMS, NOT_BUILT);
  span rest = {bytes, size};
  wire_record record;
  fragment first;
  REQUIRE(record_split(&rest, id_size, &record), NOT_TLS);
  if (record.connection_id.size > 0) {
    *out = (itls_route){ITLS_ROUTE_CONNECTION_ID, record.connection_id};
    return ITLS_OK;
  }
  REQUIRE(bytes[0] == HANDSHAKE && record.number.epoch == 0 && fragment_split(&record.body, &first) &&
              first.type == CLIENT_HELLO && first.message_seq <= 1,
          NOT_TLS);
  span_take(&first.bytes, 2);
  bool has_random = first.offset == 0 && first.bytes.size >= RANDOM_SIZE;
  *out = (itls_route){ITLS_ROUTE_HELLO, {first.bytes.data, has_random ? RANDOM_SIZE : 0}};
  return ITLS_OK;
}

void epoch_free(const connection_context *ctx, key_epoch **slot) {
  memory_free(heap_of(ctx), *slot, sizeof **slot);
  *slot = NULL;
}

itls_fault epoch_start(const connection_context *ctx, key_epoch **slot, uint64_t number,
                       const cipher_suite *suite, const secret *from) {
  // Section 4.5.3: a datagram's forger may try again and again, which a short tag does not withstand.
  REQUIRE(suite->tag_size == AEAD_MAX_TAG_SIZE, NO_COMMON_SUITE);
  uint64_t sequence = *slot != NULL && (*slot)->number == number ? (*slot)->keys.sequence : 0;
  epoch_free(ctx, slot);
  key_epoch *fresh = *slot = memory_alloc(heap_of(ctx), sizeof *fresh);
  REQUIRE(fresh != NULL, OUT_OF_MEMORY);
  itls_level level = number < ITLS_LEVEL_APPLICATION ? (itls_level)number : ITLS_LEVEL_APPLICATION;
  traffic_start(&fresh->keys, level, suite, from, &ctx->config);
  fresh->keys.sequence = sequence;
  fresh->number = number;
  uint8_t key[AEAD_MAX_KEY_SIZE];
  expand_label(from, itls_text("sn"), NO_BYTES, key, suite->key_size);
  sequence_mask_start(&fresh->mask, suite, key);
  return ITLS_OK;
}

static NOINLINE itls_fault follow(const connection_context *ctx, key_epoch **slot, const key_epoch *last) {
  secret next = traffic_next_secret(&last->keys);
  return epoch_start(ctx, slot, last->number + 1, last->keys.cipher.suite, &next);
}

itls_fault epoch_follow(const connection_context *ctx, key_epoch *slots[EPOCH_SLOTS], uint64_t number) {
  itls_fault fault = follow(ctx, &slots[(number + 1) % EPOCH_SLOTS], slots[number % EPOCH_SLOTS]);
  wipe_stack();
  return fault;
}

size_t protected_overhead(size_t id_size, bool has_length) {
  return 1 + id_size + 2 + (has_length ? 2 : 0) + 1 + AEAD_MAX_TAG_SIZE;
}

itls_fault epoch_seal(key_epoch *with, buffer *out, span connection_id, bool has_length, uint8_t type,
                      span head, span body) {
  size_t start = out->size;
  size_t inner_size = head.size + body.size + 1;
  unsigned flags = (connection_id.size > 0 ? HAS_ID : 0) | (has_length ? HAS_LENGTH : 0);
  put_uint(out, UNIFIED | LONG_SEQUENCE | flags | (with->number % EPOCH_SLOTS), 1);
  put_bytes(out, connection_id);
  put_uint(out, with->keys.sequence, 2);
  put_uint(out, inner_size + AEAD_MAX_TAG_SIZE, has_length ? 2 : 0);
  size_t header_size = out->size - start;
  uint8_t *inner = put_space(out, inner_size + AEAD_MAX_TAG_SIZE);
  REQUIRE(inner != NULL, OUT_OF_MEMORY);
  span_copy(inner, head);
  span_copy(inner + head.size, body);
  inner[inner_size - 1] = type;

  uint8_t *header = out->data + start;
  uint8_t nonce[AEAD_NONCE_SIZE];
  traffic_nonce(&with->keys, with->keys.sequence++, nonce);
  TRY(aead_seal(&with->keys.cipher, nonce, (span){header, header_size}, inner, inner_size));
  sequence_mask_apply(&with->mask, inner, header + 1 + connection_id.size, 2);
  return ITLS_OK;
}

// Section 4.2.2: the one with these low bits that is nearest to the next expected.
static uint64_t full_sequence(uint64_t expected, uint64_t low, uint64_t range) {
  uint64_t least = expected > range / 2 ? expected - (range / 2) : 0;
  return least + ((low - least) % range);
}

// Section 4.5.1.
static bool enter_window(key_epoch *with, uint64_t sequence) {
  if (sequence >= with->keys.sequence) {
    uint64_t shift = sequence + 1 - with->keys.sequence;
    with->window = shift < WINDOW_SIZE ? with->window << shift : 0;
    with->keys.sequence = sequence + 1;
  }
  uint64_t age = with->keys.sequence - 1 - sequence;
  if (age >= WINDOW_SIZE || (with->window >> age & 1) != 0) {
    return false;
  }
  with->window |= (uint64_t)1 << age;
  return true;
}

span epoch_open(key_epoch *with, wire_record *record, uint8_t *out) {
  if (record->body.size <= AEAD_MAX_TAG_SIZE) {
    return NO_BYTES;
  }
  span_copy(out, record->whole);
  span header = {out, record->whole.size - record->body.size};
  uint8_t *inner = out + header.size;
  size_t inner_size = record->body.size - AEAD_MAX_TAG_SIZE;
  uint8_t *low = out + 1 + record->connection_id.size;
  size_t width = sequence_width(out[0]);
  sequence_mask_apply(&with->mask, inner, low, width);
  uint64_t sequence = full_sequence(with->keys.sequence, width == 1 ? low[0] : list_first_u16((span){low, 2}),
                                    (uint64_t)1 << (8 * width));
  record->number = (record_number){with->number, sequence};

  // The window is asked only afterwards, so that the time taken says nothing of the hidden number.
  uint8_t nonce[AEAD_NONCE_SIZE];
  traffic_nonce(&with->keys, sequence, nonce);
  if (aead_open(&with->keys.cipher, nonce, header, inner, inner_size) != ITLS_OK) {
    with->forgeries++;
    return NO_BYTES;
  }
  return enter_window(with, sequence) ? (span){inner, inner_size} : NO_BYTES;
}
