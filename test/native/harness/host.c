#include "host.h"

#include <stdlib.h>

#include "check.h"

host_state host;
itls_context *library;

static bool trips(tripwire *wire) { return ++wire->uses == wire->fails_at; }

// A block is filled with rubbish, so that nothing can count on zeros.
static void *allocate(void *user, size_t size) {
  (void)user;
  void *block = trips(&host.allocations) ? NULL : malloc(size);
  if (block != NULL) {
    memset(block, 0xa5, size);
    host.bytes_held += size;
    host.most_bytes_held = host.bytes_held > host.most_bytes_held ? host.bytes_held : host.most_bytes_held;
  }
  return block;
}

static void release(void *user, void *block, size_t size) {
  (void)user;
  host.bytes_held -= size;
  free(block);
}

static uint8_t roll(chance *dice) {
  if (dice->bytes.size > 0) {
    return span_take(&dice->bytes, 1).data[0];
  }
  uint8_t counter[4];
  store_uint(counter, dice->seed++, sizeof counter);
  return hash_of(HASH_SHA256, SPAN_OF(counter)).data[0];
}

static bool draw(void *user, uint8_t *out, size_t size) {
  (void)user;
  if (trips(&host.randomness)) {
    return false;
  }
  for (size_t i = 0; i < size; i++) {
    out[i] = roll(&host.dice);
  }
  return true;
}

itls_context_config host_config(void) {
  return (itls_context_config){.random = draw, .allocate = allocate, .release = release};
}

void host_start(void) {
  itls_context_config config = host_config();
  config.cached_names = 64;
  config.cached_lines = 12;
  config.cached_tables = 4;
  config.cached_bases = 2;
  CHECK_OK(itls_init());
  CHECK_OK(itls_context_new(&library, &config));
}

void host_reset(void) { host = (host_state){.bytes_held = host.bytes_held}; }

bool host_aes_gcm(void *user, const itls_aes_gcm *operation) {
  (void)user;
  if (trips(&host.aes_gcm)) {
    return false;
  }
  aead cipher;
  aead_start(&cipher,
             suite_by_id(operation->key.size == 16 ? ITLS_AES_128_GCM_SHA256 : ITLS_AES_256_GCM_SHA384),
             operation->key.data, NULL);
  return (operation->seals ? aead_seal : aead_open)(&cipher, operation->nonce, operation->aad,
                                                    operation->data, operation->size) == ITLS_OK;
}

bool itls_seam_ephemeral(void *user, uint8_t out[SCALAR_SIZE]) {
  (void)user;
  span next = span_take(&host.dice.ephemerals, SCALAR_SIZE);
  span_copy(out, next);
  return next.size > 0;
}

void seam_rewrite_message(handshake *hs, buffer *message) {
  if (host.rewrite != NULL) {
    host.rewrite(hs, message);
  }
}
