// Adding, checking, choosing and erasing a name's keys.
#include "harness/cast.h"
#include "harness/check.h"
#include "harness/scratch.h"
#include "identity/credential.h"

static itls_fault add(itls_credential *credential, itls_role role, uint32_t epoch, span key) {
  return itls_credential_add(credential, role, epoch, key.data, key.size);
}

static span unchecked_key(size_t size) { return (span){scratch(size), size}; }

static itls_fault check_as_sensor(itls_role role, span key) {
  itls_credential *credential = new_credential(cast_authority(PLANT), "sensor");
  CHECK_OK(add(credential, role, 5, key));
  itls_fault fault = itls_credential_check(credential, role, 5);
  itls_credential_release(credential);
  return fault;
}

TEST(a_key_passes_only_for_its_own_name_epoch_and_authority) {
  const itls_master *plant = cast_master(PLANT);
  for (itls_role role = ITLS_ROLE_CLIENT; role <= ITLS_ROLE_SERVER; role++) {
    CHECK_OK(check_as_sensor(role, extract_key(plant, role, 5, "sensor")));
    CHECK_FAULT(check_as_sensor(role, extract_key(plant, role, 5, "Sensor")), BAD_KEY);
    CHECK_FAULT(check_as_sensor(role, extract_key(plant, role, 6, "sensor")), BAD_KEY);
    CHECK_FAULT(check_as_sensor(role, extract_key(cast_master(VENDOR), role, 5, "sensor")), BAD_KEY);
  }
}

TEST(each_half_of_a_client_key_is_checked_and_neither_is_a_server_key) {
  span own = extract_key(cast_master(PLANT), ITLS_ROLE_CLIENT, 5, "sensor");
  span other = extract_key(cast_master(PLANT), ITLS_ROLE_CLIENT, 5, "other");
  uint8_t *mixed = scratch_copy(own);
  span_copy(mixed, (span){other.data, G1_SIZE});
  CHECK_FAULT(check_as_sensor(ITLS_ROLE_CLIENT, (span){mixed, own.size}), BAD_KEY);
  mixed = scratch_copy(other);
  span_copy(mixed, (span){own.data, G1_SIZE});
  CHECK_FAULT(check_as_sensor(ITLS_ROLE_CLIENT, (span){mixed, own.size}), BAD_KEY);
  CHECK_FAULT(check_as_sensor(ITLS_ROLE_SERVER, (span){own.data + G1_SIZE, G2_SIZE}), BAD_KEY);
}

TEST(a_key_must_fit_its_role_and_authority_and_be_new) {
  itls_credential *credential = new_credential(cast_authority(VENDOR), "sensor");
  span client_key = unchecked_key(ITLS_CLIENT_KEY_SIZE);
  span server_key = unchecked_key(ITLS_SERVER_KEY_SIZE);
  CHECK_FAULT(add(credential, ITLS_ROLE_CLIENT, 0, server_key), BAD_KEY);
  CHECK_FAULT(add(credential, ITLS_ROLE_SERVER, 0, client_key), BAD_KEY);
  CHECK_FAULT(add(credential, ITLS_ROLE_CLIENT, 1, client_key), BAD_KEY); // the vendor has only epoch 0
  CHECK_OK(add(credential, ITLS_ROLE_CLIENT, 0, client_key));
  CHECK_OK(add(credential, ITLS_ROLE_SERVER, 0, server_key));
  CHECK_FAULT(add(credential, ITLS_ROLE_CLIENT, 0, client_key), DUPLICATE_KEY);
  itls_credential_release(credential);
}

TEST(the_current_epoch_is_picked_or_else_the_lowest_allowed) {
  static const struct {
    epoch_range allowed;
    itls_fault fault;
    uint32_t epoch;
  } CASES[] = {
      {{10, 11, 12}, ITLS_OK, 11},
      {{11, 12, 13}, ITLS_OK, 11},
      {{8, 9, 10}, ITLS_OK, 10},
      {{0, 0, UINT32_MAX}, ITLS_OK, 10},
      {{9, 9, 9}, ITLS_FAULT_KEYS_NOT_YET_VALID, 0},
      {{12, 12, 12}, ITLS_FAULT_KEYS_NOT_YET_VALID, 0},
      {{14, 14, 15}, ITLS_FAULT_KEYS_EXPIRED, 0},
  };
  static const uint32_t HELD[] = {11, 13, 10};
  itls_credential *credential = new_credential(cast_authority(PLANT), "sensor");
  for (size_t i = 0; i < COUNT_OF(HELD); i++) {
    CHECK_OK(add(credential, ITLS_ROLE_CLIENT, HELD[i], unchecked_key(ITLS_CLIENT_KEY_SIZE)));
  }
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    note("case %zu", i);
    uint32_t epoch = 0;
    CHECK_NUMBER(credential_pick_epoch(credential, ITLS_ROLE_CLIENT, CASES[i].allowed, &epoch),
                 CASES[i].fault);
    CHECK_NUMBER(epoch, CASES[i].epoch);
    CHECK_FAULT(credential_pick_epoch(credential, ITLS_ROLE_SERVER, CASES[i].allowed, &epoch),
                NO_KEY_FOR_ROLE);
  }
  itls_credential_release(credential);
}

TEST(erasing_takes_the_keys_for_good) {
  itls_credential *credential = new_credential(cast_authority(PLANT), "sensor");
  span key = extract_key(cast_master(PLANT), ITLS_ROLE_SERVER, 5, "sensor");

  CHECK_OK(add(credential, ITLS_ROLE_SERVER, 5, key));
  CHECK_BYTES(itls_credential_key(credential, ITLS_ROLE_SERVER, 5), key);

  itls_credential_erase(credential);
  CHECK_BYTES(itls_credential_key(credential, ITLS_ROLE_SERVER, 5), NO_BYTES);
  CHECK_FAULT(itls_credential_check(credential, ITLS_ROLE_SERVER, 5), KEY_ERASED);
  CHECK_FAULT(add(credential, ITLS_ROLE_SERVER, 5, key), KEY_ERASED);
  itls_credential_release(credential);
}
