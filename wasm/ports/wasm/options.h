// An itls_config as a list of numbered options, so that the host need not know the struct's layout.
#ifndef ITLS_PORTS_WASM_OPTIONS_H
#define ITLS_PORTS_WASM_OPTIONS_H

#include "ports/wasm/port.h"

// A number is given as `value.size`.
typedef struct {
  uint32_t option;
  itls_bytes value;
} flat_option;

// Adds the host's callbacks too. False if an option is unknown or a list is too long.
bool apply_options(itls_config *config, const flat_option *options, size_t count);

// From: uint16 suite; uint8 modes; uint32 max_early_data; opaque key<16..255>. Empty if that is malformed.
itls_psk decode_psk(itls_bytes bytes);

#endif
