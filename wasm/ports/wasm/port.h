// The WebAssembly port: libitls behind flat exports, which take and return only numbers. ts/engine is its
// host. A module is one context.
#ifndef ITLS_PORTS_WASM_PORT_H
#define ITLS_PORTS_WASM_PORT_H

#include "itls/itls.h"

// Defines a function that the module exports as itls_NAME.
#define EXPORT(type, name, ...)                                                                              \
  __attribute__((export_name("itls_" #name))) type port_##name(__VA_ARGS__);                                 \
  type port_##name(__VA_ARGS__)

#define IMPORT(name) __attribute__((import_module("itls"), import_name(#name)))

// Set by the export itls_init.
extern itls_context *port_context;

// Gives a configuration the host's function for events, and its AES-GCM if aes_gcm_from_size is set.
void port_add_callbacks(itls_config *config);
// Each gives it the host's functions, or takes them away.
void port_allow_certificates(itls_config *config, bool allows);
void port_allow_p256(itls_config *config, bool allows);

// For an export that returns bytes: their address, with their size put at its last argument.
static inline const uint8_t *give_bytes(itls_bytes bytes, size_t *size) {
  *size = bytes.size;
  return bytes.data;
}

#endif
