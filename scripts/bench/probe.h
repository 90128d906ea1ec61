// PROBE(name) begins a function that the host can call as probe_NAME, in WebAssembly or in an addon.
#ifndef ITLS_BENCH_PROBE_H
#define ITLS_BENCH_PROBE_H

#include "ports/wasm/port.h"

enum { PROBE_INPUT_SIZE = 64 };

#ifdef __wasm__
__attribute__((export_name("probe_input"))) uint8_t *probe_input(void);

#define PROBE(name)                                                                                          \
  __attribute__((export_name("probe_" #name))) void probe_##name(void);                                      \
  void probe_##name(void)
#else
uint8_t *probe_input(void);
void probe_register(const char *name, void (*run)(void));

#define PROBE(name)                                                                                          \
  static void probe_##name(void);                                                                            \
  __attribute__((constructor)) static void register_##name(void) {                                           \
    probe_register("probe_" #name, probe_##name);                                                            \
  }                                                                                                          \
  static void probe_##name(void)
#endif

#endif
