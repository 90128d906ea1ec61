#include "ports/node/addon.h"

#include <openssl/crypto.h>
#include <pthread.h>

// Any of a process's threads may be the first to load the addon.
static pthread_once_t once = PTHREAD_ONCE_INIT;
static itls_fault set_up_fault;

static void set_up(void) {
  CRYPTO_library_init(); // without it, AWS-LC takes the processor for one that has no AES instructions
  set_up_fault = itls_init();
}

// A job draws no randomness.
static bool refuse_to_draw(void *user, uint8_t *out, size_t size) { // NOLINT(readability-non-const-parameter)
  (void)user;
  (void)out;
  (void)size;
  return false;
}

static void free_context(napi_env env, void *context, void *hint) {
  (void)env;
  (void)hint;
  itls_context_free(context);
}

itls_context *addon_start(napi_env env) {
  static const itls_context_config CONFIG = {.random = refuse_to_draw,
                                             .cached_names = 1024,
                                             .cached_lines = 12,
                                             .cached_tables = 4,
                                             .cached_bases = 16};
  itls_context *context = NULL;
  if (pthread_once(&once, set_up) != 0 || set_up_fault != ITLS_OK) {
    napi_throw_error(env, "ITLS_START",
                     "it needs a processor with BMI2 and ADX, and the right to generate code");
  } else if (itls_context_new(&context, &CONFIG) != ITLS_OK ||
             napi_set_instance_data(env, context, free_context, NULL) != napi_ok) {
    itls_context_free(context);
    napi_throw_error(env, "ITLS_START", "it is out of memory");
    return NULL;
  }
  return context;
}

uint8_t *addon_any_bytes(napi_env env, napi_value value, size_t *size) {
  napi_typedarray_type type = napi_int8_array;
  void *data = NULL;
  if (napi_get_typedarray_info(env, value, &type, size, &data, NULL, NULL) != napi_ok ||
      type != napi_uint8_array || *size == 0) {
    return addon_refuse(env);
  }
  return data;
}

uint8_t *addon_bytes(napi_env env, napi_value value, size_t size) {
  size_t given = 0;
  uint8_t *data = addon_any_bytes(env, value, &given);
  return data == NULL || given == size ? data : addon_refuse(env);
}

void *addon_refuse(napi_env env) {
  napi_throw_type_error(env, NULL, "itls-native was not given a Uint8Array of the size that it needs");
  return NULL;
}
