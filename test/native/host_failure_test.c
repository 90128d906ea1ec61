// Each allocation and each draw of randomness fails in turn. The core must say so, and keep nothing.
#include "common/fault.h"
#include "harness/check.h"
#include "harness/modes.h"

typedef struct {
  const char *name;
  tripwire *wire;
  itls_fault fault;
} resource;

static const resource MEMORY = {"allocation", &host.allocations, ITLS_FAULT_OUT_OF_MEMORY};
static const resource RANDOMNESS = {"draw", &host.randomness, ITLS_FAULT_NO_RANDOMNESS};

// Two pieces make the core hold a partial record, which needs memory of its own.
static void deliver_in_two(side *to, size_t flight_index, span bytes) {
  (void)flight_index;
  side_receive(to, span_take(&bytes, 3));
  side_receive(to, bytes);
}

static void check_it_stays_failed(side *self) {
  size_t events = self->events;
  size_t taken = 0;
  const uint8_t byte = 0;
  itls_connection *connection = side_enter(self);
  CHECK_NUMBER(itls_start(connection), self->fault);
  CHECK_NUMBER(itls_receive(connection, &byte, 1, &taken), self->fault);
  CHECK_NUMBER(itls_proceed(connection, NULL), self->fault);
  CHECK_NUMBER(itls_begin_message(connection, ITLS_KIND_BINARY, 1), self->fault);
  CHECK_NUMBER(itls_write(connection, &byte, 1), self->fault);
  CHECK_NUMBER(itls_update_keys(connection, true), self->fault);
  CHECK_NUMBER(itls_export(connection, NO_BYTES, NO_BYTES, scratch(1), 1), self->fault);
  CHECK_NUMBER(itls_close(connection), self->fault);
  CHECK_NUMBER(itls_abort(connection, ITLS_FAULT_OVERLOADED), self->fault);

  CHECK_NUMBER(self->events, events);
}

// Returns how many uses there were to fail.
static size_t fail_each_use(const resource *scarce, mode which, itls_role role) {
  const conversation *talk = mode_conversation(which);
  size_t blocks = live_blocks();
  for (size_t use = 1;; use++) {
    note("%s, as the %s, failing %s %zu", mode_name(which), role_name(role), scarce->name, use);
    *scarce->wire = (tripwire){.fails_at = use};
    side self;
    bool exact = conversation_replay(talk, role, which == MODE_FULL ? deliver_in_two : NULL, &self);
    bool tripped = was_tripped(scarce->wire);
    *scarce->wire = (tripwire){0};
    CHECK_NUMBER(self.fault, tripped ? scarce->fault : ITLS_OK);
    if (tripped && self.connection != NULL) {
      CHECK_NUMBER(live_blocks(), blocks + 2); // the connection itself, and its names
      check_it_stays_failed(&self);
    }
    side_free(&self);
    CHECK_NUMBER(live_blocks(), blocks);
    if (!tripped) {
      CHECK(exact);
      return use - 1;
    }
  }
}

TEST(a_conversation_in_any_mode_ends_cleanly_without_memory) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    CHECK(fail_each_use(&MEMORY, which, ITLS_ROLE_CLIENT) >= 12);
    CHECK(fail_each_use(&MEMORY, which, ITLS_ROLE_SERVER) >= 12);
  }
}

TEST(a_conversation_in_any_mode_ends_cleanly_without_randomness) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
      CHECK_NUMBER(fail_each_use(&RANDOMNESS, which, ROLES[i]), mode_draws(which, ROLES[i]));
    }
  }
}

typedef struct {
  itls_master *created;
  itls_master *loaded;
  itls_authority *authority;
  itls_credential *credential;
  itls_keyring *keyring;
} key_objects;

static itls_fault use_every_key_function(key_objects *made) {
  span domain = itls_text("plant.example");
  span name = itls_text("gateway");
  uint8_t s[ITLS_SECRET_SIZE];
  uint8_t key[ITLS_SERVER_KEY_SIZE];
  TRY(itls_master_create(&made->created, library, domain.data, domain.size, EPOCH_SECONDS));
  itls_master_export(made->created, s);
  itls_authority *original = itls_master_authority(made->created);
  span params = keep(itls_authority_params(original));
  itls_authority_release(original);

  TRY(itls_authority_load(&made->authority, library, params.data, params.size));
  TRY(itls_master_load(&made->loaded, made->authority, s, sizeof s));
  TRY(itls_master_extract(made->loaded, ITLS_ROLE_SERVER, 1, name.data, name.size, key));
  TRY(itls_credential_new(&made->credential, made->authority, name.data, name.size));
  TRY(itls_credential_add(made->credential, ITLS_ROLE_SERVER, 1, key, sizeof key));
  TRY(itls_credential_check(made->credential, ITLS_ROLE_SERVER, 1));
  TRY(itls_keyring_new(&made->keyring, library));
  TRY(itls_keyring_hold(made->keyring, made->credential));
  TRY(itls_keyring_trust(made->keyring, made->authority, cast_authority(PLANT)));
  TRY(itls_keyring_trust(made->keyring, cast_authority(VENDOR), NULL));
  return itls_keyring_seal(made->keyring);
}

static size_t fail_each_use_by_keys(const resource *scarce) {
  cast_authority(PLANT);
  cast_authority(VENDOR);
  size_t blocks = live_blocks();
  for (size_t use = 1;; use++) {
    note("the key functions, failing %s %zu", scarce->name, use);
    *scarce->wire = (tripwire){.fails_at = use};
    key_objects made = {0};
    itls_fault fault = use_every_key_function(&made);
    CHECK_NUMBER(fault, was_tripped(scarce->wire) ? scarce->fault : ITLS_OK);
    // Each goes before those that still use it.
    itls_authority_release(made.authority);
    itls_master_free(made.created);
    itls_master_free(made.loaded);
    itls_credential_release(made.credential);
    itls_keyring_release(made.keyring);
    CHECK_NUMBER(live_blocks(), blocks);
    if (fault == ITLS_OK) {
      return use - 1;
    }
  }
}

TEST(the_key_functions_end_cleanly_without_memory) { CHECK(fail_each_use_by_keys(&MEMORY) >= 12); }

TEST(setup_ends_cleanly_without_randomness) { CHECK_NUMBER(fail_each_use_by_keys(&RANDOMNESS), 1); }

TEST(setup_refuses_a_generator_stuck_at_zero) {
  span domain = itls_text("plant.example");
  itls_master *master = NULL;
  host.dice.bytes = (span){scratch(64), 64};
  CHECK_FAULT(itls_master_create(&master, library, domain.data, domain.size, 0), NO_RANDOMNESS);
  CHECK(master == NULL);
}
