#include "record/traffic.h"

#include "common/fault.h"
#include "common/memory.h"

enum { LEGACY_RECORD_VERSION = 0x0303 };

itls_fault traffic_start(traffic *keys, itls_level level, const cipher_suite *suite, const secret *from,
                         size_t host_from) {
  wipe(keys, sizeof *keys);
  if (from == NULL) {
    return ITLS_OK;
  }
  uint8_t key[AEAD_MAX_KEY_SIZE];
  expand_label(from, span_of_text("key"), NO_BYTES, key, suite->key_size);
  expand_label(from, span_of_text("iv"), NO_BYTES, keys->iv, sizeof keys->iv);
  TRY(aead_start(&keys->cipher, suite, key, host_from));
  keys->current = *from;
  keys->level = level;
  return ITLS_OK;
}

secret traffic_next_secret(const traffic *keys) {
  return expand_secret(&keys->current, "traffic upd", NO_BYTES);
}

static NOINLINE itls_fault move_on(traffic *keys) {
  secret next = traffic_next_secret(keys);
  return traffic_start(keys, keys->level, keys->cipher.suite, &next, keys->cipher.host_from);
}

itls_fault traffic_update(traffic *keys) {
  itls_fault fault = move_on(keys);
  wipe_stack();
  return fault;
}

bool traffic_is_worn(const traffic *keys, const context *ctx) {
  uint32_t lowered = ctx->number[ITLS_NUMBER_KEY_UPDATE_AFTER];
  return keys->level == ITLS_LEVEL_APPLICATION &&
         (keys->sequence >= keys->cipher.suite->record_limit || (lowered != 0 && keys->sequence >= lowered));
}

void traffic_nonce(const traffic *keys, uint64_t sequence, uint8_t nonce[AEAD_NONCE_SIZE]) {
  store_uint(nonce, sequence, AEAD_NONCE_SIZE);
  for (size_t i = 0; i < AEAD_NONCE_SIZE; i++) {
    nonce[i] ^= keys->iv[i];
  }
}

static void put_header(uint8_t *record, content_type type, size_t size) {
  record[0] = (uint8_t)type;
  store_uint(record + 1, LEGACY_RECORD_VERSION, 2);
  store_uint(record + 3, size, 2);
}

itls_fault traffic_seal(traffic *keys, content_type type, uint8_t *record, size_t *size) {
  if (keys->level == ITLS_LEVEL_PLAINTEXT) {
    put_header(record, type, *size);
    *size += RECORD_HEADER_SIZE;
    return ITLS_OK;
  }
  uint8_t *body = record + RECORD_HEADER_SIZE;
  size_t inner_size = *size + 1;
  body[*size] = (uint8_t)type;
  put_header(record, APPLICATION_DATA, inner_size + keys->cipher.suite->tag_size);
  *size = RECORD_HEADER_SIZE + inner_size + keys->cipher.suite->tag_size;

  uint8_t nonce[AEAD_NONCE_SIZE];
  traffic_nonce(keys, keys->sequence++, nonce);
  return aead_seal(&keys->cipher, nonce, (span){record, RECORD_HEADER_SIZE}, body, inner_size);
}

itls_fault traffic_open(traffic *keys, uint8_t *record, size_t size, uint8_t *type, span *content) {
  size_t overhead = RECORD_HEADER_SIZE + keys->cipher.suite->tag_size;
  REQUIRE(size >= overhead, BAD_RECORD_MAC);
  uint8_t *body = record + RECORD_HEADER_SIZE;
  size_t inner_size = size - overhead;
  uint8_t nonce[AEAD_NONCE_SIZE];
  traffic_nonce(keys, keys->sequence, nonce);
  TRY(aead_open(&keys->cipher, nonce, (span){record, RECORD_HEADER_SIZE}, body, inner_size));
  keys->sequence++;
  return traffic_unpad((span){body, inner_size}, type, content);
}

itls_fault traffic_unpad(span inner, uint8_t *type, span *content) {
  REQUIRE(inner.size <= MAX_PLAINTEXT + 1, RECORD_TOO_LARGE);
  while (inner.size > 0 && inner.data[inner.size - 1] == 0) {
    inner.size--;
  }
  REQUIRE(inner.size > 0, UNEXPECTED_RECORD);
  *type = inner.data[inner.size - 1];
  *content = (span){inner.data, inner.size - 1};
  return ITLS_OK;
}

void trace_record(const context *ctx, bool sent, itls_level level, uint8_t type, size_t size) {
  if (ctx->number[ITLS_NUMBER_TRACE]) {
    uint32_t packed = (uint32_t)sent | (uint32_t)level << 8 | (uint32_t)type << 16;
    emit(ctx, ITLS_EVENT_TRACE_RECORD, packed, (uint32_t)size, NO_BYTES);
  }
}
