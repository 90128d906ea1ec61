// The inside of an itls_context.
#ifndef ITLS_COMMON_LIBRARY_H
#define ITLS_COMMON_LIBRARY_H

#include "common/memory.h"

typedef struct curve_cache curve_cache;

struct itls_context {
  itls_context_config config;
  allocator heap;
  curve_cache *cache;
};

#endif
