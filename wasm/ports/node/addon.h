// The Node-API port: the agreement job, for the package itls-native. ts/engine/addon.ts is its host.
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

#endif
