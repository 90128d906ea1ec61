// Known answers. They arrive on stdin with one line for each JSON leaf: its dotted path, a tab and its value.
// An array also has a `length`. Asking for what is not there fails the test.
#ifndef ITLS_TEST_VECTORS_H
#define ITLS_TEST_VECTORS_H

#include "common/bytes.h"

// An object in the JSON. The keys below are paths from it, such as "inputs.x".
typedef struct {
  char path[128];
} vector;

#define ITLS_VECTORS (&(const vector){"itls"})

void vectors_load(void);

size_t vector_count(const vector *parent, const char *key);
vector vector_item(const vector *parent, const char *key, size_t index);
bool vector_has(const vector *parent, const char *key);
const char *vector_text(const vector *parent, const char *key);
bool vector_is(const vector *parent, const char *key, const char *text);
span vector_bytes(const vector *parent, const char *key);
uint32_t vector_number(const vector *parent, const char *key);

#endif
