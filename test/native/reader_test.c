// The cursor that all decoding goes through.
#include "common/reader.h"
#include "harness/check.h"
#include "harness/scratch.h"

TEST(numbers_are_big_endian_and_vectors_follow_their_length) {
  parse state = {0};
  reader in = reader_start(&state, from_hex("010203040506fffefdfc0002aabb00cc"));
  CHECK_NUMBER(read_uint(&in, 1, NULL), 0x01);
  CHECK_NUMBER(read_uint(&in, 2, NULL), 0x0203);
  CHECK_NUMBER(read_uint(&in, 3, NULL), 0x040506);
  CHECK_NUMBER(read_uint(&in, 4, NULL), 0xfffefdfc);
  CHECK_BYTES(read_vector(&in, 2, 2, NULL), from_hex("aabb"));
  CHECK_BYTES(read_vector(&in, 1, 0, NULL), NO_BYTES);
  CHECK(reader_has_more(&in));
  CHECK_BYTES(read_bytes(&in, 1, NULL), from_hex("cc"));
  CHECK(!reader_has_more(&in) && reader_end(&in));
}

TEST(after_a_read_past_the_end_every_read_gives_nothing) {
  parse state = {0};
  reader in = reader_start(&state, from_hex("010203"));
  CHECK_NUMBER(read_uint(&in, 4, NULL), 0);
  CHECK_NUMBER(read_uint(&in, 1, NULL), 0);
  CHECK_BYTES(read_bytes(&in, 3, NULL), NO_BYTES);
  CHECK(!reader_has_more(&in) && !reader_end(&in));
}

TEST(a_vector_too_short_too_long_or_followed_by_bytes_fails) {
  static const char *const BAD[] = {"", "00", "0000", "0001aa", "0003aabb", "ffffaabb", "0002aabbcc"};
  for (size_t i = 0; i < COUNT_OF(BAD); i++) {
    note("%s", BAD[i]);
    reader in = reader_start(&(parse){0}, from_hex(BAD[i]));
    read_vector(&in, 2, 2, NULL);
    CHECK(!reader_end(&in));
  }
}

TEST(the_largest_size_does_not_wrap) {
  reader in = reader_start(&(parse){0}, from_hex("ffffffff00"));
  CHECK_BYTES(read_vector(&in, 4, 0, NULL), NO_BYTES);
  CHECK(in.shared->failed);
  reader again = reader_start(&(parse){0}, from_hex("00"));
  CHECK_BYTES(read_bytes(&again, SIZE_MAX, NULL), NO_BYTES);
  CHECK(again.shared->failed);
}

TEST(a_nested_reader_cannot_reach_its_parents_bytes) {
  reader outer = reader_start(&(parse){0}, from_hex("01aabb"));
  reader inner = read_nested(&outer, 1, 0, NULL);
  CHECK_NUMBER(read_uint(&outer, 1, NULL), 0xbb);
  CHECK_NUMBER(read_uint(&inner, 2, NULL), 0);
  CHECK(!reader_end(&outer));
}

TEST(a_list_of_numbers_is_searched_only_at_even_offsets) {
  span list = from_hex("1301130213");
  CHECK_NUMBER(list_first_u16(list), 0x1301);
  CHECK(list_has_u16(list, 0x1301) && list_has_u16(list, 0x1302));
  CHECK(!list_has_u16(list, 0x0113) && !list_has_u16(list, 0x1300) && !list_has_u16(NO_BYTES, 0));
}

TEST(a_list_of_names_matches_whole_names) {
  span list = keep(itls_text("\2h2\4mqtt"));
  CHECK(list_of_names_is_valid(list) && list_of_names_is_valid(NO_BYTES));
  CHECK_TEXT(list_first_name(list), "h2");
  CHECK_TEXT(list_first_name(NO_BYTES), "");
  CHECK(list_has_name(list, itls_text("h2")) && list_has_name(list, itls_text("mqtt")));
  CHECK(!list_has_name(list, itls_text("mq")) && !list_has_name(list, NO_BYTES));

  static const char *const BROKEN[] = {"00", "0268", "02683200", "02683205"};
  for (size_t i = 0; i < COUNT_OF(BROKEN); i++) {
    note("%s", BROKEN[i]);
    CHECK(!list_of_names_is_valid(from_hex(BROKEN[i])) && !list_has_name(from_hex(BROKEN[i]), NO_BYTES));
  }
}
