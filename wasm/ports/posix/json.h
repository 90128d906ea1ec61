// A credential file as JSON, read with Jansson.
#ifndef ITLS_PORTS_POSIX_JSON_H
#define ITLS_PORTS_POSIX_JSON_H

#include "posix.h"

// Makes the compact form, for posix_free_bytes. Returns NULL, or else what is wrong with the file, as words
// that follow its name.
const char *compact_from_json(itls_bytes *out, itls_bytes file);

#endif
