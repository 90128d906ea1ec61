// Smart-Chen-Kudla. K = e(P1, S)^(x*s) * e(P1, C2)^(y*s').
//
// Each factor is a challenge to one side. The first is e(x*ppub1, S) to the client, who chose x, and e(X, sk)
// to whoever holds the server's key. The second is its mirror image. The two need not share a master secret,
// so each side uses the ppub1 of the other's authority.
#include "identity/scheme.h"

static gt client_k(const agreement *run) {
  pairing_factor own = with_private_key(&run->peer_g1, &run->job->key);
  return a_times(run, &own);
}

static gt server_k(agreement *run, const scalar *y) {
  g1 y_ppub1 = g1_multiply_fixed(run->cache, &run->job->ppub1, y);
  curve_cache *cache = cache_for_client(run);
  if (!run->has_client_public) {
    run->peer_g2 = client_public_g2(cache, &run->job->peer);
    run->has_client_public = true;
  }
  return a_times(run,
                 &(pairing_factor){&y_ppub1, &run->peer_g2, cache == NULL ? LINES_NOT_KEPT : LINES_PUBLIC});
}

const key_scheme SCK = {
    .id = ITLS_SCHEME_SCK,
    .client_k = client_k,
    .server_k = ITLS_WITH_SERVER ? server_k : NULL,
    .has_a = true,
};
