// A hidden name must not meet the caches, whose hits anyone could time with a guess.
#include "crypto/cache.h"
#include "harness/check.h"
#include "harness/modes.h"

static const mode HIDDEN_MODES[] = {MODE_HIDDEN, MODE_HIDDEN_TICKET, MODE_HIDDEN_FIRST_CONTACT};

static bool server_plays(mode which) {
  side server;
  bool exact = conversation_replay(mode_conversation(which), ITLS_ROLE_SERVER, NULL, &server);
  side_free(&server);
  return exact;
}

static bool is_of_a_name(const cached_lines *kept) {
  return kept->lease == LINES_PUBLIC && !mclBnG2_isEqual(&kept->point, &cast_authority(PLANT)->ppub2);
}

static size_t count_kept(void) {
  static const uint8_t EMPTY[HASH_SHA256] = {0};
  const curve_cache *cache = library->cache;
  size_t count = 0;
  for (size_t i = 0; i < cache->name_count; i++) {
    count += !span_equal(SPAN_OF(cache->names[i].input), SPAN_OF(EMPTY));
  }
  for (size_t i = 0; i < cache->lines_count; i++) {
    count += is_of_a_name(&cache->lines[i]);
  }
  return count;
}

static void forget_names(void) {
  curve_cache *cache = library->cache;
  memset(cache->names, 0, cache->name_count * sizeof *cache->names);
  for (size_t i = 0; i < cache->lines_count; i++) {
    cache->lines[i].lease = is_of_a_name(&cache->lines[i]) ? LINES_NOT_KEPT : cache->lines[i].lease;
  }
}

// Recording runs the client too, so it comes before the caches are looked at.
static void record_first(mode hidden) {
  mode_conversation(hidden);
  mode_conversation(MODE_FIRST_CONTACT);
  note("in the mode %s", mode_name(hidden));
  forget_names();
}

TEST(a_server_keeps_nothing_of_a_hidden_name) {
  for (size_t i = 0; i < COUNT_OF(HIDDEN_MODES); i++) {
    record_first(HIDDEN_MODES[i]);
    CHECK(server_plays(HIDDEN_MODES[i]));
    CHECK_NUMBER(count_kept(), 0);
    CHECK(server_plays(MODE_FIRST_CONTACT));
    CHECK_NUMBER(count_kept(), 3); // C1, C2 and the lines of C2
  }
}

TEST(a_server_does_not_look_for_a_hidden_name_among_those_that_it_has_seen) {
  for (size_t i = 0; i < COUNT_OF(HIDDEN_MODES); i++) {
    record_first(HIDDEN_MODES[i]);
    CHECK(server_plays(MODE_FIRST_CONTACT));
    for (size_t at = 0; at < library->cache->name_count; at++) {
      memset(&library->cache->names[at].in_g2, 0, sizeof(g2));
    }
    CHECK(server_plays(HIDDEN_MODES[i]));
    CHECK(!server_plays(MODE_FIRST_CONTACT));
    forget_names();
  }
}
