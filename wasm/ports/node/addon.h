// The Node-API port: the agreement job, X25519 and AES-GCM, for the package itls-native.
// ts/engine/addon.ts is its host.
#ifndef ITLS_PORTS_NODE_ADDON_H
#define ITLS_PORTS_NODE_ADDON_H

#define NAPI_VERSION 8
#include <node_api.h>

#include "itls/itls.h"

// Makes the context of this thread's JavaScript, which is freed with it. On failure it throws, and returns
// NULL.
itls_context *addon_start(napi_env env);

// The bytes of a Uint8Array of exactly this size. For anything else it throws, and returns NULL.
uint8_t *addon_bytes(napi_env env, napi_value value, size_t size);
// The same for any size but 0.
uint8_t *addon_any_bytes(napi_env env, napi_value value, size_t *size);
// Throws for bytes of a wrong size, and returns NULL.
void *addon_refuse(napi_env env);

// The methods of ciphers.c. Each returns whether it succeeded.
napi_value addon_x25519(napi_env env, napi_callback_info info);
napi_value addon_seal(napi_env env, napi_callback_info info);
napi_value addon_open(napi_env env, napi_callback_info info);

#endif
