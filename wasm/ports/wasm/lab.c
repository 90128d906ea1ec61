#include "itls/lab.h"
#include "common/fault.h"
#include "identity/agreement.h"

itls_fault itls_probe_agreement(const uint8_t *seed, size_t seed_size) {
  scalar x;
  REQUIRE(scalar_reduce(&x, (span){seed, seed_size}), MISUSE);
  uint8_t share[G1_SIZE];
  client_share_encode(share, &x);
  // Its own share stands for the peer's, which costs the same to check and multiply.
  g1 peer;
  REQUIRE(g1_decode(&peer, SPAN_OF(share)), BAD_POINT);
  g1 z = g1_multiply(&peer, &x);
  g1_encode(share, &z);
  return ITLS_OK;
}
