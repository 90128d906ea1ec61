// What every layer of one connection shares: the library's context, the configuration and the time.
#ifndef ITLS_COMMON_CONTEXT_H
#define ITLS_COMMON_CONTEXT_H

#include "common/bytes.h"
#include "common/library.h"

typedef struct {
  itls_context *library;
  itls_config config; // its bytes and its keyring are the handshake's, and are emptied when that ends
  int64_t now;        // Unix seconds
} connection_context;

static inline void emit(const connection_context *ctx, const itls_event *event) {
  ctx->config.on_event(ctx->config.user, event);
}

static inline allocator *heap_of(const connection_context *ctx) { return &ctx->library->heap; }

static inline buffer buffer_for(const connection_context *ctx) { return buffer_on(heap_of(ctx)); }

// Each of these five is constant in a build without its part, which leaves that part's code unreachable.

static inline bool is_server(const connection_context *ctx) {
  return ITLS_WITH_SERVER && ctx->config.role == ITLS_ROLE_SERVER;
}

static inline bool uses_datagrams(const connection_context *ctx) {
  return ITLS_WITH_DATAGRAMS && ctx->config.datagram.mtu != 0;
}

static inline bool allows_certificates(const connection_context *ctx) {
  return ITLS_WITH_CERTIFICATES && ctx->config.certificates.callbacks != NULL;
}

static inline bool allows_post_quantum(const connection_context *ctx) {
  return ITLS_WITH_POST_QUANTUM && ctx->config.post_quantum != ITLS_POST_QUANTUM_OFF;
}

static inline bool is_traced(const connection_context *ctx) { return ITLS_WITH_TRACE && ctx->config.traces; }

static inline bool requires_post_quantum(const connection_context *ctx) {
  return allows_post_quantum(ctx) && ctx->config.post_quantum == ITLS_POST_QUANTUM_REQUIRE;
}

// Times on the wire are seconds mod 2^32, compared as signed differences.
static inline int64_t seconds_since(const connection_context *ctx, uint32_t time) {
  return (int32_t)((uint32_t)ctx->now - time);
}

#endif
