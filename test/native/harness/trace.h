// One of RFC 8448's traces, as a list of steps.
#ifndef ITLS_TEST_TRACE_H
#define ITLS_TEST_TRACE_H

#include "vectors.h"

size_t trace_length(const char *title);
vector trace_step(const char *title, size_t index);
// The first step that mentions the text and has this value, or else empty.
span trace_find(const char *title, const char *text, const char *name);

itls_role step_author(const vector *step);
bool step_mentions(const vector *step, const char *text);
span step_value(const vector *step, const char *name);
// Of a step that constructs one.
span step_message(const vector *step);

#endif
