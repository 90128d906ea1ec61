// A name is 1 to 255 bytes of UTF-8 without control characters (protocol section 2).
#include <string.h>

#include "harness/cast.h"
#include "harness/check.h"
#include "harness/scratch.h"
#include "identity/name.h"

// Writes `value` in `size` bytes, whether or not UTF-8 allows that.
static span encode(uint8_t out[4], uint32_t value, size_t size) {
  static const uint8_t LEADS[] = {0x00, 0xc0, 0xe0, 0xf0};
  for (size_t i = size - 1; i > 0; i--) {
    out[i] = (uint8_t)(0x80 | (value & 0x3f));
    value >>= 6;
  }
  out[0] = (uint8_t)(LEADS[size - 1] | value);
  return (span){out, size};
}

TEST(a_character_is_valid_in_its_shortest_form_unless_a_control_or_surrogate) {
  static const uint32_t ENDS[] = {0, 0x80, 0x800, 0x10000, 0x200000}; // of what each size can hold
  for (size_t size = 1; size <= 4; size++) {
    for (uint32_t value = 0; value < ENDS[size]; value++) {
      uint8_t bytes[4];
      bool control = value < 0x20 || (value >= 0x7f && value < 0xa0);
      bool surrogate = value >= 0xd800 && value < 0xe000;
      bool expected = value >= ENDS[size - 1] && value < 0x110000 && !control && !surrogate;
      if (name_is_valid(encode(bytes, value, size)) != expected) {
        note("U+%04X in %zu bytes", (unsigned)value, size);
        check_failed(HERE("name_is_valid"));
      }
    }
  }
}

TEST(broken_sequences_are_refused_wherever_they_stand) {
  static const char *const BROKEN[] = {
      "80",     "bf",     "c3",       "e282",       "f09f98", "c328",   "e228ac", "e28228",
      "c3c3b6", "c3b6b6", "f8908080", "f888808080", "fe",     "610062", "61c3",   "610a",
  };
  for (size_t i = 0; i < COUNT_OF(BROKEN); i++) {
    note("%s", BROKEN[i]);
    CHECK(!name_is_valid(from_hex(BROKEN[i])));
  }
  CHECK(name_is_valid(itls_text("größe 7 €😀")));
}

TEST(the_length_is_1_to_255_bytes) {
  uint8_t letters[256];
  memset(letters, 'a', sizeof letters);
  for (size_t size = 0; size <= sizeof letters; size++) {
    note("%zu bytes", size);
    CHECK_NUMBER(name_is_valid((span){letters, size}), size >= 1 && size <= 255);
  }
}

TEST(every_key_function_checks_its_name) {
  span bad = itls_text("line\nbreak");
  itls_master *master = NULL;
  itls_credential *credential = NULL;
  uint8_t key[ITLS_CLIENT_KEY_SIZE];
  CHECK_FAULT(itls_master_create(&master, library, bad.data, bad.size, 0), BAD_NAME);
  CHECK_FAULT(itls_credential_new(&credential, cast_authority(PLANT), bad.data, bad.size), BAD_NAME);
  CHECK_FAULT(itls_master_extract(cast_master(PLANT), ITLS_ROLE_CLIENT, 0, bad.data, bad.size, key),
              BAD_NAME);
  CHECK(master == NULL && credential == NULL);
}

#define OF_GENERATION(digits) "sensor\x1f" digits

TEST(only_a_client_has_a_generation_and_each_has_one_spelling) {
  static const char *const GOOD[] = {OF_GENERATION("1"), OF_GENERATION("10"), OF_GENERATION("4294967295")};
  static const char *const BAD[] = {
      OF_GENERATION(""),
      OF_GENERATION("0"),
      OF_GENERATION("01"),
      OF_GENERATION("-1"),
      OF_GENERATION("1 "),
      OF_GENERATION("4294967296"),
      OF_GENERATION("1:"),
      OF_GENERATION("1/"),
      OF_GENERATION("18446744073709551617"),
      OF_GENERATION("1\0372"),
      "\0371",
      "a\n\0371",
  };
  for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
    note("good name %zu", i);
    CHECK(name_is_valid_for(ITLS_ROLE_CLIENT, itls_text(GOOD[i])));
    CHECK(!name_is_valid_for(ITLS_ROLE_SERVER, itls_text(GOOD[i])));
  }
  for (size_t i = 0; i < COUNT_OF(BAD); i++) {
    note("bad name %zu", i);
    CHECK(!name_is_valid_for(ITLS_ROLE_CLIENT, itls_text(BAD[i])));
  }
}

TEST(a_generation_counts_towards_the_255_bytes) {
  uint8_t name[256];
  memset(name, '1', sizeof name);
  name[253] = 0x1f;
  CHECK(name_is_valid_for(ITLS_ROLE_CLIENT, (span){name, 255}));
  CHECK(!name_is_valid_for(ITLS_ROLE_CLIENT, (span){name, 256}));
}

TEST(a_generation_has_its_own_client_key_and_no_server_key) {
  span name = itls_text(OF_GENERATION("1"));
  uint8_t key[ITLS_SERVER_KEY_SIZE] = {0};
  CHECK_FAULT(itls_master_extract(cast_master(PLANT), ITLS_ROLE_SERVER, 0, name.data, name.size, key),
              BAD_NAME);
  span stolen = extract_key(cast_master(PLANT), ITLS_ROLE_CLIENT, 5, "sensor");
  span fresh = extract_key(cast_master(PLANT), ITLS_ROLE_CLIENT, 6, OF_GENERATION("1"));
  itls_credential *credential = new_credential(cast_authority(PLANT), OF_GENERATION("1"));
  CHECK_FAULT(itls_credential_add(credential, ITLS_ROLE_SERVER, 5, key, sizeof key), BAD_NAME);
  CHECK_OK(itls_credential_add(credential, ITLS_ROLE_CLIENT, 5, stolen.data, stolen.size));
  CHECK_OK(itls_credential_add(credential, ITLS_ROLE_CLIENT, 6, fresh.data, fresh.size));
  CHECK_FAULT(itls_credential_check(credential, ITLS_ROLE_CLIENT, 5), BAD_KEY);
  CHECK_OK(itls_credential_check(credential, ITLS_ROLE_CLIENT, 6));
  itls_credential_release(credential);
}
