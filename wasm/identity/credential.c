#include "identity/credential.h"

#include "common/fault.h"
#include "common/memory.h"
#include "identity/name.h"

struct key_slot {
  key_slot *next;
  itls_role role;
  uint32_t epoch;
  bool checked; // and the key's points decoded
  private_key key;
};

static key_slot *find(const itls_credential *credential, itls_role role, uint32_t epoch) {
  key_slot *slot = credential->slots;
  while (slot != NULL && (slot->role != role || slot->epoch != epoch)) {
    slot = slot->next;
  }
  return slot;
}

static span find_in_table(const itls_credential *credential, itls_role role, uint32_t epoch) {
  bool is_client = role == ITLS_ROLE_CLIENT;
  return key_table_find(credential->tables[is_client ? ITLS_ROLE_CLIENT : ITLS_ROLE_SERVER], role, epoch);
}

static void drop_slot(itls_credential *credential, key_slot **link) {
  key_slot *slot = *link;
  *link = slot->next;
  lines_release(credential_context(credential)->cache, slot->key.lease);
  itls_release(credential_context(credential), slot, sizeof *slot);
}

itls_fault itls_credential_new(itls_credential **out, itls_authority *authority, const uint8_t *name,
                               size_t size) {
  REQUIRE(name_is_valid_for(ITLS_ROLE_CLIENT, (span){name, size}), BAD_NAME);
  itls_credential *credential = itls_allocate(authority->context, sizeof *credential);
  REQUIRE(credential != NULL, OUT_OF_MEMORY);
  credential->references = 1;
  credential->authority = authority_retain(authority);
  short_bytes_set(&credential->name, (span){name, size});
  *out = credential;
  return ITLS_OK;
}

itls_fault itls_credential_add(itls_credential *credential, itls_role role, uint32_t epoch,
                               const uint8_t *key, size_t size) {
  REQUIRE(!credential->erased, KEY_ERASED);
  REQUIRE(name_is_valid_for(role, short_bytes_span(&credential->name)), BAD_NAME);
  REQUIRE(size == key_size_for(role), BAD_KEY);
  REQUIRE(epoch == 0 || credential->authority->epoch_seconds != 0, BAD_KEY);
  REQUIRE(find(credential, role, epoch) == NULL, DUPLICATE_KEY);
  key_slot *slot = itls_allocate(credential_context(credential), sizeof *slot);
  REQUIRE(slot != NULL, OUT_OF_MEMORY);
  slot->next = credential->slots;
  slot->role = role;
  slot->epoch = epoch;
  slot->key.encoded_size = size;
  span_copy(slot->key.encoded, (span){key, size});
  credential->slots = slot;
  return ITLS_OK;
}

// A private key is s times its public key exactly when e(P1, key) = e(s*P1, public), and likewise in G1.
static bool key_is_genuine(private_key *key, itls_role role, const identity *who) {
  const itls_authority *authority = who->authority;
  curve_cache *cache = authority->context->cache;
  encoded_identity id = identity_encode(who);
  if (role == ITLS_ROLE_CLIENT) {
    g1 public_key = client_public_g1(cache, &id);
    if (!g1_decode(&key->in_g1, (span){key->encoded, G1_SIZE}) ||
        !pairings_equal(cache, &key->in_g1, g2_generator(), &public_key, &authority->ppub2)) {
      return false;
    }
  }
  g2 public_key = role == ITLS_ROLE_CLIENT ? client_public_g2(cache, &id) : server_public(cache, &id);
  return g2_decode(&key->in_g2, (span){key->encoded + key->encoded_size - G2_SIZE, G2_SIZE}) &&
         pairings_equal(cache, g1_generator(), &key->in_g2, &authority->ppub1, &public_key);
}

// The lease follows from the key, so that it means the same to a context that runs this key's agreement jobs.
static lines_lease lease_for(const private_key *key) {
  digest hash = HASH_PARTS(itls_text("itls1 lines"), private_key_bytes(key));
  lines_lease lease = 0;
  memcpy(&lease, hash.data, sizeof lease);
  return lease | (LINES_PUBLIC + 1);
}

// A client uses one epoch at a time, so its table's keys take turns in one slot, however long it runs.
static itls_fault load_from_table(itls_credential *credential, itls_role role, uint32_t epoch) {
  span key = find_in_table(credential, role, epoch);
  REQUIRE(key.size > 0, NO_COMMON_EPOCH);
  for (key_slot **link = &credential->slots; *link != NULL; link = &(*link)->next) {
    if ((*link)->role == ITLS_ROLE_CLIENT && role == ITLS_ROLE_CLIENT &&
        find_in_table(credential, role, (*link)->epoch).size > 0) {
      drop_slot(credential, link);
      break;
    }
  }
  return itls_credential_add(credential, role, epoch, key.data, key.size);
}

NOINLINE itls_fault credential_use(itls_credential *credential, itls_role role, uint32_t epoch,
                                   private_key *out) {
  REQUIRE(!credential->erased, KEY_ERASED);
  TRY(find(credential, role, epoch) == NULL ? load_from_table(credential, role, epoch) : ITLS_OK);
  key_slot *slot = find(credential, role, epoch);
  REQUIRE(slot != NULL, INTERNAL);
  if (!slot->checked) {
    identity who = {credential->authority, epoch, short_bytes_span(&credential->name)};
    REQUIRE(key_is_genuine(&slot->key, role, &who), BAD_KEY);
    slot->key.lease = lease_for(&slot->key);
    slot->checked = true;
  }
  lines_renew(credential_context(credential)->cache, slot->key.lease);
  *out = slot->key;
  return ITLS_OK;
}

itls_fault itls_credential_check(itls_credential *credential, itls_role role, uint32_t epoch) {
  private_key key;
  itls_fault fault = credential_use(credential, role, epoch, &key);
  itls_wipe(&key, sizeof key);
  wipe_stack();
  return fault;
}

bool credential_holds(const itls_credential *credential, itls_role role, uint32_t epoch) {
  return itls_credential_key(credential, role, epoch).size > 0;
}

typedef struct {
  epoch_range allowed;
  itls_fault fault; // ITLS_OK once an epoch has been within the range
  uint32_t lowest;  // of those
} epoch_choice;

static void consider_epoch(epoch_choice *choice, uint32_t epoch) {
  bool has_one = choice->fault == ITLS_OK;
  if (epoch >= choice->allowed.first && epoch <= choice->allowed.last) {
    choice->lowest = has_one && choice->lowest < epoch ? choice->lowest : epoch;
    choice->fault = ITLS_OK;
  } else if (!has_one && choice->fault != ITLS_FAULT_KEYS_NOT_YET_VALID) {
    choice->fault = epoch > choice->allowed.last ? ITLS_FAULT_KEYS_NOT_YET_VALID : ITLS_FAULT_KEYS_EXPIRED;
  }
}

itls_fault credential_pick_epoch(const itls_credential *credential, itls_role role, epoch_range allowed,
                                 uint32_t *epoch) {
  REQUIRE(!credential->erased, KEY_ERASED);
  epoch_choice choice = {.allowed = allowed, .fault = ITLS_FAULT_NO_KEY_FOR_ROLE};
  for (const key_slot *slot = credential->slots; slot != NULL; slot = slot->next) {
    if (slot->role == role) {
      consider_epoch(&choice, slot->epoch);
    }
  }
  for (size_t i = 0; i < key_table_length(credential->tables[role], role); i++) {
    consider_epoch(&choice, key_table_entry(credential->tables[role], role, i).epoch);
  }
  TRY(choice.fault);
  *epoch = credential_holds(credential, role, allowed.current) ? allowed.current : choice.lowest;
  return ITLS_OK;
}

itls_fault itls_credential_epoch(const itls_credential *credential, itls_role role, uint32_t unix_seconds,
                                 uint32_t *epoch) {
  REQUIRE(role == ITLS_ROLE_CLIENT || role == ITLS_ROLE_SERVER, MISUSE);
  return credential_pick_epoch(credential, role, epochs_allowed(credential->authority, unix_seconds, 0),
                               epoch);
}

span itls_credential_key(const itls_credential *credential, itls_role role, uint32_t epoch) {
  const key_slot *slot = find(credential, role, epoch);
  return slot == NULL ? find_in_table(credential, role, epoch) : private_key_bytes(&slot->key);
}

void itls_credential_erase(itls_credential *credential) {
  credential->erased = true;
  credential->tables[ITLS_ROLE_CLIENT] = credential->tables[ITLS_ROLE_SERVER] = NO_BYTES;
  while (credential->slots != NULL) {
    drop_slot(credential, &credential->slots);
  }
}

void itls_credential_release(itls_credential *credential) {
  if (credential != NULL && --credential->references == 0) {
    itls_context *context = credential_context(credential);
    itls_credential_erase(credential);
    itls_authority_release(credential->authority);
    itls_release(context, credential, sizeof *credential);
  }
}
