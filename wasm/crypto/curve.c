#include "crypto/curve.h"

#include "common/fault.h"
#include "crypto/cache.h"

enum { FP_SIZE = 48 };

// The standard generators, compressed. mcl's own base point is a different one.
static const char P1_HEX[] =
    "97f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb";
static const char P2_HEX[] =
    "93e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e"
    "024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8";

// Written by curve_set_up alone.
static g1 p1_point;
static g2 p2_point;

bool curve_set_up(void) {
  return mcl_start() &&
         mclBnG1_setStr(&p1_point, P1_HEX, sizeof P1_HEX - 1, MCLBN_IO_SERIALIZE_HEX_STR) == 0 &&
         mclBnG2_setStr(&p2_point, P2_HEX, sizeof P2_HEX - 1, MCLBN_IO_SERIALIZE_HEX_STR) == 0;
}

const g1 *g1_generator(void) { return &p1_point; }

const g2 *g2_generator(void) { return &p2_point; }

// mcl refuses values at or above the modulus and points outside the subgroup, but accepts infinity, and in
// more than one form.

bool g1_decode(g1 *out, span bytes) {
  return bytes.size == G1_SIZE && mclBnG1_deserialize(out, bytes.data, G1_SIZE) == G1_SIZE &&
         !mclBnG1_isZero(out);
}

bool g2_decode(g2 *out, span bytes) {
  return bytes.size == G2_SIZE && mclBnG2_deserialize(out, bytes.data, G2_SIZE) == G2_SIZE &&
         !mclBnG2_isZero(out);
}

void g1_encode(uint8_t out[G1_SIZE], const g1 *point) { mclBnG1_serialize(out, G1_SIZE, point); }

void g2_encode(uint8_t out[G2_SIZE], const g2 *point) { mclBnG2_serialize(out, G2_SIZE, point); }

// One coordinate at a time, because mclBnGT_serialize swaps each Fp2 pair in ETH mode.
itls_fault gt_encode(uint8_t out[GT_SIZE], const gt *value) {
  REQUIRE(!mclBnGT_isOne(value), DEGENERATE_SECRET);
  for (size_t i = 0; i < GT_SIZE / FP_SIZE; i++) {
    mclBnFp_serialize(out + (i * FP_SIZE), FP_SIZE, &value->d[i]);
  }
  return ITLS_OK;
}

bool gt_decode(gt *out, span bytes) {
  bool is_valid = bytes.size == GT_SIZE;
  for (size_t i = 0; is_valid && i < GT_SIZE / FP_SIZE; i++) {
    is_valid = mclBnFp_deserialize(&out->d[i], bytes.data + (i * FP_SIZE), FP_SIZE) == FP_SIZE;
  }
  return is_valid;
}

// Each input has one place in the cache. A flood of new names can cost a known one its hashing again, and no
// more. Without a cache, `spare` takes the result.
static const cached_name *hash_to(curve_cache *cache, cached_name *spare, size_t group, span message,
                                  const char *tag) {
  count_curve_operation(cache);
  cached_name *kept = spare;
  if (cache != NULL && cache->name_count > 0) {
    const uint8_t size = (uint8_t)group;
    digest input = HASH_PARTS(BYTES_OF(&size), itls_text(tag), message);
    uint32_t place = 0;
    memcpy(&place, input.data, sizeof place);
    kept = &cache->names[place % cache->name_count];
    if (span_equal(SPAN_OF(kept->input), digest_span(&input))) {
      return kept;
    }
    span_copy(kept->input, digest_span(&input));
  }
  if (group == G1_SIZE) {
    mclBnG1_hashAndMapToWithDst(&kept->in_g1, message.data, message.size, tag, strlen(tag));
  } else {
    mclBnG2_hashAndMapToWithDst(&kept->in_g2, message.data, message.size, tag, strlen(tag));
  }
  return kept;
}

g1 g1_hash(curve_cache *cache, span message, const char *tag) {
  cached_name spare;
  return hash_to(cache, &spare, G1_SIZE, message, tag)->in_g1;
}

g2 g2_hash(curve_cache *cache, span message, const char *tag) {
  cached_name spare;
  return hash_to(cache, &spare, G2_SIZE, message, tag)->in_g2;
}

g1 g1_add(const g1 *a, const g1 *b) {
  g1 out;
  mclBnG1_add(&out, a, b);
  return out;
}

g2 g2_add(const g2 *a, const g2 *b) {
  g2 out;
  mclBnG2_add(&out, a, b);
  return out;
}
