// Yuan and Li's scheme, the paper's own. K = e(X + C1, Y2 + S)^s.
//
// The client knows s*(X + C1) = x*ppub1 + c1, and the server knows s*(Y2 + S) = y*ppub2 + sk. K alone proves
// nothing, since a forger can choose a share that cancels the name beside it. But then it does not know that
// share's logarithm, and cannot compute Z. So Z must come from these very shares.
#include "identity/agreement.h"

static gt client_k(const client_side *side, const server_share *share) {
  g1 own = g1_add(&side->x_ppub1, &side->key->in_g1);
  g2 peer = g2_add(&share->in_g2, &side->server_public);
  return pairing(&own, &peer);
}

static gt server_k(const server_side *side, const scalar *y) {
  g1 client_public = client_public_g1(&side->client);
  g1 peer = g1_add(&side->client_share, &client_public);
  // As e(peer, sk) * e(y*peer, ppub2), both points in G2 are long-lived, and their lines are kept.
  g1 y_peer = g1_multiply(&peer, y);
  pairing_factor own = with_private_key(&peer, side->key);
  return pairing_of(&own, &(pairing_factor){&y_peer, &side->client.authority->ppub2, LINES_PUBLIC});
}

const key_scheme YUAN_LI = {
    .id = SCHEME_YUAN_LI,
    .one_authority = true,
    .share_has_g2 = true,
    .client_k = client_k,
    .server_k = server_k,
};
