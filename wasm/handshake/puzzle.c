#include "handshake/puzzle.h"

#include "crypto/hash.h"

enum { TRIES_AT_A_TIME = 8192 };

uint8_t puzzle_difficulty(span cookie) {
  span mark = itls_text(PUZZLE_MARK);
  return span_equal(span_take(&cookie, mark.size), mark) && cookie.size > 0 ? cookie.data[0] : 0;
}

static bool solves(const digest *challenge, span solution, unsigned difficulty) {
  uint8_t input[HASH_SHA256 + SOLUTION_SIZE];
  span_copy(input, digest_span(challenge));
  span_copy(input + HASH_SHA256, solution);
  digest hash = hash_of(HASH_SHA256, SPAN_OF(input));
  for (unsigned bit = 0; bit < difficulty; bit++) {
    if ((hash.data[bit / 8] << (bit % 8) & 0x80) != 0) {
      return false;
    }
  }
  return true;
}

bool puzzle_is_solved(span cookie, span solution) {
  digest challenge = hash_of(HASH_SHA256, cookie);
  return solution.size == SOLUTION_SIZE && solves(&challenge, solution, puzzle_difficulty(cookie));
}

bool puzzle_work(span cookie, uint64_t *nonce) {
  digest challenge = hash_of(HASH_SHA256, cookie);
  unsigned difficulty = puzzle_difficulty(cookie);
  for (int i = 0; i < TRIES_AT_A_TIME; i++, ++*nonce) {
    uint8_t solution[SOLUTION_SIZE];
    store_uint(solution, *nonce, sizeof solution);
    if (solves(&challenge, SPAN_OF(solution), difficulty)) {
      return true;
    }
  }
  return false;
}
