// Drives the module natively, under the sanitizers, for test/certificates/module.test.js.
//
// Usage: sweep NOW HOST KEY ROOT LEAF [INTERMEDIATE...], the last four as DER in hexadecimal.
//
// It repeats each call with its first allocation failing, then its second, and so on, and prints the result
// of the run in which none failed. It then changes each byte of the leaf and of the key. It exits with 1 if a
// failed allocation goes unreported, a changed leaf is accepted, or a block or an error is left behind.
#include <openssl/err.h>
#include <openssl/mem.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "certificates/certificates.h"
#include "certificates/library.h"

enum {
  NOW_AT = 1,
  HOST_AT = 2,
  KEY_AT = 3,
  ROOT_AT = 4,
  LEAF_AT = 5,
  MAX_ARGUMENTS = LEAF_AT + ITLS_CERT_MAX_CHAIN
};

static const uint8_t SEED[ITLS_CERT_SEED_SIZE] = {1};
static const uint8_t SCALAR[ITLS_CERT_SCALAR_SIZE] = {2};
static const uint8_t CONTENT[] = "content";

static struct {
  double now;
  const char *host;
  itls_cert_bytes der[MAX_ARGUMENTS];
  int count;
} given;

static struct {
  itls_cert_list *roots;
  itls_cert_list *chain;
  itls_cert_key *key;
  itls_cert_bytes signature;
  itls_cert_bytes point;
} made;

// Counts down to the allocation that fails. Negative: none will.
static long countdown = -1;

bool seam_allocation_fails(void) { return countdown-- == 0; }

static void require(bool holds, const char *what) {
  if (!holds) {
    printf("failed: %s\n", what);
    exit(1);
  }
}

static itls_cert_bytes *emptied(itls_cert_bytes *bytes) {
  itls_cert_free(bytes->data);
  *bytes = (itls_cert_bytes){0};
  return bytes;
}

static itls_cert_result load_list(itls_cert_list **list, int from, int to) {
  itls_cert_list_free(*list);
  *list = itls_cert_list_new();
  itls_cert_result result = *list == NULL ? ITLS_CERT_OUT_OF_MEMORY : ITLS_CERT_OK;
  for (int i = from; result == ITLS_CERT_OK && i < to; i++) {
    result = itls_cert_list_add(*list, given.der[i].data, given.der[i].size);
  }
  return result;
}

static itls_cert_result load_roots(void) { return load_list(&made.roots, ROOT_AT, LEAF_AT); }

static itls_cert_result load_chain(void) { return load_list(&made.chain, LEAF_AT, given.count); }

static itls_cert_result verify_chain(void) {
  itls_cert_bytes report = {0};
  itls_cert_result result =
      itls_cert_verify_chain(made.chain, made.roots, ITLS_ROLE_SERVER, (const uint8_t *)given.host,
                             strlen(given.host), given.now, &report);
  emptied(&report);
  return result;
}

static itls_cert_result load_key(void) {
  itls_cert_key_free(made.key);
  return itls_cert_key_load(&made.key, made.chain, given.der[KEY_AT].data, given.der[KEY_AT].size);
}

static itls_cert_result sign(void) {
  return itls_cert_sign(made.key, itls_cert_key_scheme(made.key, 0), CONTENT, sizeof CONTENT, SEED,
                        emptied(&made.signature));
}

static itls_cert_result verify_signature(void) {
  return itls_cert_verify_signature(given.der[LEAF_AT].data, given.der[LEAF_AT].size,
                                    itls_cert_key_scheme(made.key, 0), CONTENT, sizeof CONTENT,
                                    made.signature.data, made.signature.size);
}

static itls_cert_result p256_public(void) {
  return itls_cert_p256_public(SCALAR, sizeof SCALAR, emptied(&made.point));
}

static itls_cert_result p256_shared(void) {
  itls_cert_bytes secret = {0};
  itls_cert_result result =
      itls_cert_p256_shared(SCALAR, sizeof SCALAR, made.point.data, made.point.size, &secret);
  emptied(&secret);
  return result;
}

// The objects live on from one try to the next, so a failure that spoilt one shows in the printed result.
static bool sweep(const char *name, itls_cert_result (*call)(void)) {
  for (long failing = 0;; failing++) {
    countdown = failing;
    itls_cert_result result = call();
    bool failed = countdown < 0;
    countdown = -1;
    require(failed == (result == ITLS_CERT_OUT_OF_MEMORY), name);
    require(ERR_peek_error() == 0, "the error queue is empty");
    if (!failed) {
      printf("%s %d\n", name, result);
      return result == ITLS_CERT_OK;
    }
  }
}

static void change_each_byte(const itls_cert_bytes *der, void (*attempt)(void)) {
  for (size_t i = 0; i < der->size; i++) {
    uint8_t bit = (uint8_t)(1U << (i % 8));
    der->data[i] ^= bit;
    attempt();
    der->data[i] ^= bit;
    require(ERR_peek_error() == 0, "the error queue is empty");
  }
}

static void try_changed_leaf(void) {
  require(load_chain() != ITLS_CERT_OK || verify_chain() != ITLS_CERT_OK, "a changed leaf is refused");
}

// Some bits of a key do not matter, but one that loads must be the leaf's.
static void try_changed_key(void) {
  require(load_key() != ITLS_CERT_OK || (sign() == ITLS_CERT_OK && verify_signature() == ITLS_CERT_OK),
          "a changed key is refused or still works");
}

static void run(void) {
  require(sweep("roots", load_roots) && sweep("chain", load_chain), "the certificates load");
  sweep("verify-chain", verify_chain);
  if (sweep("key", load_key) && sweep("sign", sign)) {
    sweep("verify-signature", verify_signature);
  }
  if (sweep("p256-public", p256_public)) {
    sweep("p256-shared", p256_shared);
  }
  change_each_byte(&given.der[KEY_AT], try_changed_key);
  change_each_byte(&given.der[LEAF_AT], try_changed_leaf);

  itls_cert_list_free(made.roots);
  itls_cert_list_free(made.chain);
  itls_cert_key_free(made.key);
  emptied(&made.signature);
  emptied(&made.point);
}

// Each input gets a block of exactly its size, so that ASan sees a read past its end.
static itls_cert_bytes from_hex(const char *text) {
  itls_cert_bytes bytes = {0};
  bytes.data = OPENSSL_hexstr2buf(text, &bytes.size);
  require(bytes.data != NULL, "the arguments are hexadecimal");
  return bytes;
}

int main(int count, char **arguments) {
  require(count > LEAF_AT && count <= MAX_ARGUMENTS, "usage");
  itls_cert_init(SEED);
  // Natively AWS-LC keeps its own generator, which allocates once and for good.
  uint8_t first_draw = 0;
  RAND_bytes(&first_draw, 1);

  given.now = strtod(arguments[NOW_AT], NULL);
  given.host = arguments[HOST_AT];
  given.count = count;
  for (int i = KEY_AT; i < count; i++) {
    given.der[i] = from_hex(arguments[i]);
  }
  size_t blocks = itls_cert_live_blocks();
  run();
  require(itls_cert_live_blocks() == blocks, "every block is freed");
  return 0;
}
