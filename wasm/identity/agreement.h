// Key agreement between two names (protocol sections 3 and 5), and what each scheme supplies to it.
//
// The client sends X = x*P1 and the server Y = y*P1. The shared secret is Z || K. Z = x*y*P1 is plain
// Diffie-Hellman, and keeps past connections secret even from the authority. K is a pairing value that the
// client can compute only with its private key, and the server only with its own.
#ifndef ITLS_IDENTITY_AGREEMENT_H
#define ITLS_IDENTITY_AGREEMENT_H

#include "identity/credential.h"
#include "identity/name.h"

enum { SCHEME_SCK = 1, SCHEME_YUAN_LI = 2, SERVER_SHARE_MAX_SIZE = G1_SIZE + G2_SIZE };

// The input to the key schedule: Z || K, or a first-contact key.
typedef struct {
  uint8_t data[2 * GT_SIZE];
  size_t size;
} agreed_secret;

static inline span agreed_span(const agreed_secret *agreed) { return (span){agreed->data, agreed->size}; }

typedef struct {
  g1 in_g1; // Y
  g2 in_g2; // Y2, in schemes that send it
} server_share;

// The Miller loop of A = e(x*ppub1, S) = e(X, sk), if it has been done ahead.
typedef struct {
  bool done;
  gt loop;
} loop_of_a;

// What a client knows about one attempt to reach one server.
typedef struct {
  const private_key *key;
  const scalar *x;
  g1 x_ppub1;       // with the server's authority
  g2 server_public; // S
  loop_of_a ahead;
} client_side;

// What a server knows about one hello.
typedef struct {
  const private_key *key;
  identity client;
  g1 client_share; // X
  loop_of_a ahead;
} server_side;

typedef struct {
  uint8_t id;
  bool one_authority;
  bool share_has_g2;
  gt (*client_k)(const client_side *side, const server_share *share);
  gt (*server_k)(const server_side *side, const scalar *y);
  // Whether the first-contact key is A || sigma, not sigma alone.
  bool first_contact_has_a;
} key_scheme;

extern const key_scheme SCK;
extern const key_scheme YUAN_LI;

// NULL for any other id.
const key_scheme *scheme_by_id(uint32_t id);

// x, y or r: fresh randomness hashed with the private key, so that a weak generator alone does not reveal it.
itls_fault draw_ephemeral(scalar *out, const private_key *key);

void client_share_encode(uint8_t out[G1_SIZE], const scalar *x);
span server_share_encode(uint8_t out[SERVER_SHARE_MAX_SIZE], const key_scheme *scheme, const scalar *y);
itls_fault server_share_decode(server_share *out, const key_scheme *scheme, span bytes);

client_side client_side_for(const private_key *key, const scalar *x, const identity *server);

// Under sck, the early key and the handshake's both have the factor A. These do its Miller loop once, for
// both. For a single key that costs a little more, but a client can do it while it waits.
void client_expect_two_keys(client_side *side, const key_scheme *scheme);
void server_expect_two_keys(server_side *side, const key_scheme *scheme);
// A, times `other` unless that is NULL. For the schemes.
gt client_a_times(const client_side *side, const pairing_factor *other);
gt server_a_times(const server_side *side, const pairing_factor *other);

itls_fault client_agree(agreed_secret *out, const key_scheme *scheme, const client_side *side,
                        const server_share *share);
itls_fault server_agree(agreed_secret *out, const key_scheme *scheme, const server_side *side,
                        const scalar *y);
itls_fault client_first_contact(agreed_secret *out, const key_scheme *scheme, const client_side *side);
itls_fault server_first_contact(agreed_secret *out, const key_scheme *scheme, const server_side *side);

#ifdef ITLS_TEST_SEAM
// Defined by the tests: the next ephemeral, if they want to choose it.
bool seam_ephemeral(scalar *out);
#endif

#endif
