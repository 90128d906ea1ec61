// Every target reads its input as a script: a head that sets the scene, then steps. A step is a verb, a
// uint16 length and that many bytes. Any bytes are a script.
#ifndef ITLS_FUZZ_SCRIPT_H
#define ITLS_FUZZ_SCRIPT_H

#include "../native/harness/scratch.h"

enum { SCRIPT_HEAD_SIZE = 3, STEP_HEAD_SIZE = 3, MOST_STEPS = 400 };

typedef struct {
  uint8_t mode;
  uint16_t flags;
} script_head;

typedef struct {
  uint8_t verb;
  span bytes; // a copy that ends where they do, so that ASan sees a read past them
} step;

typedef struct {
  script_head head;
  span rest;
  size_t steps_taken;
} script;

script script_of(span input);
bool script_next(script *from, step *out);
// The first `width` bytes of a step as a number, with zeros for those that it lacks.
uint32_t step_number(step from, size_t width);

tape script_start(script_head head);
void script_add(tape *to, unsigned verb, span bytes);

#endif
