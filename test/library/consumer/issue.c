// Uses the installed library: issues a key, and checks it with a pairing under its own name and under
// another.
#include <itls/itls.h>
#include <stdio.h>

// The library has functions of these names inside it. They must neither clash with these nor be replaced by
// them.
int SHA256_Init(void);
int wipe(void);
int SHA256_Init(void) { return 0; }
int wipe(void) { return 0; }

static bool read_random(void *user, uint8_t *out, size_t size) {
  (void)user;
  FILE *file = fopen("/dev/urandom", "rb");
  size_t taken = file == NULL ? 0 : fread(out, 1, size, file);
  return file != NULL && fclose(file) == 0 && taken == size;
}

static const char *check(itls_authority *authority, itls_bytes name, const uint8_t *key) {
  itls_credential *credential = NULL;
  itls_fault fault = itls_credential_new(&credential, authority, name.data, name.size);
  if (fault == ITLS_OK) {
    fault = itls_credential_add(credential, ITLS_ROLE_CLIENT, 0, key, ITLS_CLIENT_KEY_SIZE);
  }
  if (fault == ITLS_OK) {
    fault = itls_credential_check(credential, ITLS_ROLE_CLIENT, 0);
  }
  itls_credential_release(credential);
  return fault == ITLS_OK ? "good" : itls_fault_name(fault);
}

int main(void) {
  const itls_context_config config = {.random = read_random};
  const itls_bytes domain = itls_text("plant.example");
  const itls_bytes name = itls_text("sensor-17");
  itls_context *context = NULL;
  itls_master *master = NULL;
  uint8_t key[ITLS_CLIENT_KEY_SIZE];
  if (itls_init() != ITLS_OK || itls_context_new(&context, &config) != ITLS_OK ||
      itls_master_create(&master, context, domain.data, domain.size, 0) != ITLS_OK ||
      itls_master_extract(master, ITLS_ROLE_CLIENT, 0, name.data, name.size, key) != ITLS_OK) {
    return 1;
  }
  itls_authority *authority = itls_master_authority(master);
  printf("%s %s\n", check(authority, name, key), check(authority, itls_text("sensor-18"), key));
  itls_authority_release(authority);
  itls_master_free(master);
  itls_context_free(context);
  return 0;
}
