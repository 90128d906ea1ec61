// Messages on the stream of application data (protocol section 8).
#include <stdio.h>

#include "harness/check.h"
#include "harness/host.h"
#include "harness/scratch.h"
#include "record/framing.h"

typedef struct {
  connection_context ctx;
  deframer state;
  tape heard; // "(kind length:payload)" for each message
} inbox;

static void listen(void *receiver, const itls_event *event) {
  inbox *self = receiver;
  char opening[32];
  if (event->type == ITLS_EVENT_MESSAGE) {
    (void)snprintf(opening, sizeof opening, "(%u %u:", (unsigned)event->message.kind,
                   (unsigned)event->message.size);
    tape_add(&self->heard, itls_text(opening));
  } else {
    tape_add(&self->heard, event->type == ITLS_EVENT_DATA ? event->data.bytes : itls_text(")"));
  }
}

static inbox inbox_with_limit(uint32_t limit) {
  return (inbox){.ctx.config = {.max_message_size = limit, .on_event = listen}};
}

static itls_fault feed(inbox *self, span bytes) {
  self->ctx.config.user = self;
  return deframe(&self->state, &self->ctx, keep(bytes), false);
}

TEST(a_prefix_is_the_shortest_that_fits_and_reads_back) {
  static const struct {
    itls_message_kind kind;
    uint32_t size;
    const char *prefix;
    const char *heard;
  } CASES[] = {
      {ITLS_KIND_BINARY, 0, "00", "(0 0:)"},
      {ITLS_KIND_CONTROL, 15, "3e", "(2 15:"},
      {ITLS_KIND_BINARY, 16, "4040", "(0 16:"},
      {ITLS_KIND_CONTROL, 4095, "7ffe", "(2 4095:"},
      {ITLS_KIND_BINARY, 4096, "80004000", "(0 4096:"},
      {ITLS_KIND_CONTROL, 268435455, "bffffffe", "(2 268435455:"},
      {ITLS_KIND_BINARY, 268435456, "c000000040000000", "(0 268435456:"},
      {ITLS_KIND_TEXT, UINT32_MAX, "c0000003fffffffd", "(1 4294967295:"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    note("%s", CASES[i].prefix);
    uint8_t prefix[MAX_PREFIX_SIZE];
    CHECK_BYTES(prefix_encode(prefix, CASES[i].kind, CASES[i].size), from_hex(CASES[i].prefix));
    inbox self = inbox_with_limit(UINT32_MAX);
    CHECK_OK(feed(&self, from_hex(CASES[i].prefix)));
    CHECK_TEXT(tape_span(&self.heard), CASES[i].heard);
  }
}

// RFC 9000, section 16 does not require the shortest form.
TEST(a_longer_prefix_than_needed_is_read) {
  inbox self = inbox_with_limit(100);
  CHECK_OK(feed(&self, from_hex("4005618000000562c000000000000005634000")));
  CHECK_TEXT(tape_span(&self.heard), "(1 1:a)(1 1:b)(1 1:c)(0 0:)");
}

TEST(messages_survive_a_split_at_every_offset_and_reserved_ones_vanish) {
  // Text "hi", an empty message, two reserved ones, a control message under a long prefix, and binary "!".
  span stream = from_hex("096869000b78780380000006630421");
  static const bool IS_BOUNDARY[16] = {
      [0] = true, [3] = true, [4] = true, [7] = true, [8] = true, [13] = true, [15] = true};
  for (size_t offset = 0; offset <= stream.size; offset++) {
    note("offset %zu", offset);
    inbox self = inbox_with_limit(100);
    span rest = stream;
    CHECK_OK(feed(&self, span_take(&rest, offset)));
    CHECK_NUMBER(deframer_is_between_messages(&self.state), IS_BOUNDARY[offset]);
    CHECK_OK(feed(&self, rest));
    CHECK_TEXT(tape_span(&self.heard), "(1 2:hi)(0 0:)(2 1:c)(0 1:!)");
  }
}

TEST(a_message_over_the_limit_is_refused_at_its_prefix) {
  static const struct {
    const char *prefix;
    uint32_t limit;
    bool fits;
  } CASES[] = {
      {"28", 10, true},
      {"2c", 10, false},
      {"2f", 10, false},      // reserved
      {"80004002", 10, true}, // control messages may have 4096 bytes under any limit
      {"80004006", 10, false},
      {"c000000400000000", UINT32_MAX, false}, // 2^32 bytes, which is 0 in 32 bits
      {"ffffffffffffffff", UINT32_MAX, false},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    note("%s", CASES[i].prefix);
    inbox self = inbox_with_limit(CASES[i].limit);
    CHECK_NUMBER(feed(&self, from_hex(CASES[i].prefix)),
                 CASES[i].fits ? ITLS_OK : ITLS_FAULT_MESSAGE_TOO_LARGE);
    CHECK_NUMBER(self.heard.size > 0, CASES[i].fits);
  }
}
