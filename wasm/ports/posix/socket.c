// TCP and UDP, and the clocks that time them.
#define _DEFAULT_SOURCE // NOLINT: the C library's own switch, for POSIX and getentropy
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "posix.h"

enum { UDP_MTU = 1200, DEFAULT_TIMEOUT_MS = 10000, MAX_ENTROPY_SIZE = 256 };

bool posix_random(void *user, uint8_t *out, size_t size) {
  (void)user;
  for (size_t at = 0; at < size; at += MAX_ENTROPY_SIZE) {
    if (getentropy(out + at, size - at < MAX_ENTROPY_SIZE ? size - at : MAX_ENTROPY_SIZE) != 0) {
      return false;
    }
  }
  return true;
}

uint64_t posix_uptime_ms(void *user) {
  (void)user;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return ((uint64_t)now.tv_sec * 1000) + ((uint64_t)now.tv_nsec / 1000000);
}

int64_t posix_unix_seconds(void *user) {
  (void)user;
  return time(NULL);
}

static bool fail(posix_socket *state, int error) {
  state->error = strerror(error);
  return false;
}

// Returns what poll does.
static int wait_for(const posix_socket *state, short events, uint32_t wait_ms) {
  struct pollfd watched = {.fd = state->descriptor, .events = events};
  return poll(&watched, 1, wait_ms > INT_MAX ? INT_MAX : (int)wait_ms);
}

static bool wait_until_writable(posix_socket *state) {
  int ready = 0;
  do {
    ready = wait_for(state, POLLOUT, state->timeout_ms);
  } while (ready < 0 && errno == EINTR);
  return ready > 0 || fail(state, ready == 0 ? ETIMEDOUT : errno);
}

static void close_socket(void *user) {
  posix_socket *state = user;
  close(state->descriptor);
  state->descriptor = -1;
}

static bool finish_connecting(posix_socket *state, const struct addrinfo *address) {
  int descriptor = state->descriptor;
  int error = 0;
  socklen_t size = sizeof error;
  if (fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0 || fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0 ||
      (connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
    return fail(state, errno);
  }
  // Early data follows the hello in a write of its own, and must not wait for an ACK.
  if (!state->is_udp) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  }
  return wait_until_writable(state) && getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size) == 0 &&
         (error == 0 || fail(state, error));
}

static bool connect_to(posix_socket *state, const struct addrinfo *address) {
  state->descriptor = socket(address->ai_family, address->ai_socktype, address->ai_protocol);
  if (state->descriptor < 0) {
    return fail(state, errno);
  }
  if (!finish_connecting(state, address)) {
    close_socket(state);
    return false;
  }
  state->error = NULL;
  return true;
}

// IPv4 comes first, as it does for a gateway that is given a host's name. UDP cannot tell that another
// address would have answered.
static bool open_socket(void *user) {
  posix_socket *state = user;
  struct addrinfo hints = {.ai_socktype = state->is_udp ? SOCK_DGRAM : SOCK_STREAM,
                           .ai_flags = AI_NUMERICSERV};
  struct addrinfo *found = NULL;
  int error = getaddrinfo(state->host, state->port, &hints, &found);
  if (error != 0) {
    state->error = gai_strerror(error);
    return false;
  }
  bool is_open = false;
  for (int pass = 0; pass < 2; pass++) {
    for (const struct addrinfo *each = found; each != NULL && !is_open; each = each->ai_next) {
      is_open = (each->ai_family == AF_INET) == (pass == 0) && connect_to(state, each);
    }
  }
  freeaddrinfo(found);
  state->has_heard = false;
  return is_open;
}

// ICMP can be forged, or be about a passing fault, so on UDP an error counts only until the peer has
// answered.
static bool is_fatal(posix_socket *state, int error) {
  bool is_passing =
      error == EINTR || error == EAGAIN || (state->is_udp && (state->has_heard || error == ENOBUFS));
  return !is_passing && !fail(state, error);
}

static bool send_bytes(void *user, const uint8_t *bytes, size_t size) {
  posix_socket *state = user;
  while (size > 0) {
    ssize_t sent = send(state->descriptor, bytes, size, MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes += sent;
      size -= (size_t)sent;
    } else if (is_fatal(state, errno) || !wait_until_writable(state)) {
      return false;
    } else if (state->is_udp) {
      break;
    }
  }
  return true;
}

static int receive_bytes(void *user, uint8_t *out, size_t capacity, uint32_t wait_ms) {
  posix_socket *state = user;
  if (wait_for(state, POLLIN, wait_ms) <= 0) {
    return 0;
  }
  ssize_t size = recv(state->descriptor, out, capacity, 0);
  if (size < 0) {
    return is_fatal(state, errno) ? -1 : 0;
  }
  state->has_heard = true;
  return size == 0 && !state->is_udp ? -1 : (int)size;
}

static bool copy_text(char *out, size_t capacity, const char *text, size_t size) {
  if (size == 0 || size >= capacity) {
    return false;
  }
  memcpy(out, text, size);
  out[size] = '\0';
  return true;
}

bool posix_transport(itls_transport *out, posix_socket *state, const char *url) {
  *state = (posix_socket){
      .is_udp = strncasecmp(url, "udp://", 6) == 0, .timeout_ms = DEFAULT_TIMEOUT_MS, .descriptor = -1};
  *out = (itls_transport){state,         open_socket,  send_bytes,
                          receive_bytes, close_socket, state->is_udp ? UDP_MTU : 0};
  if (!state->is_udp && strncasecmp(url, "tcp://", 6) != 0) {
    return false;
  }
  bool is_bracketed = url[6] == '[';
  const char *host = url + 6 + is_bracketed;
  size_t host_size = strcspn(host, is_bracketed ? "]" : ":/");
  const char *colon = host + host_size + (is_bracketed && host[host_size] == ']');
  if (*colon != ':') {
    return false;
  }
  size_t digits = strspn(colon + 1, "0123456789");
  const char *rest = colon + 1 + digits;
  long port = strtol(colon + 1, NULL, 10);
  return copy_text(state->host, sizeof state->host, host, host_size) &&
         copy_text(state->port, sizeof state->port, colon + 1, digits) && port >= 1 && port <= UINT16_MAX &&
         (*rest == '\0' || strcmp(rest, "/") == 0);
}
