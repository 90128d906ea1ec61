#include "identity/agreement.h"

#include "common/fault.h"

const key_scheme *scheme_by_id(uint32_t id) {
  if (id == SCHEME_SCK) {
    return &SCK;
  }
  return id == SCHEME_YUAN_LI ? &YUAN_LI : NULL;
}

itls_fault draw_ephemeral(scalar *out, const private_key *key) {
#ifdef ITLS_TEST_SEAM
  if (seam_ephemeral(out)) {
    return ITLS_OK;
  }
#endif
  uint8_t fresh[32];
  REQUIRE(itls_host_random(fresh, sizeof fresh), NO_RANDOMNESS);
  // 384 bits reduced mod a 255-bit q leave a bias below 2^-128.
  digest wide = hmac(HASH_SHA384, SPAN_OF(fresh), private_key_bytes(key));
  REQUIRE(scalar_reduce(out, digest_span(&wide)), NO_RANDOMNESS);
  return ITLS_OK;
}

void client_share_encode(uint8_t out[G1_SIZE], const scalar *x) {
  g1 point = g1_multiply_fixed(g1_generator(), x);
  g1_encode(out, &point);
}

static size_t server_share_size(const key_scheme *scheme) {
  return scheme->share_has_g2 ? G1_SIZE + G2_SIZE : G1_SIZE;
}

span server_share_encode(uint8_t out[SERVER_SHARE_MAX_SIZE], const key_scheme *scheme, const scalar *y) {
  client_share_encode(out, y);
  if (scheme->share_has_g2) {
    g2 point = g2_multiply(g2_generator(), y);
    g2_encode(out + G1_SIZE, &point);
  }
  return (span){out, server_share_size(scheme)};
}

itls_fault server_share_decode(server_share *out, const key_scheme *scheme, span bytes) {
  REQUIRE(bytes.size == server_share_size(scheme), BAD_POINT);
  REQUIRE(g1_decode(&out->in_g1, (span){bytes.data, G1_SIZE}), BAD_POINT);
  if (scheme->share_has_g2) {
    REQUIRE(g2_decode(&out->in_g2, (span){bytes.data + G1_SIZE, G2_SIZE}), BAD_POINT);
    // Both must hold the same y. Otherwise a forger picks Y2 to cancel S from K, and Y to know Z.
    REQUIRE(pairings_equal(&out->in_g1, g2_generator(), g1_generator(), &out->in_g2), INCONSISTENT_SHARE);
  }
  return ITLS_OK;
}

client_side client_side_for(const private_key *key, const scalar *x, const identity *server) {
  return (client_side){
      .key = key,
      .x = x,
      .x_ppub1 = g1_multiply_fixed(&server->authority->ppub1, x),
      .server_public = server_public(server),
  };
}

static pairing_factor client_a(const client_side *side) {
  return (pairing_factor){&side->x_ppub1, &side->server_public, LINES_PUBLIC};
}

static pairing_factor server_a(const server_side *side) {
  return with_private_key(&side->client_share, side->key);
}

static void do_ahead(loop_of_a *ahead, const key_scheme *scheme, pairing_factor a) {
  if (scheme->first_contact_has_a && !ahead->done) {
    *ahead = (loop_of_a){true, miller_loop(&a, NULL)};
  }
}

void client_expect_two_keys(client_side *side, const key_scheme *scheme) {
  do_ahead(&side->ahead, scheme, client_a(side));
}

void server_expect_two_keys(server_side *side, const key_scheme *scheme) {
  do_ahead(&side->ahead, scheme, server_a(side));
}

static gt a_times(const loop_of_a *ahead, pairing_factor a, const pairing_factor *other) {
  if (!ahead->done) {
    return pairing_of(&a, other);
  }
  if (other == NULL) {
    return pairing_finish(&ahead->loop, NULL);
  }
  gt loop = miller_loop(other, NULL);
  return pairing_finish(&ahead->loop, &loop);
}

gt client_a_times(const client_side *side, const pairing_factor *other) {
  return a_times(&side->ahead, client_a(side), other);
}

gt server_a_times(const server_side *side, const pairing_factor *other) {
  return a_times(&side->ahead, server_a(side), other);
}

static itls_fault append_gt(agreed_secret *out, gt value) {
  TRY(gt_encode(out->data + out->size, &value));
  out->size += GT_SIZE;
  return ITLS_OK;
}

static void start_with_z(agreed_secret *out, const g1 *peer_share, const scalar *ephemeral) {
  g1 z = g1_multiply(peer_share, ephemeral);
  g1_encode(out->data, &z);
  out->size = G1_SIZE;
}

itls_fault client_agree(agreed_secret *out, const key_scheme *scheme, const client_side *side,
                        const server_share *share) {
  start_with_z(out, &share->in_g1, side->x);
  return append_gt(out, scheme->client_k(side, share));
}

itls_fault server_agree(agreed_secret *out, const key_scheme *scheme, const server_side *side,
                        const scalar *y) {
  start_with_z(out, &side->client_share, y);
  return append_gt(out, scheme->server_k(side, y));
}

// sigma = e(c1, S) = e(C1, sk) is the two names' standing secret. A = e(x*ppub1, S) = e(X, sk) cannot be
// recomputed from c1 later. They stay two values: from their product e(X + C1, sk), X = z*P1 - C1 would
// cancel the client's name.

itls_fault client_first_contact(agreed_secret *out, const key_scheme *scheme, const client_side *side) {
  out->size = 0;
  if (scheme->first_contact_has_a) {
    TRY(append_gt(out, client_a_times(side, NULL)));
  }
  pairing_factor sigma = {&side->key->in_g1, &side->server_public, LINES_PUBLIC};
  return append_gt(out, pairing_of(&sigma, NULL));
}

itls_fault server_first_contact(agreed_secret *out, const key_scheme *scheme, const server_side *side) {
  out->size = 0;
  if (scheme->first_contact_has_a) {
    TRY(append_gt(out, server_a_times(side, NULL)));
  }
  g1 client_public = client_public_g1(&side->client);
  pairing_factor sigma = with_private_key(&client_public, side->key);
  return append_gt(out, pairing_of(&sigma, NULL));
}
