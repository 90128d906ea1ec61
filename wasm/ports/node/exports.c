// What require("itls-native") gives. The interface Addon in ts/engine/addon.ts describes it.
#include <openssl/aead.h>
#include <stdio.h>

#include "identity/agreement.h"
#include "ports/node/addon.h"

static itls_context *context_of(napi_env env) {
  void *context = NULL;
  napi_get_instance_data(env, &context);
  return context;
}

// Returns undefined, or the name of the handshake's fault.
static napi_value run(napi_env env, napi_callback_info info) {
  napi_value arguments[2] = {NULL, NULL};
  size_t count = 2;
  napi_get_cb_info(env, info, &count, arguments, NULL, NULL);
  const uint8_t *job = addon_bytes(env, arguments[0], ITLS_AGREEMENT_JOB_SIZE);
  uint8_t *result = job == NULL ? NULL : addon_bytes(env, arguments[1], ITLS_AGREEMENT_RESULT_SIZE);
  itls_fault fault = result == NULL ? ITLS_OK : itls_agreement_run(context_of(env), job, result);
  napi_value name = NULL;
  if (fault != ITLS_OK &&
      napi_create_string_utf8(env, itls_fault_name(fault), NAPI_AUTO_LENGTH, &name) != napi_ok) {
    napi_throw_error(env, NULL, "itls-native could not report a fault");
  }
  return name;
}

static napi_value forget_keys(napi_env env, napi_callback_info info) {
  (void)info;
  itls_agreement_forget_keys(context_of(env));
  return NULL;
}

NAPI_MODULE_INIT() {
  char text[32];
  napi_value format = NULL;
  napi_value has_fast_aes = NULL;
  int size = snprintf(text, sizeof text, "%d/%d/%d", AGREEMENT_VERSION, ITLS_AGREEMENT_JOB_SIZE,
                      ITLS_AGREEMENT_RESULT_SIZE);
  if (addon_start(env) == NULL || napi_create_string_utf8(env, text, (size_t)size, &format) != napi_ok ||
      napi_get_boolean(env, EVP_has_aes_hardware() == 1, &has_fast_aes) != napi_ok) {
    return NULL;
  }
  const napi_property_descriptor properties[] = {
      {.utf8name = "run", .method = run, .attributes = napi_enumerable},
      {.utf8name = "forgetKeys", .method = forget_keys, .attributes = napi_enumerable},
      {.utf8name = "x25519", .method = addon_x25519, .attributes = napi_enumerable},
      {.utf8name = "seal", .method = addon_seal, .attributes = napi_enumerable},
      {.utf8name = "open", .method = addon_open, .attributes = napi_enumerable},
      {.utf8name = "hasFastAes", .value = has_fast_aes, .attributes = napi_enumerable},
      {.utf8name = "format", .value = format, .attributes = napi_enumerable},
  };
  napi_define_properties(env, exports, sizeof properties / sizeof *properties, properties);
  return exports;
}
