// Smart-Chen-Kudla. K = e(P1, S)^(x*s) * e(P1, C2)^(y*s').
//
// Each factor is a challenge to one side. The first is e(x*ppub1, S) to the client, who chose x, and e(X, sk)
// to whoever holds the server's key. The second is its mirror image. The two need not share a master secret,
// so each side uses the ppub1 of the other's authority.
#include "identity/agreement.h"

static gt client_k(const client_side *side, const server_share *share) {
  pairing_factor own = with_private_key(&share->in_g1, side->key);
  return client_a_times(side, &own);
}

static gt server_k(const server_side *side, const scalar *y) {
  g1 y_ppub1 = g1_multiply_fixed(&side->client.authority->ppub1, y);
  g2 client_public = client_public_g2(&side->client);
  return server_a_times(side, &(pairing_factor){&y_ppub1, &client_public, LINES_PUBLIC});
}

const key_scheme SCK = {
    .id = SCHEME_SCK,
    .client_k = client_k,
    .server_k = server_k,
    .first_contact_has_a = true,
};
