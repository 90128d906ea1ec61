#include "record/traffic.h"

#include "common/fault.h"
#include "common/memory.h"

enum { LEGACY_RECORD_VERSION = 0x0303 };

void traffic_start(traffic *keys, itls_level level, const cipher_suite *suite, const secret *from,
                   const itls_config *config) {
  itls_wipe(keys, sizeof *keys);
  if (from == NULL) {
    return;
  }
  uint8_t key[AEAD_MAX_KEY_SIZE];
  expand_label(from, itls_text("key"), NO_BYTES, key, suite->key_size);
  expand_label(from, itls_text("iv"), NO_BYTES, keys->iv, sizeof keys->iv);
  aead_start(&keys->cipher, suite, key, config);
  keys->current = *from;
  keys->level = level;
}

secret traffic_next_secret(const traffic *keys) {
  return expand_secret(&keys->current, "traffic upd", NO_BYTES);
}

static NOINLINE void move_on(traffic *keys) {
  secret next = traffic_next_secret(keys);
  traffic_start(keys, keys->level, keys->cipher.suite, &next, keys->cipher.offload);
}

void traffic_update(traffic *keys) {
  move_on(keys);
  wipe_stack();
}

bool traffic_is_worn(const traffic *keys, const connection_context *ctx) {
  uint32_t lowered = ctx->config.key_update_after;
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

void trace_record(const connection_context *ctx, bool sent, itls_level level, uint8_t type, size_t size) {
  if (is_traced(ctx)) {
    emit(ctx, &(itls_event){ITLS_EVENT_TRACE_RECORD, .trace_record = {level, (uint32_t)size, type, sent}});
  }
}
