// Room for one record while it is sealed or opened. A short one lies on the stack, so that an alert can be
// sent when memory has run out. A longer one gets a block of its exact size.
#ifndef ITLS_RECORD_ROOM_H
#define ITLS_RECORD_ROOM_H

#include "common/context.h"

// WebAssembly has plenty of stack, and a slow allocator.
#ifdef __wasm__
enum { IN_PLACE_SIZE = 2048 };
#else
enum { IN_PLACE_SIZE = 128 };
#endif

typedef struct {
  uint8_t *data;
  size_t size;
  uint8_t in_place[IN_PLACE_SIZE];
} record_room;

static inline itls_fault room_take(record_room *room, const connection_context *ctx, size_t size) {
  room->size = size;
  room->data = size <= sizeof room->in_place ? room->in_place : memory_alloc_raw(heap_of(ctx), size);
  return room->data == NULL ? ITLS_FAULT_OUT_OF_MEMORY : ITLS_OK;
}

// A record that has been sealed needs no wiping.
static inline void room_release(record_room *room, const connection_context *ctx, bool holds_plaintext) {
  if (holds_plaintext) {
    itls_wipe(room->data, room->size);
  }
  if (room->data != room->in_place) {
    memory_free_raw(heap_of(ctx), room->data, room->size);
  }
}

#endif
