// Yuan and Li's scheme, the paper's own. K = e(X + C1, Y2 + S)^s.
//
// The client knows s*(X + C1) = x*ppub1 + c1, and the server knows s*(Y2 + S) = y*ppub2 + sk. K alone proves
// nothing, since a forger can choose a share that cancels the name beside it. But then it does not know that
// share's logarithm, and cannot compute Z. So Z must come from these very shares.
#include "identity/scheme.h"

static gt client_k(const agreement *run) {
  g1 own = g1_add(&run->partial->x_ppub1, &run->job->key.in_g1);
  g2 peer = g2_add(&run->peer_g2, &run->partial->server_public);
  return pairing_of(run->cache, &(pairing_factor){&own, &peer, LINES_NOT_KEPT}, NULL);
}

static gt server_k(const agreement *run, const scalar *y) {
  g1 client_public = client_public_g1(cache_for_client(run), &run->job->peer);
  g1 peer = g1_add(&run->peer_g1, &client_public);
  // As e(peer, sk) * e(y*peer, ppub2), both points in G2 are long-lived, and their lines are kept.
  g1 y_peer = g1_multiply(&peer, y);
  pairing_factor own = with_private_key(&peer, &run->job->key);
  return pairing_of(run->cache, &own, &(pairing_factor){&y_peer, &run->job->ppub2, LINES_PUBLIC});
}

const key_scheme YUAN_LI = {
    .id = ITLS_SCHEME_YUAN_LI,
    .one_authority = true,
    .share_has_g2 = true,
    .client_k = client_k,
    .server_k = ITLS_WITH_SERVER ? server_k : NULL,
};
