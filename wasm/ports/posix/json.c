#include "json.h"

#include <iconv.h>
#include <jansson.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PREDECESSORS = 8 };

// The parser's blocks hold keys, so each remembers its size, to be wiped.
typedef union {
  size_t size;
  max_align_t alignment;
} block_header;

static void *allocate(size_t size) {
  block_header *header = malloc(sizeof *header + size);
  if (header == NULL) {
    return NULL;
  }
  header->size = sizeof *header + size;
  return header + 1;
}

static void release(void *block) {
  if (block != NULL) {
    block_header *header = (block_header *)block - 1;
    posix_free_bytes((itls_bytes){(uint8_t *)header, header->size});
  }
}

// JSON begins with an ASCII character, so UTF-16 shows even without a byte order mark.
static const char *utf16_order(itls_bytes file) {
  if (file.size < 2) {
    return NULL;
  }
  if (file.data[1] == 0 || file.data[0] == 0xff) {
    return "UTF-16LE";
  }
  return file.data[0] == 0 || file.data[0] == 0xfe ? "UTF-16BE" : NULL;
}

static json_t *parse_utf8(itls_bytes text) {
  size_t mark = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  // The parser's own message would quote the text, which holds keys.
  return json_loadb((const char *)text.data + mark, text.size - mark, 0, NULL);
}

static json_t *parse(itls_bytes file) {
  const char *order = utf16_order(file);
  if (order == NULL) {
    return parse_utf8(file);
  }
  iconv_t converter = iconv_open("UTF-8", order);
  if ((intptr_t)converter == -1) {
    return NULL;
  }
  size_t capacity = 2 * file.size;
  char *text = allocate(capacity);
  char *in = (char *)file.data;
  char *end = text;
  bool is_text = text != NULL && iconv(converter, &in, &file.size, &end, &capacity) != (size_t)-1;
  json_t *root = is_text ? parse_utf8((itls_bytes){(uint8_t *)text, (size_t)(end - text)}) : NULL;
  release(text);
  iconv_close(converter);
  return root;
}

// It starts with as much room as the file has bytes, which no credential's compact form exceeds.
typedef struct {
  uint8_t *data;
  size_t size;
  size_t capacity;
} writer;

static bool set_uint(writer *out, size_t at, uint64_t value, size_t width) {
  for (size_t i = width; i > 0; i--, value >>= 8) {
    out->data[at + i - 1] = (uint8_t)value;
  }
  return value == 0;
}

static bool put_uint(writer *out, uint64_t value, size_t width) {
  if (width > out->capacity - out->size) {
    return false;
  }
  out->size += width;
  return set_uint(out, out->size - width, value, width);
}

// Fills in the length that was put as 0 at `start`.
static bool close_vector(writer *out, size_t start, size_t width) {
  return set_uint(out, start, out->size - start - width, width);
}

// Returns how many bytes the text stood for, or 0.
static size_t put_base64url(writer *out, const json_t *text) {
  size_t size = out->capacity - out->size;
  if (!json_is_string(text) ||
      !itls_decode_base64url(out->data + out->size, &size, itls_text(json_string_value(text)))) {
    return 0;
  }
  out->size += size;
  return size;
}

// The epochs are big-endian, so their bytes sort as their numbers do.
static int by_epoch(const void *a, const void *b) { return memcmp(a, b, 4); }

static bool put_table(writer *out, const json_t *entries, const char *role, size_t key_size) {
  size_t start = out->size;
  size_t count = 0;
  bool is_good = put_uint(out, 0, 3);
  for (size_t i = 0; is_good && i < json_array_size(entries); i++) {
    const json_t *epoch = json_object_get(json_array_get(entries, i), "epoch");
    const json_t *key = json_object_get(json_array_get(entries, i), role);
    is_good =
        json_is_integer(epoch) && (key == NULL || (put_uint(out, (uint64_t)json_integer_value(epoch), 4) &&
                                                   put_base64url(out, key) == key_size));
    count += key != NULL;
  }
  if (is_good) {
    qsort(out->data + start + 3, count, 4 + key_size, by_epoch);
  }
  return is_good && close_vector(out, start, 3);
}

static bool put_authority(writer *out, const json_t *from) {
  size_t start = out->size;
  const json_t *entries = json_object_get(from, "keys");
  return put_uint(out, 0, 2) && put_base64url(out, json_object_get(from, "authority")) > 0 &&
         close_vector(out, start, 2) && put_table(out, entries, "client", ITLS_CLIENT_KEY_SIZE) &&
         put_table(out, entries, "server", ITLS_SERVER_KEY_SIZE);
}

static bool put_text(writer *out, const char *text) {
  while (*text != '\0' && put_uint(out, (uint8_t)*text, 1)) {
    text++;
  }
  return *text == '\0';
}

static bool put_name(writer *out, const char *name, json_int_t generation) {
  char suffix[24] = "";
  if (generation != 0) {
    (void)snprintf(suffix, sizeof suffix, "\x1f%" JSON_INTEGER_FORMAT, generation);
  }
  size_t start = out->size;
  return name != NULL && put_uint(out, 0, 1) && put_text(out, name) && put_text(out, suffix) &&
         close_vector(out, start, 1);
}

static const char *convert(writer *out, const json_t *root) {
  const char *format = json_string_value(json_object_get(root, "format"));
  json_int_t version = json_integer_value(json_object_get(root, "version"));
  if (format == NULL || strcmp(format, "itls-credential") != 0 || version < 1) {
    return "is JSON, but no credential file";
  }
  if (version > 2) {
    return "is of a later version than this program reads";
  }
  json_int_t generation = version == 1 ? 0 : json_integer_value(json_object_get(root, "generation"));
  if (!put_text(out, "iTLC\x01") ||
      !put_name(out, json_string_value(json_object_get(root, "name")), generation)) {
    return "has a bad name";
  }
  const json_t *predecessors = json_object_get(root, "predecessors");
  size_t count = json_array_size(predecessors);
  bool is_good = count <= MAX_PREDECESSORS && put_uint(out, 1 + count, 1) && put_authority(out, root);
  for (size_t i = 0; is_good && i < count; i++) {
    is_good = put_authority(out, json_array_get(predecessors, i));
  }
  return is_good ? NULL : "has a damaged key or authority";
}

const char *compact_from_json(itls_bytes *out, itls_bytes file) {
  json_set_alloc_funcs(allocate, release);
  json_t *root = parse(file);
  if (root == NULL) {
    return file.size == 0 ? "is empty" : "is not JSON, or is cut short";
  }
  writer compact = {calloc(1, file.size), 0, file.size};
  const char *problem = compact.data == NULL ? "does not fit in memory" : convert(&compact, root);
  json_decref(root);
  if (problem == NULL) {
    *out = (itls_bytes){compact.data, compact.size};
  } else {
    posix_free_bytes((itls_bytes){compact.data, compact.capacity});
  }
  return problem;
}
