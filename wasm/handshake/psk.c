#include "handshake/psk.h"

#include "common/reader.h"

enum { MIN_EXTERNAL_KEY_SIZE = 16 };

bool psk_decode_external(pre_shared_key *out, span bytes) {
  parse state = {0};
  reader in = reader_start(&state, bytes);
  pre_shared_key psk = {.external = true, .suite = suite_by_id(read_uint(&in, 2, NULL))};
  psk.modes = (uint8_t)read_uint(&in, 1, NULL);
  psk.max_early_data = read_uint(&in, 4, NULL);
  short_bytes_set(&psk.key, read_vector(&in, 1, MIN_EXTERNAL_KEY_SIZE, NULL));
  if (!reader_end(&in) || psk.suite == NULL || (psk.modes & (ITLS_PSK_KE | ITLS_PSK_DHE_KE)) == 0) {
    return false;
  }
  *out = psk;
  return true;
}

pre_shared_key psk_for_resumption(const cipher_suite *suite, uint32_t max_early_data, span key) {
  pre_shared_key psk = {.suite = suite, .modes = ITLS_PSK_DHE_KE, .max_early_data = max_early_data};
  short_bytes_set(&psk.key, key);
  return psk;
}

void psk_move_to_offload(pre_shared_key *psk, const char *label_prefix) {
  secret kept = {{.size = psk->suite->hash}, label_prefix};
  span_copy(kept.value.data, (span){psk->key.data, kept.value.size});
  secret moved = expand_secret(&kept, "itls offload", NO_BYTES);
  *psk = psk_for_resumption(psk->suite, 0, digest_span(&moved.value));
}

digest psk_binder(const pre_shared_key *psk, const char *label_prefix, transcript before, span hello,
                  size_t binders_size) {
  early_stage early = early_stage_from(psk->suite->hash, label_prefix, short_bytes_span(&psk->key));
  secret key = binder_secret(&early, psk->external);
  transcript_add(&before, (span){hello.data, hello.size - 2 - binders_size});
  return finished_mac(&key, &before);
}
