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

// With a ticket the second factor is needed twice, for r and for y. Both are then powers of e(ppub1, C2), and
// the next ticket keeps that value, so a returning client's name is neither hashed nor paired again.
static NOINLINE gt server_k_by_power(const agreement *run, const scalar *y) {
  partial_agreement *partial = run->partial;
  if (!partial->has_client_base) {
    g2 client_public = client_public_g2(cache_for_client(run), &run->job->peer);
    partial->client_base =
        pairing_of(run->cache, &(pairing_factor){&run->job->ppub1, &client_public, LINES_NOT_KEPT}, NULL);
    partial->has_client_base = true;
  }
  gt a = a_times(run, NULL);
  gt factor = gt_power(&partial->client_base, y);
  return gt_multiply(&a, &factor);
}

static gt server_k(const agreement *run, const scalar *y) {
  if (run->job->task == TASK_SERVER_TICKET) {
    return server_k_by_power(run, y);
  }
  g1 y_ppub1 = g1_multiply_fixed(run->cache, &run->job->ppub1, y);
  curve_cache *cache = cache_for_client(run);
  g2 client_public = client_public_g2(cache, &run->job->peer);
  return a_times(run,
                 &(pairing_factor){&y_ppub1, &client_public, cache == NULL ? LINES_NOT_KEPT : LINES_PUBLIC});
}

const key_scheme SCK = {
    .id = ITLS_SCHEME_SCK,
    .client_k = client_k,
    .server_k = ITLS_WITH_SERVER ? server_k : NULL,
    .has_a = true,
};
