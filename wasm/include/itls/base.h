// What all the public headers share. The contract is in itls/itls.h.
#ifndef ITLS_BASE_H
#define ITLS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "itls/options.h"

// A WebAssembly module exports only what its port lists.
#if defined(__GNUC__) && !defined(__wasm__)
#define ITLS_VISIBLE __attribute__((visibility("default")))
#else
#define ITLS_VISIBLE
#endif

#ifdef __cplusplus
#define ITLS_API extern "C" ITLS_VISIBLE
#else
#define ITLS_API ITLS_VISIBLE
#endif

typedef enum { ITLS_ROLE_CLIENT = 0, ITLS_ROLE_SERVER = 1 } itls_role;

// Borrowed bytes. `data` may be NULL if `size` is 0.
typedef struct {
  const uint8_t *data;
  size_t size;
} itls_bytes;

// A C string's bytes, without the NUL.
static inline itls_bytes itls_text(const char *text) {
  itls_bytes bytes = {(const uint8_t *)text, strlen(text)};
  return bytes;
}

#endif
