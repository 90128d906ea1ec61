// Loading an authority, and the epochs that its clock allows (protocol sections 2 and 6).
#include "harness/cast.h"
#include "harness/check.h"
#include "harness/scratch.h"
#include "identity/authority.h"

static void check_refused(span params) {
  itls_authority *authority = NULL;
  CHECK_FAULT(itls_authority_load(&authority, library, scratch_copy(params), params.size), BAD_PARAMS);
  CHECK(authority == NULL);
}

static span params_of(realm which) { return itls_authority_params(cast_authority(which)); }

TEST(parameters_of_any_other_length_are_refused) {
  span params = params_of(PLANT);
  uint8_t *longer = scratch(params.size + 1);
  span_copy(longer, params);
  for (size_t size = 0; size <= params.size + 1; size++) {
    note("%zu bytes", size);
    if (size != params.size) {
      check_refused((span){longer, size});
    }
  }
}

TEST(another_version_and_a_domain_that_is_no_name_are_refused) {
  span params = params_of(PLANT);
  uint8_t *changed = scratch_copy(params);
  changed[0] = AUTHORITY_VERSION + 1;
  check_refused((span){changed, params.size});
  changed[0] = AUTHORITY_VERSION;
  changed[2] = '\n';
  check_refused((span){changed, params.size});
}

TEST(public_points_of_two_secrets_are_refused) {
  span params = params_of(PLANT);
  span other = params_of(VENDOR);
  uint8_t *mixed = scratch_copy(params);
  span_take(&other, other.size - G2_SIZE);
  span_copy(mixed + params.size - G2_SIZE, other);
  check_refused((span){mixed, params.size});
}

TEST(a_master_secret_loads_only_with_its_own_parameters) {
  uint8_t s[ITLS_SECRET_SIZE];
  itls_master *master = NULL;
  itls_master_export(cast_master(VENDOR), s);
  CHECK_FAULT(itls_master_load(&master, cast_authority(PLANT), s, sizeof s), BAD_MASTER_SECRET);
  CHECK_FAULT(itls_master_load(&master, cast_authority(VENDOR), s, sizeof s - 1), BAD_MASTER_SECRET);
  CHECK(master == NULL);
}

TEST(a_neighbouring_epoch_is_allowed_within_the_tolerance) {
  static const struct {
    uint32_t epoch_seconds;
    uint32_t tolerance;
    int64_t now;
    epoch_range expected;
  } CASES[] = {
      {1000, 300, 5000, {4, 5, 5}},
      {1000, 300, 5299, {4, 5, 5}},
      {1000, 300, 5300, {5, 5, 5}},
      {1000, 300, 5699, {5, 5, 5}},
      {1000, 300, 5700, {5, 5, 6}},
      {1000, 300, 5999, {5, 5, 6}},
      {1000, 0, 5000, {5, 5, 5}},
      {1000, 0, 5999, {5, 5, 5}},
      {10, 300, 5000, {499, 500, 501}}, // never more than one on each side
      {1000, 300, 0, {0, 0, 0}},
      {1000, UINT32_MAX, 0, {0, 0, 1}},
      {0, 300, 1798000000, {0, 0, 0}},
      {1, 300, UINT32_MAX, {UINT32_MAX - 1, UINT32_MAX, UINT32_MAX}},
      {1, 300, INT64_C(1) << 40, {UINT32_MAX, UINT32_MAX, UINT32_MAX}},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    note("case %zu", i);
    itls_authority authority = {.epoch_seconds = CASES[i].epoch_seconds};
    epoch_range range = epochs_allowed(&authority, CASES[i].now, CASES[i].tolerance);
    CHECK_NUMBER(range.first, CASES[i].expected.first);
    CHECK_NUMBER(range.current, CASES[i].expected.current);
    CHECK_NUMBER(range.last, CASES[i].expected.last);
  }
}

TEST(a_range_includes_both_its_ends) {
  for (uint32_t epoch = 3; epoch <= 7; epoch++) {
    CHECK_NUMBER(epoch_is_in((epoch_range){4, 5, 6}, epoch), epoch != 3 && epoch != 7);
  }
}
