#include "handshake/psk.h"

enum { MIN_EXTERNAL_KEY_SIZE = 16 };

bool psk_from_external(pre_shared_key *out, const itls_psk *given) {
  const cipher_suite *suite = suite_by_id(given->suite);
  if (suite == NULL || (given->modes & (ITLS_PSK_KE | ITLS_PSK_DHE_KE)) == 0 ||
      given->key.size < MIN_EXTERNAL_KEY_SIZE || given->key.size > sizeof out->key.data) {
    return false;
  }
  *out = (pre_shared_key){
      .suite = suite, .external = true, .modes = given->modes, .max_early_data = given->max_early_data};
  short_bytes_set(&out->key, given->key);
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
