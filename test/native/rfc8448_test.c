// The five traces of RFC 8448. Only the messages, the payloads and the inputs to HKDF-Extract are taken from
// a trace; every secret and record is computed from those, and compared.
#include "handshake/messages/messages.h"
#include "harness/check.h"
#include "harness/scratch.h"
#include "harness/trace.h"
#include "record/traffic.h"

typedef struct {
  size_t extracts;
  size_t derivations;
  size_t traffic_keys;
  size_t macs; // Finished and binders
  size_t plain_records;
  size_t protected_records;
} tally;

typedef struct {
  vector step;
  itls_role by;
  tally checked;

  transcript messages;
  size_t hello_prefix_size; // of a ClientHello whose binder is not yet in the transcript
  early_stage early;
  handshake_stage handshake;
  master_stage master;
  secret traffic_secret[ITLS_LEVEL_APPLICATION + 1][2]; // by level and writer
  secret resumption_master;
  traffic sealing[2]; // by writer
  traffic opening[2];
} walk;

static secret derive_from_nothing(const secret *from, const char *label) {
  digest empty = hash_of(HASH_SHA256, NO_BYTES);
  return expand_secret(from, label, digest_span(&empty));
}

static secret derive_from_transcript(const walk *at, const secret *from, const char *label) {
  digest hash = transcript_hash(&at->messages, HASH_SHA256);
  return expand_secret(from, label, digest_span(&hash));
}

static void construct_message(walk *at) {
  span message = step_message(&at->step);
  digest retry_random = hash_of(HASH_SHA256, itls_text("HelloRetryRequest"));
  if (message.data[0] == SERVER_HELLO &&
      span_equal((span){message.data + MESSAGE_HEADER_SIZE + 2, RANDOM_SIZE}, digest_span(&retry_random))) {
    digest first_hello = transcript_hash(&at->messages, HASH_SHA256);
    transcript_restart(&at->messages, &first_hello);
  }
  if (message.data[0] != NEW_SESSION_TICKET) {
    transcript_add(&at->messages, message);
  }
}

static void extract(walk *at) {
  static const uint8_t ZEROS[HASH_SHA256] = {0};
  span input = step_value(&at->step, "IKM");
  input = span_equal(input, SPAN_OF(ZEROS)) ? NO_BYTES : input;
  const secret *result = &at->master.of_stage;
  if (step_mentions(&at->step, "early")) {
    at->early = early_stage_from(HASH_SHA256, "tls13 ", input);
    result = &at->early.of_stage;
  } else if (step_mentions(&at->step, "handshake")) {
    at->handshake = handshake_stage_from(&at->early, input);
    result = &at->handshake.of_stage;
  } else {
    at->master = master_stage_from(&at->handshake);
  }
  CHECK_BYTES(digest_span(&result->value), step_value(&at->step, "secret"));
  at->checked.extracts++;
}

static secret derive_traffic_secret(walk *at) {
  itls_role writer = step_mentions(&at->step, "tls13 c ") ? ITLS_ROLE_CLIENT : ITLS_ROLE_SERVER;
  if (step_mentions(&at->step, " e traffic")) {
    return at->traffic_secret[ITLS_LEVEL_EARLY][writer] = early_traffic_secret(&at->early, &at->messages);
  }
  if (step_mentions(&at->step, " hs traffic")) {
    return at->traffic_secret[ITLS_LEVEL_HANDSHAKE][writer] =
               handshake_traffic_secrets(&at->handshake, &at->messages).of[writer];
  }
  return at->traffic_secret[ITLS_LEVEL_APPLICATION][writer] =
             application_traffic_secrets(&at->master, &at->messages).of[writer];
}

// The labels spelled out here are those that the core has no function for, or uses only inside a stage.
static secret derive(walk *at) {
  if (step_mentions(&at->step, "traffic")) {
    return derive_traffic_secret(at);
  }
  if (step_mentions(&at->step, "tls13 exp master")) {
    return exporter_secret(&at->master, &at->messages);
  }
  if (step_mentions(&at->step, "tls13 e exp master")) {
    return derive_from_transcript(at, &at->early.of_stage, "e exp master");
  }
  if (step_mentions(&at->step, "tls13 res master")) {
    return at->resumption_master = resumption_secret(&at->master, &at->messages);
  }
  if (step_mentions(&at->step, "tls13 resumption")) {
    return expand_secret(&at->resumption_master, "resumption", step_value(&at->step, "hash"));
  }
  CHECK(step_mentions(&at->step, "tls13 derived"));
  const secret *stage =
      step_mentions(&at->step, "for master") ? &at->handshake.of_stage : &at->early.of_stage;
  return derive_from_nothing(stage, "derived");
}

static void derive_secret(walk *at) {
  secret result = derive(at);
  CHECK_BYTES(digest_span(&result.value), step_value(&at->step, "expanded"));
  at->checked.derivations++;
}

static void check_mac(walk *at, const secret *key) {
  digest mac = finished_mac(key, &at->messages);
  CHECK_BYTES(digest_span(&key->value), step_value(&at->step, "PRK"));
  CHECK_BYTES(digest_span(&mac), step_value(&at->step, "finished"));
  at->checked.macs++;
}

static void calculate_finished(walk *at) { check_mac(at, &at->traffic_secret[ITLS_LEVEL_HANDSHAKE][at->by]); }

static void calculate_binder(walk *at) {
  secret key = binder_secret(&at->early, false);
  check_mac(at, &key);
  at->hello_prefix_size = step_value(&at->step, "ClientHello prefix").size;
}

static void derive_traffic_keys(walk *at) {
  bool writes = step_mentions(&at->step, "derive write");
  size_t writer = writes ? at->by : 1 - at->by;
  itls_level level =
      step_mentions(&at->step, "for handshake") ? ITLS_LEVEL_HANDSHAKE : ITLS_LEVEL_APPLICATION;
  level = step_mentions(&at->step, "for early") ? ITLS_LEVEL_EARLY : level;
  const cipher_suite *suite = suite_by_id(ITLS_AES_128_GCM_SHA256);
  traffic keys;
  traffic_start(&keys, level, suite, &at->traffic_secret[level][writer], NULL);
  if (!step_mentions(&at->step, "(same")) {
    CHECK_BYTES(((span){keys.cipher.key, suite->key_size}), step_value(&at->step, "key expanded"));
    CHECK_BYTES(SPAN_OF(keys.iv), step_value(&at->step, "iv expanded"));
    at->checked.traffic_keys++;
  }
  if (writes) {
    traffic_start(&at->sealing[writer], level, suite, &keys.current, NULL);
    traffic_start(&at->opening[writer], level, suite, &keys.current, NULL);
  }
}

static content_type type_of_record(const walk *at) {
  if (step_mentions(&at->step, "change_cipher_spec")) {
    return CHANGE_CIPHER_SPEC;
  }
  if (step_mentions(&at->step, "alert")) {
    return ALERT;
  }
  return step_mentions(&at->step, "handshake") ? HANDSHAKE : APPLICATION_DATA;
}

static void send_record(walk *at) {
  span payload = step_value(&at->step, "payload");
  span expected = step_value(&at->step, "complete record");
  uint8_t *record = scratch(MAX_PLAINTEXT + RECORD_OVERHEAD);
  size_t size = payload.size;
  span_copy(record + RECORD_HEADER_SIZE, payload);
  CHECK_OK(traffic_seal(&at->sealing[at->by], type_of_record(at), record, &size));

  if (at->sealing[at->by].level == ITLS_LEVEL_PLAINTEXT) {
    // A first ClientHello's record may say 0x0301 (RFC 8446, section 5.1). The core's says 0x0303.
    if (at->checked.plain_records++ == 0) {
      CHECK_NUMBER(record[2], 3);
      record[2] = 1;
    }
  } else {
    uint8_t type = 0;
    span content = NO_BYTES;
    CHECK_OK(traffic_open(&at->opening[at->by], scratch_copy(expected), expected.size, &type, &content));
    CHECK_NUMBER(type, type_of_record(at));
    CHECK_BYTES(content, payload);
    at->checked.protected_records++;
  }
  CHECK_BYTES(((span){record, size}), expected);

  if (at->hello_prefix_size > 0) {
    span_take(&payload, at->hello_prefix_size);
    transcript_add(&at->messages, payload);
    at->hello_prefix_size = 0;
  }
}

// The first row that a step mentions handles it.
static const struct {
  const char *text;
  void (*take)(walk *at); // NULL: nothing to check
} STEPS[] = {
    {"traffic keys", derive_traffic_keys},
    {"(same as", NULL},
    {"create an ephemeral", NULL},
    {"construct", construct_message},
    {"extract secret", extract},
    {"derive secret", derive_secret},
    {"generate resumption secret", derive_secret},
    {"calculate finished", calculate_finished},
    {"calculate PSK binder", calculate_binder},
    {"send", send_record},
};

static void take_step(walk *at) {
  size_t row = 0;
  while (!step_mentions(&at->step, STEPS[row].text)) {
    row++;
    CHECK(row < COUNT_OF(STEPS));
  }
  if (STEPS[row].take != NULL) {
    STEPS[row].take(at);
  }
}

static void walk_trace(const char *title, tally expected) {
  walk at = {0};
  transcript_start(&at.messages);
  size_t count = trace_length(title);
  for (size_t i = 0; i < count; i++) {
    at.step = trace_step(title, i);
    at.by = step_author(&at.step);
    note("%s: %s", at.step.path, vector_text(&at.step, "step"));
    take_step(&at);
  }
  note("%s", title);
  CHECK_NUMBER(at.checked.extracts, expected.extracts);
  CHECK_NUMBER(at.checked.derivations, expected.derivations);
  CHECK_NUMBER(at.checked.traffic_keys, expected.traffic_keys);
  CHECK_NUMBER(at.checked.macs, expected.macs);
  CHECK_NUMBER(at.checked.plain_records, expected.plain_records);
  CHECK_NUMBER(at.checked.protected_records, expected.protected_records);
}

TEST(simple_handshake) { walk_trace("Simple 1-RTT Handshake", (tally){3, 10, 4, 2, 2, 7}); }

TEST(resumed_handshake_with_early_data) { walk_trace("Resumed 0-RTT Handshake", (tally){3, 11, 5, 3, 2, 8}); }

TEST(hello_retry_request) { walk_trace("HelloRetryRequest", (tally){3, 9, 4, 2, 4, 4}); }

TEST(client_authentication) { walk_trace("Client Authentication", (tally){3, 9, 4, 2, 2, 4}); }

TEST(compatibility_mode) { walk_trace("Compatibility Mode", (tally){3, 9, 4, 2, 4, 4}); }
