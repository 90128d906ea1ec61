// The extensions that are known: where each may stand, and how its body is read and written there.
#ifndef ITLS_HANDSHAKE_EXTENSION_KINDS_H
#define ITLS_HANDSHAKE_EXTENSION_KINDS_H

#include "handshake/messages/messages.h"

typedef struct {
  uint16_t type;
  const char *name;
  uint32_t bit;
  uint32_t places;
  void (*read)(reader *in, extension_place place, extensions *out); // NULL: the body is skipped
  void (*put)(buffer *out, extension_place place, const extensions *ext);
} extension_kind;

// In the order they are written.
extern const extension_kind KINDS[];
extern const size_t KIND_COUNT;

#endif
