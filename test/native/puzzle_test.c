// Puzzles by themselves, and what each side does with one that it should not accept.
#include "handshake/puzzle.h"

#include "handshake/server/retry.h"
#include "harness/check.h"
#include "harness/modes.h"
#include "record/traffic.h"

// For cookie_of(bits), from Python's hashlib and protocol section 10.
static const struct {
  uint8_t bits;
  uint32_t first;     // the least nonce that solves it
  uint32_t just;      // one whose hash begins with exactly that many zeros
  uint32_t one_short; // and with one fewer
} KNOWN[] = {
    {1, 0, 0, 3}, {7, 58, 197, 85}, {8, 449, 772, 241}, {9, 313, 313, 422}, {16, 143336, 143336, 113849}};

enum { TRIES_AT_A_TIME = 8192 };

static span cookie_of(uint8_t bits) {
  tape cookie = {0};
  tape_add(&cookie, itls_text("itls1 puzzle"));
  tape_add(&cookie, (span){&bits, 1});
  tape_add(&cookie, itls_text("rest"));
  return keep(tape_span(&cookie));
}

static span solution_of(uint64_t nonce) {
  uint8_t *solution = scratch(SOLUTION_SIZE);
  store_uint(solution, nonce, SOLUTION_SIZE);
  return (span){solution, SOLUTION_SIZE};
}

static span flipped(span bytes, size_t offset) {
  uint8_t *copy = scratch_copy(bytes);
  copy[offset] ^= (uint8_t)(1U << (offset % 8));
  return (span){copy, bytes.size};
}

TEST(only_a_cookie_with_the_whole_mark_and_a_difficulty_is_a_puzzle) {
  span cookie = cookie_of(255);
  size_t mark_size = itls_text(PUZZLE_MARK).size;
  CHECK_NUMBER(puzzle_difficulty(NO_BYTES), 0);
  for (size_t size = 0; size <= cookie.size; size++) {
    CHECK_NUMBER(puzzle_difficulty(keep((span){cookie.data, size})), size > mark_size ? 255 : 0);
  }
  for (size_t offset = 0; offset < mark_size; offset++) {
    CHECK_NUMBER(puzzle_difficulty(flipped(cookie, offset)), 0);
  }
}

TEST(a_solution_needs_just_as_many_zero_bits_as_the_difficulty) {
  for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
    note("%u bits", KNOWN[i].bits);
    CHECK(puzzle_is_solved(cookie_of(KNOWN[i].bits), solution_of(KNOWN[i].just)));
    CHECK(!puzzle_is_solved(cookie_of(KNOWN[i].bits), solution_of(KNOWN[i].one_short)));
  }
}

TEST(a_solution_is_of_eight_bytes_and_for_one_cookie) {
  span cookie = cookie_of(KNOWN[COUNT_OF(KNOWN) - 1].bits);
  span solution = solution_of(KNOWN[COUNT_OF(KNOWN) - 1].first);
  for (size_t size = 0; size <= SOLUTION_SIZE + 1; size++) {
    uint8_t *copy = scratch(size);
    span_copy(copy, (span){solution.data, min_size(size, solution.size)});
    CHECK_NUMBER(puzzle_is_solved(cookie, (span){copy, size}), size == SOLUTION_SIZE);
  }
  CHECK(!puzzle_is_solved(flipped(cookie, cookie.size - 1), solution));
}

TEST(work_goes_on_where_it_stopped_and_finds_the_first_solution) {
  size_t pauses = 0;
  for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
    note("%u bits", KNOWN[i].bits);
    uint64_t nonce = 0;
    for (uint64_t round = 1; !puzzle_work(cookie_of(KNOWN[i].bits), &nonce); round++, pauses++) {
      CHECK_NUMBER(nonce, round * TRIES_AT_A_TIME);
      CHECK(nonce <= KNOWN[i].first);
    }
    CHECK_NUMBER(nonce, KNOWN[i].first);
  }
  CHECK(pauses > 0);
}

TEST(work_on_the_hardest_puzzle_returns_and_counts_past_32_bits) {
  uint64_t nonce = UINT32_MAX;
  CHECK(!puzzle_work(cookie_of(255), &nonce));
  CHECK_NUMBER(nonce, (uint64_t)UINT32_MAX + TRIES_AT_A_TIME);
}

enum { RETRY_FLIGHT = 1, SECOND_HELLO_FLIGHT = 2 };

static itls_fault fault_on(const setup *given, span input) {
  side self;
  side_start(&self, given);
  side_receive(&self, input);
  side_free(&self);
  return self.fault;
}

TEST(a_client_takes_a_puzzle_up_to_its_limit) {
  const conversation *talk = mode_conversation(MODE_PUZZLE);
  setup client = talk->of[ITLS_ROLE_CLIENT];
  client.config.client.max_puzzle_bits = talk->of[ITLS_ROLE_SERVER].puzzle_bits;
  CHECK_OK(fault_on(&client, talk->flights[RETRY_FLIGHT].bytes));
  client.config.client.max_puzzle_bits--;
  CHECK_FAULT(fault_on(&client, talk->flights[RETRY_FLIGHT].bytes), PUZZLE_TOO_HARD);
}

TEST(a_server_that_never_saw_the_first_hello_finishes_the_handshake) {
  const conversation *talk = mode_conversation(MODE_PUZZLE);
  side self;
  side_start(&self, &talk->of[ITLS_ROLE_SERVER]);
  side_receive(&self, talk->flights[SECOND_HELLO_FLIGHT].bytes);
  CHECK_BYTES(tape_span(&self.output), talk->flights[SECOND_HELLO_FLIGHT + 1].bytes);
  side_receive(&self, talk->flights[SECOND_HELLO_FLIGHT + 2].bytes);
  CHECK(self.confirmed);
  side_free(&self);
}

TEST(a_cookie_is_good_for_a_minute_and_its_solution_once) {
  const conversation *talk = mode_conversation(MODE_PUZZLE);
  span hello = talk->flights[SECOND_HELLO_FLIGHT].bytes;
  setup server = talk->of[ITLS_ROLE_SERVER];
  int64_t issued = server.time;
  server.refuses_to_spend = true;
  server.time = issued + 59;
  CHECK_FAULT(fault_on(&server, hello), SOLUTION_REUSED);
  server.time = issued + 60;
  CHECK_FAULT(fault_on(&server, hello), BAD_COOKIE);
  server.time = issued - 1;
  CHECK_FAULT(fault_on(&server, hello), BAD_COOKIE);
}

TEST(a_changed_cookie_or_a_wrong_solution_costs_no_curve_operation) {
  const conversation *talk = mode_conversation(MODE_PUZZLE);
  const setup *server = &talk->of[ITLS_ROLE_SERVER];
  span record = talk->flights[SECOND_HELLO_FLIGHT].bytes;
  client_hello hello;
  span message = {record.data + RECORD_HEADER_SIZE, record.size - RECORD_HEADER_SIZE};
  CHECK_OK(decode_client_hello(&(parse){0}, message, &hello));
  CHECK_NUMBER(puzzle_difficulty(hello.ext.cookie), server->puzzle_bits);
  uint32_t operations = itls_context_get_stats(library).curve_operations;
  CHECK_OK(fault_on(server, talk->flights[0].bytes));
  for (size_t i = 0; i < hello.ext.cookie.size; i++) {
    note("byte %zu of the cookie", i);
    CHECK_FAULT(fault_on(server, flipped(record, (size_t)(hello.ext.cookie.data - record.data) + i)),
                BAD_COOKIE);
  }
  uint64_t wrong = 0;
  while (puzzle_is_solved(hello.ext.cookie, solution_of(wrong))) {
    wrong++;
  }
  uint8_t *copy = scratch_copy(record);
  span_copy(copy + (hello.ext.solution.data - record.data), solution_of(wrong));
  CHECK_FAULT(fault_on(server, (span){copy, record.size}), BAD_SOLUTION);
  CHECK_NUMBER(itls_context_get_stats(library).curve_operations, operations);
}
