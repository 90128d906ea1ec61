#include "itls/onepass.h"
#include "run.h"

const char NOT_BUILT[] = "not built";

itls_bytes take_bytes(itls_bytes *from, size_t most) {
  itls_bytes front = {from->data, most < from->size ? most : from->size};
  if (front.size > 0) {
    *from = (itls_bytes){from->data + front.size, from->size - front.size};
  }
  return front;
}

bool same_bytes(itls_bytes a, itls_bytes b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool draw_from(itls_bytes *source, uint8_t *out, size_t size) {
  if (source->size < size) {
    return false;
  }
  memcpy(out, take_bytes(source, size).data, size);
  return true;
}

static bool draw(void *user, uint8_t *out, size_t size) {
  return draw_from(&((vector_run *)user)->draws.random, out, size);
}

bool itls_seam_ephemeral(void *user, uint8_t out[ITLS_SECRET_SIZE]);

bool itls_seam_ephemeral(void *user, uint8_t out[ITLS_SECRET_SIZE]) {
  return draw_from(&((vector_run *)user)->draws.ephemerals, out, ITLS_SECRET_SIZE);
}

// Setup reduces 64 random bytes, so these give the secret itself.
static outcome set_up_authority(vector_run *run, size_t index) {
  const known_authority *known = &AUTHORITIES[index];
  EXPECT(itls_authority_load(&run->authorities[index], run->context, known->params.data,
                             known->params.size) == ITLS_OK);
  const itls_authority *loaded = run->authorities[index];
  EXPECT(same_bytes(itls_authority_hash(loaded), known->hash));

  uint8_t seed[2 * ITLS_SECRET_SIZE] = {0};
  memcpy(seed + ITLS_SECRET_SIZE, known->secret.data, ITLS_SECRET_SIZE);
  run->draws = (known_draws){.random = {seed, sizeof seed}};
  itls_bytes domain = itls_authority_domain(loaded);
  itls_master *master = NULL;
  itls_fault fault = itls_master_create(&master, run->context, domain.data, domain.size,
                                        itls_authority_epoch_seconds(loaded));
  run->draws = (known_draws){0};
  EXPECT(fault == ITLS_OK);
  itls_authority *made = itls_master_authority(master);
  bool has_known_params = same_bytes(itls_authority_params(made), known->params);
  itls_authority_release(made);
  itls_master_free(master);
  EXPECT(has_known_params);
  return NULL;
}

static outcome add_key(vector_run *run, size_t index, uint32_t epoch) {
  const known_identity *known = &IDENTITIES[index];
  itls_bytes secret = AUTHORITIES[known->authority].secret;
  itls_master *master = NULL;
  uint8_t key[ITLS_CLIENT_KEY_SIZE];
  EXPECT(itls_master_load(&master, run->authorities[known->authority], secret.data, secret.size) == ITLS_OK);
  itls_fault fault = itls_master_extract(master, known->role, epoch, known->name.data, known->name.size, key);
  itls_master_free(master);
  EXPECT(fault == ITLS_OK);
  EXPECT(same_bytes((itls_bytes){key, known->key.size}, known->key) == (epoch == known->epoch));
  EXPECT(itls_credential_add(run->credentials[index], known->role, epoch, key, known->key.size) == ITLS_OK);
  return NULL;
}

// Each identity trusts both authorities.
static outcome set_up_identity(vector_run *run, size_t index) {
  const known_identity *known = &IDENTITIES[index];
  EXPECT(itls_credential_new(&run->credentials[index], run->authorities[known->authority], known->name.data,
                             known->name.size) == ITLS_OK);
  EXPECT(itls_keyring_new(&run->keyrings[index], run->context) == ITLS_OK);
  EXPECT(itls_keyring_hold(run->keyrings[index], run->credentials[index]) == ITLS_OK);
  EXPECT(itls_keyring_trust(run->keyrings[index], run->authorities[1 - known->authority], NULL) == ITLS_OK);
  EXPECT(itls_keyring_seal(run->keyrings[index]) == ITLS_OK);
  outcome failure = add_key(run, index, known->epoch);
  for (const known_handshake *each = HANDSHAKES; failure == NULL && each < HANDSHAKES + HANDSHAKE_COUNT;
       each++) {
    if (each->stale_epoch != 0 && each->identity[ITLS_ROLE_CLIENT] == index) {
      failure = add_key(run, index, each->stale_epoch);
    }
  }
  return failure;
}

#if ITLS_WITH_ONEPASS

enum { MAX_DATA_SIZE = 256 };

static outcome pass_message(vector_run *run, itls_pair *const pairs[2], const known_message *known,
                            itls_series *series[2]) {
  uint8_t packet[MAX_DATA_SIZE + ITLS_ONEPASS_MAX_OVERHEAD_SIZE];
  size_t size = 0;
  itls_claims claims;
  run->draws = (known_draws){.random = known->random};
  EXPECT(known->data.size <= MAX_DATA_SIZE);
  EXPECT(itls_onepass_seal(&series[0], pairs[0], known->flags, KNOWN_TIME, known->data.data, known->data.size,
                           packet, &size) == ITLS_OK);
  EXPECT(same_bytes((itls_bytes){packet, size}, known->packet));
  EXPECT(itls_onepass_claims(&claims, packet, size) == ITLS_OK);
  EXPECT(itls_onepass_open(&series[1], pairs[1], packet, size) == ITLS_OK);
  EXPECT(same_bytes((itls_bytes){packet + claims.body_at, claims.body_size}, known->data));
  EXPECT(same_bytes((itls_bytes){itls_series_id(series[1]), ITLS_ONEPASS_ID_SIZE}, known->id));
  return NULL;
}

static outcome check_message(vector_run *run, size_t index) {
  const size_t *who = HANDSHAKES[0].identity;
  itls_pair *pairs[2] = {NULL};
  itls_series *series[2] = {NULL};
  for (size_t i = 0; i < 2; i++) {
    const known_identity *own = &IDENTITIES[who[i]];
    itls_bytes peer = IDENTITIES[who[1 - i]].name;
    EXPECT(itls_pair_new(&pairs[i], run->credentials[who[i]], own->role, own->epoch, peer.data, peer.size) ==
           ITLS_OK);
  }
  outcome failure = pass_message(run, pairs, &MESSAGES[index], series);
  for (size_t i = 0; i < 2; i++) {
    itls_series_free(series[i]);
    itls_pair_free(pairs[i]);
  }
  return failure;
}

#else

static outcome check_message(vector_run *run, size_t index) {
  (void)run;
  (void)index;
  return NOT_BUILT;
}

#endif

static bool passes(const vector_run *run, const char *part, const char *title, outcome result) {
  run->options->report(part, title, result == NULL ? "ok" : result);
  return result == NULL || result == NOT_BUILT;
}

static bool run_cases(vector_run *run) {
  bool passed = true;
  for (size_t i = 0; passed && i < AUTHORITY_COUNT; i++) {
    passed = passes(run, "keys", "an authority", set_up_authority(run, i));
  }
  for (size_t i = 0; passed && i < IDENTITY_COUNT; i++) {
    passed = passes(run, "keys", "an identity", set_up_identity(run, i));
  }
  for (size_t i = 0; passed && i < HANDSHAKE_COUNT; i++) {
    passed = passes(run, "client", HANDSHAKES[i].title, play_handshake(run, i, ITLS_ROLE_CLIENT));
  }
  for (size_t i = 0; passed && i < HANDSHAKE_COUNT; i++) {
    passed = passes(run, "server", HANDSHAKES[i].title, play_handshake(run, i, ITLS_ROLE_SERVER));
  }
  for (size_t i = 0; passed && i < MESSAGE_COUNT; i++) {
    passed = passes(run, "one-pass", MESSAGES[i].title, check_message(run, i));
  }
  return passed;
}

static outcome release_keys(vector_run *run) {
  for (size_t i = 0; i < IDENTITY_COUNT; i++) {
    itls_keyring_release(run->keyrings[i]);
    itls_credential_release(run->credentials[i]);
  }
  for (size_t i = 0; i < AUTHORITY_COUNT; i++) {
    itls_authority_release(run->authorities[i]);
  }
  EXPECT(itls_context_get_stats(run->context).live_blocks == 0);
  return NULL;
}

bool run_vectors(const vector_options *options) {
  vector_run run = {.options = options};
  itls_context_config config = options->context;
  config.user = &run;
  config.random = draw;
  if (itls_context_new(&run.context, &config) != ITLS_OK) {
    return passes(&run, "keys", "the context", "itls_context_new");
  }
  bool passed = run_cases(&run);
  passed &= passes(&run, "keys", "nothing is left", release_keys(&run));
  itls_context_free(run.context);
  return passed;
}
