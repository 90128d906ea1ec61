// A context's memory, and the boundary between two contexts.
#include <openssl/curve25519.h>

#include "common/library.h"
#include "harness/check.h"
#include "harness/modes.h"

TEST(a_context_needs_randomness_and_a_whole_allocator) {
  itls_context *context = NULL;
  itls_context_config config = host_config();
  config.release = NULL;
  CHECK_FAULT(itls_context_new(&context, &config), MISUSE);
  CHECK_FAULT(itls_context_new(&context, &(itls_context_config){0}), MISUSE);
  CHECK(context == NULL);
}

TEST(a_context_without_caches_is_small) {
  size_t before = host.bytes_held;
  itls_context *context = NULL;
  itls_context_config config = host_config();
  CHECK_OK(itls_context_new(&context, &config));
  CHECK(host.bytes_held - before < 256);
  itls_context_free(context);
  CHECK_NUMBER(host.bytes_held, before);
}

TEST(a_context_that_cannot_have_its_caches_is_not_made) {
  size_t before = host.bytes_held;
  itls_context *context = NULL;
  itls_context_config config = host_config();
  config.cached_names = config.cached_lines = config.cached_tables = config.cached_bases = 1;
  for (size_t use = 1; use <= 5; use++) {
    host.allocations = (tripwire){.fails_at = use};
    CHECK_FAULT(itls_context_new(&context, &config), OUT_OF_MEMORY);
  }
  host.allocations = (tripwire){0};
  config.cached_lines = SIZE_MAX / 2; // whose size in bytes would wrap round
  CHECK_FAULT(itls_context_new(&context, &config), OUT_OF_MEMORY);
  CHECK(context == NULL);
  CHECK_NUMBER(host.bytes_held, before);
}

TEST(an_object_is_refused_in_another_context) {
  itls_context *other = NULL;
  itls_context_config config = host_config();
  CHECK_OK(itls_context_new(&other, &config));
  itls_keyring *keyring = NULL;
  CHECK_OK(itls_keyring_new(&keyring, other));
  CHECK_FAULT(itls_keyring_trust(keyring, cast_authority(PLANT), NULL), MISUSE);
  CHECK_FAULT(itls_keyring_hold(keyring, cast_keyring(SENSOR)->home->credential), MISUSE);

  setup given = mode_conversation(MODE_FULL)->of[ITLS_ROLE_CLIENT];
  given.context = other;
  side self;
  side_start(&self, &given);
  CHECK_FAULT(self.fault, MISUSE);
  itls_keyring_release(keyring);
  itls_context_free(other);
}

static tripwire x25519_calls;

static bool count_x25519(void *user, const uint8_t *scalar_bytes, const uint8_t *point, uint8_t *out) {
  (void)user;
  static const uint8_t BASE_POINT[32] = {9};
  return ++x25519_calls.uses != x25519_calls.fails_at &&
         X25519(out, scalar_bytes, point == NULL ? BASE_POINT : point) == 1;
}

TEST(a_context_uses_the_programs_x25519_and_heeds_its_failure) {
  static const itls_fault OUTCOMES[] = {ITLS_OK, ITLS_FAULT_INTERNAL, ITLS_FAULT_BAD_KEY_SHARE};
  const conversation *talk = mode_conversation(MODE_RESUMED_COMPACT);
  for (size_t fails_at = 0; fails_at < COUNT_OF(OUTCOMES); fails_at++) {
    side self;
    x25519_calls = (tripwire){.fails_at = fails_at};
    library->config.x25519 = count_x25519;
    bool exact = conversation_replay(talk, ITLS_ROLE_CLIENT, NULL, &self);
    library->config.x25519 = NULL;
    CHECK(exact == (fails_at == 0));
    CHECK_NUMBER(self.fault, OUTCOMES[fails_at]);
    CHECK_NUMBER(x25519_calls.uses, fails_at == 1 ? 1 : 2);
    side_free(&self);
  }
}

// The bound is for 64-bit pointers. A device needs somewhat less.
TEST(a_client_in_any_mode_needs_less_than_10_kb_of_heap_or_18_with_ml_kem) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    const conversation *talk = mode_conversation(which);
    size_t before = host.most_bytes_held = host.bytes_held;
    side self;
    CHECK(conversation_replay(talk, ITLS_ROLE_CLIENT, NULL, &self));
    side_free(&self);
    note("%s, with %zu bytes", mode_name(which), host.most_bytes_held - before);
    bool has_ml_kem = talk->of[ITLS_ROLE_CLIENT].config.post_quantum != ITLS_POST_QUANTUM_OFF;
    CHECK(host.most_bytes_held - before < (has_ml_kem ? 18000 : 10000));
  }
}

TEST(a_record_that_comes_in_pieces_takes_no_more_than_its_size) {
  enum { SIZE = 16000, PIECE_SIZE = 100 };
  side sides[2];
  conversation_connect(mode_conversation(MODE_FULL), sides);
  side_send(&sides[1], ITLS_KIND_BINARY, (span){scratch(SIZE), SIZE});
  span record = tape_take(&sides[1].output);
  size_t most = host.bytes_held + record.size + PIECE_SIZE;
  host.most_bytes_held = 0;
  while (record.size > 0) {
    side_receive(&sides[0], span_take(&record, PIECE_SIZE));
  }
  CHECK_NUMBER(sides[0].data.size, SIZE);
  CHECK(host.most_bytes_held <= most);
  side_free(&sides[0]);
  side_free(&sides[1]);
}

TEST(a_side_without_memory_still_sends_its_alert) {
  side sides[2];
  conversation_connect(mode_conversation(MODE_FULL), sides);
  host.allocations = (tripwire){.fails_at = 1};
  side_send(&sides[0], ITLS_KIND_BINARY, (span){scratch(4000), 4000});
  CHECK_FAULT(sides[0].fault, OUT_OF_MEMORY);
  CHECK_NUMBER(host.allocations.uses, 1);
  side_receive(&sides[1], tape_take(&sides[0].output));
  CHECK_FAULT(sides[1].fault, PEER_ALERT);
  side_free(&sides[0]);
  side_free(&sides[1]);
}
