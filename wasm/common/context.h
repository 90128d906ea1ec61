// What every layer of one connection shares: its role, its numeric options, the time and the way to the host.
#ifndef ITLS_COMMON_CONTEXT_H
#define ITLS_COMMON_CONTEXT_H

#include "common/bytes.h"

typedef struct {
  const itls_connection *owner;
  itls_role role;
  int64_t now; // unix seconds
  uint32_t number[ITLS_NUMBER_COUNT];
} context;

static inline void emit(const context *from, itls_event event, uint32_t a, uint32_t b, span bytes) {
  itls_host_event(from->owner, event, a, b, bytes.data, bytes.size);
}

static inline bool uses_datagrams(const context *ctx) { return ctx->number[ITLS_NUMBER_MTU] != 0; }

// Times on the wire are seconds mod 2^32, compared as signed differences.
static inline int64_t seconds_since(const context *from, uint32_t time) {
  return (int32_t)((uint32_t)from->now - time);
}

#endif
