#include "modes.h"

#include "check.h"
#include "crypto/aead.h"
#include "identity/agreement.h"

typedef struct {
  conversation talk;
  span tickets[2]; // by itls_role
  span messages;
} recording;

static recording recordings[MODE_COUNT];

static const recording *recording_of(mode which);

static void offer_ticket(conversation *talk) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  client->early_message = span_of_text("21.5 C");
  client->bytes[ITLS_BYTES_TICKET] = recording_of(MODE_FULL)->tickets[ITLS_ROLE_CLIENT];
}

static void offer_and_store_ticket(conversation *talk) {
  offer_ticket(talk);
  talk->of[ITLS_ROLE_SERVER].stored_ticket = recording_of(MODE_FULL)->tickets[ITLS_ROLE_SERVER];
}

static void make_first_contact(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].early_message = span_of_text("21.5 C");
  talk->of[ITLS_ROLE_CLIENT].number[ITLS_NUMBER_FIRST_CONTACT] = 1;
  talk->of[ITLS_ROLE_SERVER].number[ITLS_NUMBER_FIRST_CONTACT] = 1;
}

static void use_alpn(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].bytes[ITLS_BYTES_ALPN] = span_of_text("\2h2\4mqtt");
  talk->of[ITLS_ROLE_SERVER].bytes[ITLS_BYTES_ALPN] = span_of_text("\4mqtt");
}

static const struct {
  const char *name;
  member client;
  uint32_t scheme;
  uint16_t suite;
  void (*adjust)(conversation *talk);
  const char *server_story;
} MODES[MODE_COUNT] = {
    [MODE_FULL] = {"full", SENSOR, SCHEME_SCK, SUITE_AES_128_GCM, NULL,
                   "admit work authorize ticket open confirmed text peer-closed"},
    [MODE_TICKET] = {"ticket", SENSOR, SCHEME_SCK, SUITE_AES_128_GCM, offer_and_store_ticket,
                     "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_TICKET_DECLINED] = {"ticket declined", SENSOR, SCHEME_SCK, SUITE_AES_128_GCM, offer_ticket,
                              "admit take-ticket work authorize ticket open confirmed text peer-closed"},
    [MODE_FIRST_CONTACT] =
        {"first contact", SENSOR, SCHEME_SCK, SUITE_AES_128_CCM, make_first_contact,
         "admit check-replay work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_RETRY] = {"retry", STALE_SENSOR, SCHEME_SCK, SUITE_AES_256_GCM, NULL,
                    "admit admit work authorize ticket open confirmed text peer-closed"},
    [MODE_TWO_AUTHORITIES_WITH_ALPN] = {"two authorities with ALPN", VENDOR_SENSOR, SCHEME_SCK,
                                        SUITE_CHACHA20_POLY1305, use_alpn,
                                        "admit work authorize ticket open confirmed peer-closed"},
    [MODE_YUAN_LI] = {"yuan-li", SENSOR, SCHEME_YUAN_LI, SUITE_AES_128_CCM_8, NULL,
                      "admit work authorize ticket open confirmed text peer-closed"},
};

static void record(recording *out, mode which) {
  out->talk = conversation_between(MODES[which].client, MODES[which].scheme, MODES[which].suite);
  out->talk.of[ITLS_ROLE_CLIENT].number[ITLS_NUMBER_TRACE] = 1;
  out->talk.of[ITLS_ROLE_SERVER].number[ITLS_NUMBER_TRACE] = 1;
  if (MODES[which].adjust != NULL) {
    MODES[which].adjust(&out->talk);
  }
  note("recording the mode %s", MODES[which].name);
  side sides[2];
  conversation_record(&out->talk, sides);
  CHECK_TEXT(tape_span(&sides[ITLS_ROLE_SERVER].story), MODES[which].server_story);
  out->messages = tape_span(&sides[ITLS_ROLE_CLIENT].traced);
  CHECK_BYTES(tape_span(&sides[ITLS_ROLE_SERVER].traced), out->messages);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    out->tickets[i] = sides[i].ticket;
    side_free(&sides[i]);
  }
}

static const recording *recording_of(mode which) {
  if (recordings[which].talk.flight_count == 0) {
    record(&recordings[which], which);
  }
  return &recordings[which];
}

const char *mode_name(mode which) { return MODES[which].name; }

const conversation *mode_conversation(mode which) { return &recording_of(which)->talk; }

span mode_messages(mode which) { return recording_of(which)->messages; }
