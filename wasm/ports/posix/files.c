// Files that hold secrets.
#define _DEFAULT_SOURCE // NOLINT: the C library's own switch, for POSIX
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "posix.h"

// A credential of the most epochs and predecessors is smaller.
enum { FIRST_CAPACITY = 4096, MAX_FILE_SIZE = 64 << 20 };

void posix_free_bytes(itls_bytes bytes) {
  if (bytes.data != NULL) {
    itls_wipe((void *)bytes.data, bytes.size);
    free((void *)bytes.data);
  }
}

// It moves the bytes by hand, since realloc would leave a copy behind.
static uint8_t *grow(uint8_t *data, size_t size, size_t capacity) {
  uint8_t *larger = capacity <= MAX_FILE_SIZE ? calloc(1, capacity + 1) : NULL;
  if (larger != NULL && size > 0) {
    memcpy(larger, data, size);
  }
  posix_free_bytes((itls_bytes){data, size});
  errno = capacity <= MAX_FILE_SIZE ? ENOMEM : EFBIG;
  return larger;
}

static itls_bytes read_all(int descriptor) {
  size_t capacity = FIRST_CAPACITY;
  size_t size = 0;
  uint8_t *data = grow(NULL, 0, capacity);
  while (data != NULL) {
    ssize_t count = read(descriptor, data + size, capacity - size);
    if (count == 0) {
      return (itls_bytes){data, size};
    }
    if (count < 0 && errno != EINTR) {
      posix_free_bytes((itls_bytes){data, size});
      break;
    }
    size += count > 0 ? (size_t)count : 0;
    if (size == capacity) {
      capacity *= 2;
      data = grow(data, size, capacity);
    }
  }
  return (itls_bytes){NULL, 0};
}

itls_bytes posix_read_file(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return (itls_bytes){NULL, 0};
  }
  itls_bytes bytes = read_all(descriptor);
  int error = errno;
  close(descriptor);
  errno = error;
  return bytes;
}

static bool write_all(int descriptor, itls_bytes bytes) {
  for (size_t at = 0; at < bytes.size;) {
    ssize_t count = write(descriptor, bytes.data + at, bytes.size - at);
    if (count < 0 && errno != EINTR) {
      return false;
    }
    at += count > 0 ? (size_t)count : 0;
  }
  return fsync(descriptor) == 0;
}

// Some file systems cannot sync a folder, and the file is in place all the same. It changes `path`.
static void sync_folder_of(char *path) {
  int descriptor = open(dirname(path), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

bool posix_write_file(const char *path, itls_bytes bytes) {
  if (bytes.size == 0) {
    return unlink(path) == 0 || errno == ENOENT;
  }
  char draft[PATH_MAX];
  if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= (int)sizeof draft) {
    errno = ENAMETOOLONG;
    return false;
  }
  int descriptor = mkstemp(draft);
  if (descriptor < 0) {
    return false;
  }
  bool is_written = write_all(descriptor, bytes) && rename(draft, path) == 0;
  int error = errno;
  close(descriptor);
  if (is_written) {
    sync_folder_of(draft);
  } else {
    unlink(draft);
  }
  errno = error;
  return is_written;
}
