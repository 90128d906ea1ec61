// The power in GT, against a pairing of a multiple.
#include "crypto/cache.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"

static void check_power(curve_cache *cache, const g2 *q, span bytes) {
  scalar by;
  CHECK(scalar_reduce(&by, bytes));
  g1 multiple = g1_multiply(g1_generator(), &by);
  gt expected = pairing(&multiple, q);
  gt actual = pairing_power(cache, g1_generator(), q, &by);
  CHECK_BYTES(BYTES_OF(&actual), BYTES_OF(&expected));
}

TEST(a_power_is_right_where_its_parts_are_least_and_greatest) {
  static const char *const SCALARS[] = {
      "01",
      "02",
      "d20100000000ffff",                                                 // |z| - 1
      "d201000000010000",                                                 // |z|
      "ac45a4010001a40200000000ffffffff",                                 // z^2 - 1
      "ac45a4010001a4020000000100000000",                                 // z^2
      "8d51ccce760304d0ec030002760300000001000000000000",                 // |z|^3
      "73eda753299d7d483339d80809a1d80553bda402fffe5bfefffffffeffffffff", // q - 2
      "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000000", // q - 1
  };
  for (size_t i = 0; i < COUNT_OF(SCALARS); i++) {
    note("the scalar %s", SCALARS[i]);
    check_power(library->cache, g2_generator(), from_hex(SCALARS[i]));
  }
}

TEST(a_power_is_right_with_no_cache_and_when_bases_displace_each_other) {
  for (uint8_t i = 0; i < 12; i++) {
    note("round %d", i);
    uint8_t which = (uint8_t)(i / 2 % (library->cache->base_count + 1));
    g2 q = g2_hash(NULL, BYTES_OF(&which), "a test");
    digest bytes = hash_of(HASH_SHA384, BYTES_OF(&i));
    check_power(i == 0 ? NULL : library->cache, &q, digest_span(&bytes));
  }
}
