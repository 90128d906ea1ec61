// Application records under each suite: their sizes, and the key updates between them.
#include "harness/check.h"
#include "harness/conversation.h"
#include "harness/inside.h"

typedef struct {
  uint16_t id;
  size_t tag_size;
  uint64_t record_limit;
  uint64_t most_allowed; // by RFC 8446, section 5.5 and RFC 9147, section 4.5.3
} suite_facts;

static const suite_facts SUITES[] = {
    {ITLS_AES_128_GCM_SHA256, 16, 1ULL << 24, 23726566},
    {ITLS_AES_256_GCM_SHA384, 16, 1ULL << 24, 23726566},
    {ITLS_CHACHA20_POLY1305_SHA256, 16, 1ULL << 47, UINT64_MAX},
    {ITLS_AES_128_CCM_SHA256, 16, 1ULL << 22, 1ULL << 23},
    {ITLS_AES_128_CCM_8_SHA256, 8, 1ULL << 22, 1ULL << 23},
};

enum { KEY_UPDATE_SIZE = MESSAGE_HEADER_SIZE + 1 };

static size_t record_size(const suite_facts *suite, size_t content) {
  return RECORD_HEADER_SIZE + content + 1 + suite->tag_size;
}

// With ALPN a write is a record's whole content, with no message prefix.
static conversation byte_stream(const suite_facts *suite) {
  note("suite %04x", suite->id);
  conversation talk = conversation_between(SENSOR, ITLS_SCHEME_SCK, suite->id);
  talk.of[ITLS_ROLE_CLIENT].config.alpn = itls_text("\3raw");
  talk.of[ITLS_ROLE_SERVER].config.alpn = itls_text("\3raw");
  return talk;
}

static void hang_up(side sides[2]) {
  side_free(&sides[0]);
  side_free(&sides[1]);
}

static span seal(side *from, size_t size) {
  uint8_t *payload = scratch(size);
  for (size_t i = 0; i < size; i++) {
    payload[i] = (uint8_t)(i % 251); // starts with 0, which must not be taken for padding
  }
  side_send(from, ITLS_KIND_BINARY, (span){payload, size});
  return (span){payload, size};
}

// Returns how many bytes it took on the wire.
static size_t carry(side *from, side *to, size_t size) {
  span payload = seal(from, size);
  span wire = tape_take(&from->output);
  side_receive(to, wire);
  CHECK_OK(from->fault);
  CHECK_OK(to->fault);
  CHECK_BYTES(tape_take(&to->data), payload);
  return wire.size;
}

TEST(each_suite_carries_the_smallest_and_largest_records_both_ways) {
  for (const suite_facts *suite = SUITES; suite < SUITES + COUNT_OF(SUITES); suite++) {
    conversation talk = byte_stream(suite);
    side sides[2];
    conversation_connect(&talk, sides);
    size_t smallest = record_size(suite, 1);
    size_t largest = record_size(suite, 16384);
    for (size_t from = 0; from < 2; from++) {
      CHECK_NUMBER(carry(&sides[from], &sides[1 - from], 1), smallest);
      CHECK_NUMBER(carry(&sides[from], &sides[1 - from], 16384), largest);
      CHECK_NUMBER(carry(&sides[from], &sides[1 - from], 16385), largest + smallest);
    }
    hang_up(sides);
  }
}

static void check_update_at_limit(const suite_facts *suite, side *from, side *to) {
  traffic *writing = &stream_of(from)->writing;
  traffic *reading = &stream_of(to)->reading;
  secret next = expand_secret(&writing->current, "traffic upd", NO_BYTES);
  writing->sequence = suite->record_limit - 1;
  reading->sequence = suite->record_limit - 1;
  CHECK_NUMBER(carry(from, to, 1), record_size(suite, 1));
  CHECK_NUMBER(carry(from, to, 1), record_size(suite, KEY_UPDATE_SIZE) + record_size(suite, 1));
  CHECK_BYTES(digest_span(&writing->current.value), digest_span(&next.value));
  CHECK_NUMBER(writing->sequence, 1);
  CHECK_NUMBER(to->output.size, 0);

  // The limit is also met in the middle of one write.
  writing->sequence = suite->record_limit - 1;
  reading->sequence = suite->record_limit - 1;
  carry(from, to, (size_t)3 * 16384);
  CHECK_NUMBER(writing->sequence, 2);
}

TEST(a_key_is_replaced_at_its_suites_limit_which_no_option_raises) {
  for (const suite_facts *suite = SUITES; suite < SUITES + COUNT_OF(SUITES); suite++) {
    CHECK(suite->record_limit < suite->most_allowed);
    conversation talk = byte_stream(suite);
    bool option_can_exceed = suite->record_limit < UINT32_MAX;
    talk.of[ITLS_ROLE_SERVER].config.key_update_after = option_can_exceed ? UINT32_MAX : 0;
    side sides[2];
    conversation_connect(&talk, sides);
    check_update_at_limit(suite, &sides[0], &sides[1]);
    check_update_at_limit(suite, &sides[1], &sides[0]);
    hang_up(sides);
  }
}

TEST(the_option_lowers_the_limit) {
  conversation talk = byte_stream(SUITES);
  talk.of[ITLS_ROLE_CLIENT].config.key_update_after = 3;
  side sides[2];
  conversation_connect(&talk, sides);
  for (size_t sent = 0; sent < 10; sent++) {
    size_t update = sent > 0 && sent % 3 == 0 ? record_size(SUITES, KEY_UPDATE_SIZE) : 0;
    CHECK_NUMBER(carry(&sides[0], &sides[1], 1), update + record_size(SUITES, 1));
  }
  hang_up(sides);
}

TEST(a_requested_update_is_answered_once) {
  conversation talk = byte_stream(SUITES);
  side sides[2];
  conversation_connect(&talk, sides);
  side_leave(&sides[0], itls_update_keys(side_enter(&sides[0]), true));
  size_t update_and_data = record_size(SUITES, KEY_UPDATE_SIZE) + record_size(SUITES, 1);
  CHECK_NUMBER(carry(&sides[0], &sides[1], 1), update_and_data);
  CHECK_NUMBER(carry(&sides[1], &sides[0], 1), update_and_data);
  CHECK_NUMBER(sides[0].output.size, 0);
  hang_up(sides);
}

TEST(only_large_aes_gcm_records_go_to_the_host) {
  for (const suite_facts *suite = SUITES; suite < SUITES + COUNT_OF(SUITES); suite++) {
    conversation talk = byte_stream(suite);
    talk.of[ITLS_ROLE_CLIENT].config.aes_gcm_from_size = 1024;
    side sides[2];
    host.aes_gcm.uses = 0;
    conversation_connect(&talk, sides);
    carry(&sides[0], &sides[1], 1000);
    CHECK_NUMBER(host.aes_gcm.uses, 0);
    carry(&sides[0], &sides[1], 16384);
    carry(&sides[1], &sides[0], 16384);
    CHECK_NUMBER(host.aes_gcm.uses, suite->id <= ITLS_AES_256_GCM_SHA384 ? 2 : 0);
    hang_up(sides);
  }
}

TEST(a_record_that_the_host_fails_to_seal_or_open_goes_nowhere) {
  conversation talk = byte_stream(SUITES);
  talk.of[ITLS_ROLE_CLIENT].config.aes_gcm_from_size = 1024;
  talk.of[ITLS_ROLE_SERVER].config.aes_gcm_from_size = 1024;
  side sides[2];
  conversation_connect(&talk, sides);
  seal(&sides[0], 2000);
  host.aes_gcm = (tripwire){.fails_at = 1};
  side_receive(&sides[1], tape_take(&sides[0].output));
  CHECK_FAULT(sides[1].fault, BAD_RECORD_MAC);
  CHECK_NUMBER(sides[1].data.size, 0);

  host.aes_gcm = (tripwire){.fails_at = 1};
  seal(&sides[0], 2000);
  CHECK_FAULT(sides[0].fault, INTERNAL);
  CHECK_NUMBER(sides[0].output.size, record_size(SUITES, 2)); // the alert alone
  hang_up(sides);
}

TEST(each_suite_refuses_a_flip_in_any_byte_of_a_record_and_any_shorter_record) {
  for (const suite_facts *suite = SUITES; suite < SUITES + COUNT_OF(SUITES); suite++) {
    const cipher_suite *cipher = suite_by_id(suite->id);
    traffic keys;
    traffic_start(&keys, ITLS_LEVEL_APPLICATION, cipher, &(secret){{{1}, cipher->hash}, "tls13 "}, NULL);
    span record = {NULL, 3};
    uint8_t *sealed = scratch(MAX_PLAINTEXT + RECORD_OVERHEAD);
    CHECK_OK(traffic_seal(&keys, APPLICATION_DATA, sealed, &record.size));
    record.data = sealed;
    keys.sequence = 0;
    uint8_t type = 0;
    span content = NO_BYTES;
    for (size_t at = 0; at < record.size; at++) {
      note("suite %04x, byte %zu", suite->id, at);
      uint8_t *flipped = scratch_copy(record);
      flipped[at] ^= 1;
      CHECK_FAULT(traffic_open(&keys, flipped, record.size, &type, &content), BAD_RECORD_MAC);
      CHECK_FAULT(traffic_open(&keys, scratch_copy((span){sealed, at}), at, &type, &content), BAD_RECORD_MAC);
    }
    CHECK_OK(traffic_open(&keys, sealed, record.size, &type, &content));
    CHECK_BYTES(content, from_hex("000000"));
  }
}
