// probe.c as an addon, on the field kernel of itls-native. scripts/bench/probe.mjs loads it, on one thread.
#include <string.h>

#include "ports/node/addon.h"
#include "probe.h"

enum { MOST_PROBES = 64 };

itls_context *port_context;

static struct probe {
  const char *name;
  void (*run)(void);
} probes[MOST_PROBES];
static size_t probe_count;

void probe_register(const char *name, void (*run)(void)) {
  if (probe_count == MOST_PROBES) {
    __builtin_trap();
  }
  probes[probe_count++] = (struct probe){name, run};
}

static napi_value run_probe(napi_env env, napi_callback_info info) {
  void *probe = NULL;
  napi_get_cb_info(env, info, NULL, NULL, NULL, &probe);
  ((struct probe *)probe)->run();
  return NULL;
}

static napi_value write_input(napi_env env, napi_callback_info info) {
  napi_value argument = NULL;
  napi_get_cb_info(env, info, &(size_t){1}, &argument, NULL, NULL);
  const uint8_t *bytes = addon_bytes(env, argument, PROBE_INPUT_SIZE);
  if (bytes != NULL) {
    memcpy(probe_input(), bytes, PROBE_INPUT_SIZE);
  }
  return NULL;
}

NAPI_MODULE_INIT() {
  port_context = addon_start(env);
  napi_property_descriptor property = {
      .utf8name = "write", .method = write_input, .attributes = napi_enumerable};
  napi_define_properties(env, exports, 1, &property);
  for (struct probe *probe = probes; probe < probes + probe_count; probe++) {
    property = (napi_property_descriptor){
        .utf8name = probe->name, .method = run_probe, .attributes = napi_enumerable, .data = probe};
    napi_define_properties(env, exports, 1, &property);
  }
  return exports;
}
