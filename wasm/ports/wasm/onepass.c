// The exports of itls/onepass.h.
#include "itls/onepass.h"

#include "ports/wasm/port.h"

EXPORT(itls_fault, onepass_claims, itls_claims *out, const uint8_t *packet, size_t size) {
  return itls_onepass_claims(out, packet, size);
}

EXPORT(itls_fault, pair_new, itls_pair **out, itls_credential *credential, itls_role role, uint32_t epoch,
       const uint8_t *peer_name, size_t size) {
  return itls_pair_new(out, credential, role, epoch, peer_name, size);
}

EXPORT(void, pair_free, itls_pair *pair) { itls_pair_free(pair); }

EXPORT(itls_fault, onepass_seal, itls_series **series, const itls_pair *pair, uint32_t flags, uint32_t time,
       const uint8_t *data, size_t size, uint8_t *out, size_t *out_size) {
  return itls_onepass_seal(series, pair, flags, time, data, size, out, out_size);
}

EXPORT(itls_fault, onepass_open, itls_series **series, const itls_pair *pair, uint8_t *packet, size_t size) {
  return itls_onepass_open(series, pair, packet, size);
}

EXPORT(itls_fault, series_write, itls_series *series, itls_sample_kind kind, bool with_tag,
       const uint8_t *sample, size_t size, uint8_t *out, size_t *out_size) {
  return itls_series_write(series, kind, with_tag, sample, size, out, out_size);
}

EXPORT(itls_fault, series_read, const itls_series *series, uint8_t *packets, size_t size) {
  return itls_series_read(series, packets, size);
}

EXPORT(const uint8_t *, series_id, const itls_series *series) { return itls_series_id(series); }

EXPORT(void, series_free, itls_series *series) { itls_series_free(series); }
