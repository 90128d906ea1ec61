#include "trace.h"

#include <stdio.h>
#include <string.h>

#include "check.h"

enum { MAX_KEY_SIZE = 64 };

static const vector TRACES = {"rfc8448.traces"};

size_t trace_length(const char *title) { return vector_count(&TRACES, title); }

vector trace_step(const char *title, size_t index) { return vector_item(&TRACES, title, index); }

static const char *key_of(const char *name, char out[MAX_KEY_SIZE]) {
  CHECK(snprintf(out, MAX_KEY_SIZE, "values.%s", name) < MAX_KEY_SIZE);
  return out;
}

span trace_find(const char *title, const char *text, const char *name) {
  char key[MAX_KEY_SIZE];
  size_t length = trace_length(title);
  for (size_t i = 0; i < length; i++) {
    vector step = trace_step(title, i);
    if (step_mentions(&step, text) && vector_has(&step, key_of(name, key))) {
      return step_value(&step, name);
    }
  }
  return NO_BYTES;
}

itls_role step_author(const vector *step) {
  return vector_is(step, "by", "client") ? ITLS_ROLE_CLIENT : ITLS_ROLE_SERVER;
}

bool step_mentions(const vector *step, const char *text) {
  return strstr(vector_text(step, "step"), text) != NULL;
}

span step_value(const vector *step, const char *name) {
  char key[MAX_KEY_SIZE];
  return vector_bytes(step, key_of(name, key));
}

span step_message(const vector *step) {
  char name[32];
  CHECK(sscanf(vector_text(step, "step"), "construct %*s %31s", name) == 1);
  return step_value(step, name);
}
