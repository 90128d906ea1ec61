// The growing buffer that all encoding goes through.
#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"

TEST(nested_vectors_get_their_lengths) {
  buffer out = buffer_on(&library->heap);
  put_uint(&out, 0x0102030405060708, 8);
  length_mark outer = open_vector(&out, 3);
  put_vector(&out, 2, from_hex("aabb"));
  put_vector(&out, 1, NO_BYTES);
  CHECK(put_space(&out, 2) != NULL);
  close_vector(&out, outer);
  CHECK_OK(out.fault);
  CHECK_BYTES(buffer_span(&out), from_hex("01020304050607080000070002aabb000000"));
  buffer_free(&out);
}

TEST(growing_keeps_the_contents_in_one_block) {
  size_t blocks = live_blocks();
  buffer out = buffer_on(&library->heap);
  tape expected = {0};
  for (size_t i = 0; i < 1000; i++) {
    uint8_t byte = (uint8_t)(i % 251);
    put_uint(&out, byte, 1);
    tape_add(&expected, (span){&byte, 1});
  }
  span more_than_double = {scratch(5000), 5000};
  put_bytes(&out, more_than_double);
  tape_add(&expected, more_than_double);
  CHECK_BYTES(buffer_span(&out), tape_span(&expected));
  CHECK_NUMBER(live_blocks(), blocks + 1);
  buffer_free(&out);
  CHECK_NUMBER(live_blocks(), blocks);
}

TEST(a_vector_must_fit_its_length_field) {
  for (size_t width = 1; width <= 2; width++) {
    size_t too_long = (size_t)1 << (8 * width);
    buffer out = buffer_on(&library->heap);
    put_vector(&out, width, (span){scratch(too_long), too_long - 1});
    CHECK_OK(out.fault);
    put_vector(&out, width, (span){scratch(too_long), too_long});
    CHECK_FAULT(out.fault, HANDSHAKE_TOO_LARGE);
    buffer_free(&out);
  }
}

TEST(after_a_failed_write_nothing_is_written_until_it_is_freed) {
  buffer out = buffer_on(&library->heap);
  host.allocations.fails_at = 2;
  length_mark mark = open_vector(&out, 2);
  put_bytes(&out, (span){scratch(1000), 1000});
  put_uint(&out, 0xff, 1);
  close_vector(&out, mark);
  CHECK(put_space(&out, 1) == NULL);
  CHECK_FAULT(out.fault, OUT_OF_MEMORY);
  CHECK_BYTES(buffer_span(&out), from_hex("0000"));

  buffer_free(&out);
  put_uint(&out, 0xff, 1);
  CHECK_BYTES(buffer_span(&out), from_hex("ff"));
  buffer_free(&out);
}
