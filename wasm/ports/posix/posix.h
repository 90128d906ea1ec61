// What itls/device.h needs of a POSIX system: sockets, clocks, randomness and files.
#ifndef ITLS_PORTS_POSIX_H
#define ITLS_PORTS_POSIX_H

#include "itls/device.h"

typedef struct {
  char host[256];
  char port[6];
  bool is_udp;
  uint32_t timeout_ms; // for connecting and for each send; 10,000 unless it is changed
  int descriptor;
  bool has_heard;
  const char *error; // what the system last gave as a reason, or NULL
} posix_socket;

// Takes tcp://HOST:PORT or udp://HOST:PORT, and returns false for anything else. The transport points to
// `state`.
bool posix_transport(itls_transport *out, posix_socket *state, const char *url);

bool posix_random(void *user, uint8_t *out, size_t size);
uint64_t posix_uptime_ms(void *user);
int64_t posix_unix_seconds(void *user);

// Returns the file's bytes, with a NUL after them. `data` is NULL if it cannot be read, and errno then says
// why.
itls_bytes posix_read_file(const char *path);
// Wipes and frees bytes that came from malloc.
void posix_free_bytes(itls_bytes bytes);
// Replaces a file with one of mode 0600, so that a crash leaves the old or the new. With no bytes it removes
// the file. If it returns false, errno says why.
bool posix_write_file(const char *path, itls_bytes bytes);

#endif
