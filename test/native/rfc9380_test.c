// Hashing to G1 and G2 (RFC 9380, appendices J.9.1 and J.10.1).
#include <stdio.h>

#include "crypto/curve.h"
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"
#include "harness/vectors.h"

enum { VECTORS_PER_GROUP = 5, FP_SIZE = 48 };

// As the vectors write a coordinate: "0x..." for each of its Fp values, with commas between.
static span coordinate_text(const mclBnFp *values, size_t count) {
  tape text = {0};
  for (size_t i = 0; i < count; i++) {
    uint8_t bytes[FP_SIZE];
    CHECK_NUMBER(mclBnFp_serialize(bytes, sizeof bytes, &values[i]), FP_SIZE);
    tape_add(&text, itls_text(i == 0 ? "0x" : ",0x"));
    for (size_t at = 0; at < FP_SIZE; at++) {
      char digits[3];
      (void)snprintf(digits, sizeof digits, "%02x", bytes[at]);
      tape_add(&text, itls_text(digits));
    }
  }
  return tape_span(&text);
}

TEST(hashes_to_g1) {
  const vector file = {"rfc9380-g1"};
  CHECK_NUMBER(vector_count(&file, "vectors"), VECTORS_PER_GROUP);
  for (size_t i = 0; i < VECTORS_PER_GROUP; i++) {
    vector known = vector_item(&file, "vectors", i);
    note("%s", known.path);
    g1 point = g1_hash(library->cache, itls_text(vector_text(&known, "msg")), vector_text(&file, "dst"));
    mclBnG1_normalize(&point, &point);
    CHECK_TEXT(coordinate_text(&point.x, 1), vector_text(&known, "P.x"));
    CHECK_TEXT(coordinate_text(&point.y, 1), vector_text(&known, "P.y"));
  }
}

TEST(hashes_to_g2) {
  const vector file = {"rfc9380-g2"};
  CHECK_NUMBER(vector_count(&file, "vectors"), VECTORS_PER_GROUP);
  for (size_t i = 0; i < VECTORS_PER_GROUP; i++) {
    vector known = vector_item(&file, "vectors", i);
    note("%s", known.path);
    g2 point = g2_hash(library->cache, itls_text(vector_text(&known, "msg")), vector_text(&file, "dst"));
    mclBnG2_normalize(&point, &point);
    CHECK_TEXT(coordinate_text(point.x.d, 2), vector_text(&known, "P.x"));
    CHECK_TEXT(coordinate_text(point.y.d, 2), vector_text(&known, "P.y"));
  }
}
