// What itls/lab times apart from a handshake.
#include "common/fault.h"
#include "identity/scheme.h"
#include "ports/wasm/port.h"

// One side's share of the Diffie-Hellman in an identity handshake, Z = x*Y, with x made from up to 64 bytes
// of seed. The result is thrown away.
EXPORT(itls_fault, probe_agreement, const uint8_t *seed, size_t seed_size) {
  scalar x;
  REQUIRE(scalar_reduce(&x, (span){seed, seed_size}), MISUSE);
  uint8_t share[G1_SIZE];
  client_share_encode(port_context->cache, share, &x);
  // Its own share stands for the peer's, which costs the same to check and multiply.
  g1 peer;
  REQUIRE(g1_decode(&peer, SPAN_OF(share)), BAD_POINT);
  g1 z = g1_multiply(&peer, &x);
  g1_encode(share, &z);
  return ITLS_OK;
}
