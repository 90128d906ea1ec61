#include "identity/scheme.h"

#include "common/fault.h"

const key_scheme *scheme_by_id(uint32_t id) {
  if (id == ITLS_SCHEME_SCK) {
    return &SCK;
  }
  return id == ITLS_SCHEME_YUAN_LI ? &YUAN_LI : NULL;
}

itls_fault draw_ephemeral(itls_context *context, scalar *out, const private_key *key) {
  uint8_t fresh[SCALAR_SIZE];
#if defined(ITLS_TEST_SEAM) || defined(ITLS_EPHEMERAL_SEAM)
  if (itls_seam_ephemeral(context->config.user, fresh)) {
    return scalar_decode(out, SPAN_OF(fresh)) ? ITLS_OK : ITLS_FAULT_NO_RANDOMNESS;
  }
#endif

  TRY(itls_random(context, fresh, sizeof fresh));
  // 384 bits reduced mod a 255-bit q leave a bias below 2^-128.
  digest wide = hmac(HASH_SHA384, SPAN_OF(fresh), private_key_bytes(key));
  REQUIRE(scalar_reduce(out, digest_span(&wide)), NO_RANDOMNESS);
  return ITLS_OK;
}

void client_share_encode(curve_cache *cache, uint8_t out[G1_SIZE], const scalar *x) {
  g1 point = g1_multiply_fixed(cache, g1_generator(), x);
  g1_encode(out, &point);
}

size_t server_share_size(const key_scheme *scheme) {
  return scheme->share_has_g2 ? G1_SIZE + G2_SIZE : G1_SIZE;
}

span server_share_encode(curve_cache *cache, uint8_t out[SERVER_SHARE_MAX_SIZE], const key_scheme *scheme,
                         const scalar *y) {
  client_share_encode(cache, out, y);
  if (scheme->share_has_g2) {
    g2 point = g2_multiply(g2_generator(), y);
    g2_encode(out + G1_SIZE, &point);
  }
  return (span){out, server_share_size(scheme)};
}

itls_fault server_share_decode(curve_cache *cache, g1 *in_g1, g2 *in_g2, const key_scheme *scheme,
                               span bytes) {
  count_curve_operation(cache);
  REQUIRE(bytes.size == server_share_size(scheme), BAD_POINT);
  REQUIRE(g1_decode(in_g1, (span){bytes.data, G1_SIZE}), BAD_POINT);
  if (scheme->share_has_g2) {
    REQUIRE(g2_decode(in_g2, (span){bytes.data + G1_SIZE, G2_SIZE}), BAD_POINT);
    // Both must hold the same y. Otherwise a forger picks Y2 to cancel S from K, and Y to know Z.
    REQUIRE(pairings_equal(cache, in_g1, g2_generator(), g1_generator(), in_g2), INCONSISTENT_SHARE);
  }
  return ITLS_OK;
}
