#include "script.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

enum { MOST_STEP_SIZE = 0xffff };

static uint32_t take_number(span *from, size_t width) {
  uint32_t number = 0;
  for (size_t i = 0; i < width; i++) {
    number = number << 8 | (from->size > 0 ? span_take(from, 1).data[0] : 0);
  }
  return number;
}

script script_of(span input) {
  script out = {.head.mode = (uint8_t)take_number(&input, 1)};
  out.head.flags = (uint16_t)take_number(&input, 2);
  out.rest = input;
  return out;
}

bool script_next(script *from, step *out) {
  if (from->rest.size == 0 || from->steps_taken == MOST_STEPS) {
    return false;
  }
  from->steps_taken++;
  out->verb = (uint8_t)take_number(&from->rest, 1);
  size_t size = take_number(&from->rest, 2);
  out->bytes = keep(span_take(&from->rest, size));
  return true;
}

uint32_t step_number(step from, size_t width) { return take_number(&from.bytes, width); }

tape script_start(script_head head) {
  uint8_t bytes[SCRIPT_HEAD_SIZE] = {head.mode};
  store_uint(bytes + 1, head.flags, 2);
  tape out = {0};
  tape_add(&out, SPAN_OF(bytes));
  return out;
}

void script_add(tape *to, unsigned verb, span bytes) {
  tape_add(to, (span){&(uint8_t){(uint8_t)verb}, 1});
  tape_add_vector(to, 2, bytes);
}

// ---- Mutation ----

static uint64_t dice;

static size_t below(size_t limit) {
  dice = (dice * 6364136223846793005U) + 1442695040888963407U;
  return (size_t)(dice >> 33) % limit;
}

// Guesses which bytes are the lengths of vectors around `from` to `to`, and adds `change` to them. Otherwise
// nearly every change of size would end at the outermost length.
static void mend_lengths(uint8_t *data, size_t size, size_t from, size_t to, size_t change) {
  size_t enclosing_end = size;
  for (size_t at = 0; at < from; at++) {
    size_t width = at + 2 <= from && data[at] <= size >> 8 ? 2 : 1;
    size_t length = take_number(&(span){data + at, width}, width);
    size_t end = at + width + length;
    // The nearer its end is to that of the last one, the likelier. A tag may lie between them.
    bool is_likely = width == 2 ? enclosing_end - end <= 17 || below(2) == 0 : end == enclosing_end;
    if (end >= to && end <= enclosing_end && is_likely) {
      store_uint(data + at, length + change, width);
      enclosing_end = end;
      at += width - 1;
    }
  }
}

static span mutated(span bytes) {
  size_t room = bytes.size + 64;
  uint8_t *copy = scratch(room);
  span_copy(copy, bytes);
  return (span){copy, LLVMFuzzerMutate(copy, bytes.size, room)};
}

// Removes, repeats or mutates a stretch, or now and then makes it large enough to meet a limit.
static span resized(span bytes) {
  size_t from = below(bytes.size + 1);
  span old = {bytes.data + from, below(min_size(bytes.size - from, (size_t)2 << below(7)) + 1)};
  span fresh = below(2) == 0 ? mutated(old) : old;
  tape out = {0};
  tape_add(&out, (span){bytes.data, from});
  for (size_t copies = below(32) == 0 ? (size_t)1 << below(12) : below(3); copies > 0; copies--) {
    tape_add(&out, fresh);
  }
  size_t to = from + old.size;
  mend_lengths(out.data, bytes.size, from, to, out.size - to);
  tape_add(&out, (span){bytes.data + to, bytes.size - to});
  return tape_span(&out);
}

static void add_changed(tape *out, step chosen, step other) {
  switch (below(12)) {
  case 0:
    return;
  case 1:
    for (size_t copies = below(8) == 0 ? below(80) : 1; copies > 0; copies--) {
      script_add(out, other.verb, other.bytes);
    }
    break;
  case 2:
    script_add(out, below(256), mutated(NO_BYTES));
    break;
  case 3:
    chosen.verb = (uint8_t)below(256);
    break;
  case 4:
  case 5:
  case 6:
    chosen.bytes = resized(chosen.bytes);
    break;
  default:
    if (chosen.bytes.size > 0) {
      uint8_t *copy = scratch_copy(chosen.bytes);
      LLVMFuzzerMutate(copy, chosen.bytes.size, chosen.bytes.size);
      chosen.bytes.data = copy;
    }
  }
  script_add(out, chosen.verb, (span){chosen.bytes.data, min_size(chosen.bytes.size, MOST_STEP_SIZE)});
}

// Changes the head or one step, and leaves the other steps whole.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  static step steps[MOST_STEPS];
  const void *mark = scratch_mark();
  dice = seed;
  script in = script_of((span){data, size});
  size_t count = 0;
  for (step next; script_next(&in, &next);) {
    steps[count++] = next;
  }
  size_t chosen = count == 0 || below(16) == 0 ? count : below(count);
  if (chosen == count) {
    in.head.mode = below(4) == 0 ? (uint8_t)below(256) : in.head.mode;
    in.head.flags ^= (uint16_t)(1U << below(16));
  }
  tape out = script_start(in.head);
  for (size_t i = 0; i < count; i++) {
    if (i == chosen) {
      add_changed(&out, steps[i], steps[below(count)]);
    } else {
      script_add(&out, steps[i].verb, steps[i].bytes);
    }
  }
  if (count == 0) {
    script_add(&out, below(256), mutated(NO_BYTES));
  }
  size = min_size(out.size, most);
  memcpy(data, out.data, size);
  scratch_release_since(mark);
  return size;
}
