#include "vectors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "scratch.h"

enum { MAX_LEAVES = 8192 };

static struct {
  const char *path;
  const char *value;
} leaves[MAX_LEAVES];
static size_t leaf_count;

static char *read_input(void) {
  tape input = {0};
  uint8_t chunk[4096];
  while (!feof(stdin) && !ferror(stdin)) {
    tape_add(&input, (span){chunk, fread(chunk, 1, sizeof chunk, stdin)});
  }
  CHECK(!ferror(stdin));
  tape_add(&input, (span){(const uint8_t *)"", 1});
  return (char *)input.data;
}

// Ends the text at the separator, and returns what follows.
static char *cut_at(char *text, char separator) {
  char *found = strchr(text, separator);
  CHECK(found != NULL);
  *found = '\0';
  return found + 1;
}

void vectors_load(void) {
  for (char *line = read_input(); *line != '\0'; leaf_count++) {
    CHECK(leaf_count < MAX_LEAVES);
    char *value = cut_at(line, '\t');
    leaves[leaf_count].path = line;
    leaves[leaf_count].value = value;
    line = cut_at(value, '\n');
  }
}

static vector child(const vector *parent, const char *key) {
  vector out;
  CHECK(snprintf(out.path, sizeof out.path, "%s.%s", parent->path, key) < (int)sizeof out.path);
  return out;
}

static const char *find(const vector *parent, const char *key) {
  vector wanted = child(parent, key);
  for (size_t i = 0; i < leaf_count; i++) {
    if (strcmp(leaves[i].path, wanted.path) == 0) {
      return leaves[i].value;
    }
  }
  return NULL;
}

size_t vector_count(const vector *parent, const char *key) {
  vector array = child(parent, key);
  return vector_number(&array, "length");
}

vector vector_item(const vector *parent, const char *key, size_t index) {
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%zu", index);
  vector array = child(parent, key);
  return child(&array, digits);
}

bool vector_has(const vector *parent, const char *key) { return find(parent, key) != NULL; }

const char *vector_text(const vector *parent, const char *key) {
  const char *value = find(parent, key);
  if (value == NULL) {
    note("the vector %s.%s", parent->path, key);
  }
  CHECK(value != NULL);
  return value;
}

bool vector_is(const vector *parent, const char *key, const char *text) {
  return strcmp(vector_text(parent, key), text) == 0;
}

span vector_bytes(const vector *parent, const char *key) { return from_hex(vector_text(parent, key)); }

uint32_t vector_number(const vector *parent, const char *key) {
  char *end = NULL;
  uint32_t value = (uint32_t)strtoul(vector_text(parent, key), &end, 10);
  CHECK(*end == '\0');
  return value;
}
