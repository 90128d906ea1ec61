// State that leaves the core opens only with the rotating key, the private key and the context that sealed
// it.
#include "handshake/sealing.h"

#include "crypto/aead.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"

enum { HEADER_SIZE = 1 + SEALING_KEY_ID_SIZE + AEAD_NONCE_SIZE, OVERHEAD = HEADER_SIZE + 16 };

#define OWN itls_text("a private key")
#define AAD itls_text("a context")
#define STATE itls_text("what must stay secret")

// A key for each letter, with that letter as the last byte of its id and the first of its secret.
static span rotating(const char *letters) {
  tape list = {0};
  for (const char *letter = letters; *letter != '\0'; letter++) {
    const uint8_t key[ITLS_SEALING_KEY_SIZE] = {0, 0, 0, (uint8_t)*letter, (uint8_t)*letter};
    tape_add(&list, SPAN_OF(key));
  }
  return keep(tape_span(&list));
}

// Whatever happens, nothing may be left allocated.
static itls_fault try_sealing(span *out, sealing_key key, span contents) {
  size_t blocks = live_blocks();
  buffer state = buffer_on(&library->heap);
  buffer sealed = buffer_on(&library->heap);
  put_bytes(&state, contents);
  itls_fault fault = put_sealed(library, &sealed, &key, AAD, &state);
  *out = keep(buffer_span(&sealed));
  buffer_free(&sealed);
  CHECK_NUMBER(live_blocks(), blocks);
  return fault;
}

static span sealed_under(const char *letters, span contents) {
  span sealed = NO_BYTES;
  CHECK_OK(try_sealing(&sealed, sealing_key_newest(rotating(letters), OWN), contents));
  return sealed;
}

static span opened(span sealed, span keys, span own, span aad) {
  sealing_key key = sealing_key_of(sealed, keys, own);
  return open_sealed(scratch(MAX_SEALED_SIZE), &key, aad, sealed);
}

TEST(sealed_state_is_a_version_a_key_id_a_nonce_and_a_ciphertext) {
  span nonce = from_hex("0102030405060708090a0b0c");
  host.dice.bytes = nonce;
  span sealed = sealed_under("ba", STATE);
  CHECK_NUMBER(sealed.size, STATE.size + OVERHEAD);
  CHECK_BYTES(span_take(&sealed, 1 + SEALING_KEY_ID_SIZE), from_hex("0100000062"));
  CHECK_BYTES(span_take(&sealed, AEAD_NONCE_SIZE), nonce);

  const uint8_t secret_bytes[32] = {'b'};
  digest key = hmac(HASH_SHA256, SPAN_OF(secret_bytes), OWN);
  aead cipher;
  uint8_t *body = scratch_copy(sealed);
  aead_start(&cipher, suite_by_id(ITLS_CHACHA20_POLY1305_SHA256), key.data, NULL);
  CHECK_OK(aead_open(&cipher, nonce.data, AAD, body, STATE.size));
  CHECK_BYTES(((span){body, STATE.size}), STATE);
}

TEST(each_sealing_has_a_nonce_of_its_own) {
  span first = sealed_under("a", STATE);
  span second = sealed_under("a", STATE);
  CHECK(!span_equal(span_take(&first, HEADER_SIZE), span_take(&second, HEADER_SIZE)));
  CHECK(!span_equal(first, second));
}

TEST(state_opens_for_as_long_as_its_key_is_listed) {
  span sealed = sealed_under("ba", STATE);
  CHECK_BYTES(opened(sealed, rotating("ba"), OWN, AAD), STATE);
  CHECK_BYTES(opened(sealed, rotating("cba"), OWN, AAD), STATE);
  CHECK_BYTES(opened(sealed, rotating("dcb"), OWN, AAD), STATE);
  CHECK_BYTES(opened(sealed, rotating("dca"), OWN, AAD), NO_BYTES);
  CHECK_BYTES(opened(sealed, NO_BYTES, OWN, AAD), NO_BYTES);
}

TEST(state_needs_both_keys_and_its_context) {
  span sealed = sealed_under("a", STATE);
  const uint8_t same_id[ITLS_SEALING_KEY_SIZE] = {0, 0, 0, 'a', 'a', [ITLS_SEALING_KEY_SIZE - 1] = 1};
  CHECK_BYTES(opened(sealed, SPAN_OF(same_id), OWN, AAD), NO_BYTES);
  CHECK_BYTES(opened(sealed, rotating("a"), itls_text("another private key"), AAD), NO_BYTES);
  CHECK_BYTES(opened(sealed, rotating("a"), NO_BYTES, AAD), NO_BYTES);
  CHECK_BYTES(opened(sealed, rotating("a"), OWN, itls_text("another context")), NO_BYTES);
  CHECK_BYTES(opened(sealed, rotating("a"), OWN, NO_BYTES), NO_BYTES);
}

TEST(a_fixed_key_follows_from_the_private_key_alone) {
  span sealed = NO_BYTES;
  CHECK_OK(try_sealing(&sealed, sealing_key_fixed(OWN), STATE));
  sealing_key same = sealing_key_fixed(OWN);
  sealing_key other = sealing_key_fixed(itls_text("another private key"));
  CHECK_BYTES(open_sealed(scratch(MAX_SEALED_SIZE), &same, AAD, sealed), STATE);
  CHECK_BYTES(open_sealed(scratch(MAX_SEALED_SIZE), &other, AAD, sealed), NO_BYTES);
  CHECK_BYTES(open_sealed(scratch(MAX_SEALED_SIZE), &same, AAD, sealed_under("a", STATE)), NO_BYTES);
}

// A key that was not found is all zeros, which anyone could seal under.
TEST(a_missing_key_neither_seals_nor_opens) {
  span sealed = NO_BYTES;
  CHECK_FAULT(try_sealing(&sealed, sealing_key_newest(NO_BYTES, OWN), STATE), INTERNAL);
  CHECK_NUMBER(sealed.size, 0);
  CHECK_OK(try_sealing(&sealed, (sealing_key){.exists = true}, STATE));
  CHECK_BYTES(opened(sealed, rotating("a"), OWN, AAD), NO_BYTES);
}

TEST(no_flipped_bit_or_other_length_opens) {
  span sealed = sealed_under("ba", STATE);
  for (size_t bit = 0; bit < 8 * sealed.size; bit++) {
    note("bit %zu", bit);
    uint8_t *copy = scratch_copy(sealed);
    copy[bit / 8] ^= (uint8_t)(1U << (bit % 8));
    CHECK_BYTES(opened((span){copy, sealed.size}, rotating("cba"), OWN, AAD), NO_BYTES);
  }
  for (size_t size = 0; size <= MAX_SEALED_SIZE + 1; size++) {
    note("%zu bytes", size);
    uint8_t *copy = scratch(size);
    span_copy(copy, (span){sealed.data, min_size(size, sealed.size)});
    CHECK_BYTES(opened((span){copy, size}, rotating("cba"), OWN, AAD),
                size == sealed.size ? STATE : NO_BYTES);
  }
}

TEST(the_smallest_and_largest_states_open_and_a_larger_is_not_sealed) {
  span smallest = itls_text("1");
  span largest = {scratch(MAX_SEALED_SIZE), MAX_SEALED_SIZE - OVERHEAD};
  CHECK_BYTES(opened(sealed_under("a", smallest), rotating("a"), OWN, AAD), smallest);
  CHECK_BYTES(opened(sealed_under("a", largest), rotating("a"), OWN, AAD), largest);
  span sealed = NO_BYTES;
  CHECK_FAULT(try_sealing(&sealed, sealing_key_fixed(OWN), (span){largest.data, largest.size + 1}), INTERNAL);
}

TEST(sealing_ends_cleanly_without_memory_or_randomness) {
  span sealed = NO_BYTES;
  for (size_t use = 1; use <= 2; use++) { // the state's own buffer, and then the output
    host.allocations = (tripwire){.fails_at = use};
    CHECK_FAULT(try_sealing(&sealed, sealing_key_fixed(OWN), STATE), OUT_OF_MEMORY);
  }
  host.randomness = (tripwire){.fails_at = 1};
  CHECK_FAULT(try_sealing(&sealed, sealing_key_fixed(OWN), STATE), NO_RANDOMNESS);
  CHECK_BYTES(((span){sealed.data + HEADER_SIZE, STATE.size}), ((span){scratch(STATE.size), STATE.size}));
}
