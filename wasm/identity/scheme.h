// What a key agreement scheme supplies to a job, and the shares that each side sends.
#ifndef ITLS_IDENTITY_SCHEME_H
#define ITLS_IDENTITY_SCHEME_H

#include "identity/agreement.h"

// A job while it runs.
typedef struct {
  curve_cache *cache;
  const agreement_job *job;
  partial_agreement *partial;
  g1 peer_g1; // X or Y
  g2 peer_g2; // Y2, in schemes that send it
} agreement;

typedef struct {
  itls_scheme id;
  bool one_authority;
  bool share_has_g2;
  gt (*client_k)(const agreement *run);
  gt (*server_k)(const agreement *run, const scalar *y); // NULL in a build without the server
  // Whether A is a factor of K. The first-contact key then has it too, as it does when the name is hidden.
  bool has_a;
} key_scheme;

extern const key_scheme SCK;
extern const key_scheme YUAN_LI;

// NULL for any other id.
const key_scheme *scheme_by_id(uint32_t id);

// Where a server may keep what follows from its client's name. Anyone can seal a guessed name, so the time
// that a hidden one takes must not show whether it has been here before.
static inline curve_cache *cache_for_client(const agreement *run) {
  return run->job->hides_name ? NULL : run->cache;
}

// A, times `other` unless that is NULL.
gt a_times(const agreement *run, const pairing_factor *other);

// x, y or r: fresh randomness hashed with the private key, so that a weak generator alone does not reveal it.
itls_fault draw_ephemeral(itls_context *context, scalar *out, const private_key *key);

void client_share_encode(curve_cache *cache, uint8_t out[G1_SIZE], const scalar *x);
size_t server_share_size(const key_scheme *scheme);
span server_share_encode(curve_cache *cache, uint8_t out[SERVER_SHARE_MAX_SIZE], const key_scheme *scheme,
                         const scalar *y);
itls_fault server_share_decode(curve_cache *cache, g1 *in_g1, g2 *in_g2, const key_scheme *scheme,
                               span bytes);

#if defined(ITLS_TEST_SEAM) || defined(ITLS_EPHEMERAL_SEAM)
// Defined by the tests: the next ephemeral, if they want to choose it. No randomness could, since it is
// hashed.
bool itls_seam_ephemeral(void *user, uint8_t out[SCALAR_SIZE]);
#endif

#endif
