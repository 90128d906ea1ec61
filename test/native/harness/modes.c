#include "modes.h"

#include "check.h"
#include "crypto/aead.h"
#include "identity/agreement.h"
#include "mock_certificates.h"

typedef struct {
  conversation talk;
  span tickets[2]; // by itls_role
  span messages;
} recording;

static recording recordings[MODE_COUNT];

static const recording *recording_of(mode which);

static const recording *issuer_for(const conversation *talk) {
  const itls_config *client = &talk->of[ITLS_ROLE_CLIENT].config;
  if (client->post_quantum != ITLS_POST_QUANTUM_OFF) {
    return recording_of(MODE_POST_QUANTUM);
  }
  return recording_of(client->client.shows_name ? MODE_FULL : MODE_HIDDEN);
}

static void offer_ticket(conversation *talk) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  client->early_message = itls_text("21.5 C");
  client->config.client.ticket = issuer_for(talk)->tickets[ITLS_ROLE_CLIENT];
}

static void offer_and_store_ticket(conversation *talk) {
  offer_ticket(talk);
  talk->of[ITLS_ROLE_SERVER].stored_ticket = issuer_for(talk)->tickets[ITLS_ROLE_SERVER];
}

static void make_first_contact(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].early_message = itls_text("21.5 C");
  talk->of[ITLS_ROLE_CLIENT].config.first_contact = true;
  talk->of[ITLS_ROLE_SERVER].config.first_contact = true;
}

static void use_alpn(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].config.alpn = itls_text("\2h2\4mqtt");
  talk->of[ITLS_ROLE_SERVER].config.alpn = itls_text("\4mqtt");
}

static void use_psk(conversation *talk, uint8_t modes) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  setup *server = &talk->of[ITLS_ROLE_SERVER];
  itls_psk psk = {itls_text("a key that both sides were given"), client->config.suites[0], modes, 1024};
  client->config.keyring = NULL;
  client->early_message = itls_text("21.5 C");
  client->config.client.psk_identity = server->psk_identity = itls_text("meter-4");
  client->config.client.psk = server->psk = psk;
  server->config.server.finds_psks = true;
}

static void use_psk_dhe_ke(conversation *talk) { use_psk(talk, ITLS_PSK_DHE_KE); }

static void use_psk_ke(conversation *talk) { use_psk(talk, ITLS_PSK_KE); }

// Runs a full handshake first, and gives each side what that left it.
static void resume(conversation *talk, itls_resumption kind) {
  static const uint8_t CLIENT_SEALING_KEY[ITLS_SEALING_KEY_SIZE] = {0, 0, 0, 7, 0xc1, 0x1e};
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  setup *server = &talk->of[ITLS_ROLE_SERVER];
  client->config.resumption[0] = server->config.resumption[0] = kind;
  client->config.sealing_keys = SPAN_OF(CLIENT_SEALING_KEY);
  side sides[2];
  conversation_record(talk, sides);
  if (kind != ITLS_RESUMPTION_CLIENT_OFFLOAD) {
    client->early_message = itls_text("21.5 C");
    client->config.client.ticket = sides[ITLS_ROLE_CLIENT].ticket;
  }
  server->stored_ticket = sides[ITLS_ROLE_SERVER].ticket;
  server->stored_offload = sides[ITLS_ROLE_SERVER].offload;
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    talk->of[i].dice = sides[i].given.dice;
    talk->of[i].time += 10;
    side_free(&sides[i]);
  }
}

static void resume_compact(conversation *talk) { resume(talk, ITLS_RESUMPTION_COMPACT); }

static void resume_gateway_offload(conversation *talk) { resume(talk, ITLS_RESUMPTION_GATEWAY_OFFLOAD); }

static void resume_client_offload(conversation *talk) { resume(talk, ITLS_RESUMPTION_CLIENT_OFFLOAD); }

static void lose_state(conversation *talk) {
  resume_compact(talk);
  talk->of[ITLS_ROLE_SERVER].stored_ticket = NO_BYTES;
}

static void demand_puzzle(conversation *talk) { talk->of[ITLS_ROLE_SERVER].puzzle_bits = 6; }

// A client with a name meets a plain server, whose retry asks for the key share that the hello left out.
static void fall_back(conversation *talk) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  setup *server = &talk->of[ITLS_ROLE_SERVER];
  use_mock_certificates(client, "the sensor's certificate");
  use_mock_certificates(server, "the server's certificate");
  client->config.client.middlebox_mode = true;
  client->config.client.host_name = itls_text("gateway.example");
  server->config.keyring = NULL;
  server->config.server.client_certificate = ITLS_CLIENT_CERTIFICATE_REQUIRED;
}

// A plain client meets the gateway, which asks for a certificate and does without.
static void stay_anonymous(conversation *talk) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  setup *server = &talk->of[ITLS_ROLE_SERVER];
  use_mock_certificates(client, NULL);
  use_mock_certificates(server, "the gateway's certificate");
  client->config.keyring = NULL;
  client->config.client.fills_key_share = true;
  server->config.server.client_certificate = ITLS_CLIENT_CERTIFICATE_REQUESTED;
}

static void require_post_quantum(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].config.post_quantum = ITLS_POST_QUANTUM_REQUIRE;
  talk->of[ITLS_ROLE_SERVER].config.post_quantum = ITLS_POST_QUANTUM_REQUIRE;
}

static void offer_post_quantum_ticket(conversation *talk) {
  require_post_quantum(talk);
  offer_and_store_ticket(talk);
}

static void resume_post_quantum(conversation *talk) {
  require_post_quantum(talk);
  resume_compact(talk);
}

// The hello has two shares.
static void prefer_post_quantum_with_psk(conversation *talk) {
  talk->of[ITLS_ROLE_CLIENT].config.post_quantum = ITLS_POST_QUANTUM_PREFER;
  use_psk_dhe_ke(talk);
}

// Each side draws its hello's random, and once for each ephemeral, session id, sealing nonce and stored
// ticket's id. A server that issues resumption state also draws ticket_age_add, and an id for a new chain.
static const struct {
  const char *name;
  member client;
  uint32_t scheme;
  uint16_t suite;
  void (*adjust)(conversation *talk);
  itls_mode outcome;
  uint16_t client_draws;
  uint16_t server_draws;
  const char *server_story;
} MODES[MODE_COUNT] = {
    [MODE_FULL] = {"full", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, NULL, ITLS_MODE_FULL, 2, 5,
                   "admit work authorize ticket open confirmed text peer-closed"},
    [MODE_TICKET] = {"ticket", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, offer_and_store_ticket,
                     ITLS_MODE_TICKET, 2, 5,
                     "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_TICKET_DECLINED] = {"ticket declined", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
                              offer_ticket, ITLS_MODE_FULL, 2, 5,
                              "admit take-ticket work authorize ticket open confirmed text peer-closed"},
    [MODE_FIRST_CONTACT] =
        {"first contact", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_CCM_SHA256, make_first_contact,
         ITLS_MODE_FIRST_CONTACT, 2, 5,
         "admit check-replay work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_RETRY] = {"retry", STALE_SENSOR, ITLS_SCHEME_SCK, ITLS_AES_256_GCM_SHA384, NULL, ITLS_MODE_FULL, 3,
                    5, "admit admit work authorize ticket open confirmed text peer-closed"},
    [MODE_TWO_AUTHORITIES_WITH_ALPN] = {"two authorities with ALPN", VENDOR_SENSOR, ITLS_SCHEME_SCK,
                                        ITLS_CHACHA20_POLY1305_SHA256, use_alpn, ITLS_MODE_FULL, 2, 5,
                                        "admit work authorize ticket open confirmed peer-closed"},
    [MODE_YUAN_LI] = {"yuan-li", SENSOR, ITLS_SCHEME_YUAN_LI, ITLS_AES_128_CCM_8_SHA256, NULL, ITLS_MODE_FULL,
                      2, 5, "admit work authorize ticket open confirmed text peer-closed"},
    [MODE_STATE_LOST] = {"state lost", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, lose_state,
                         ITLS_MODE_FULL, 4, 6,
                         "admit take-ticket admit work authorize ticket open confirmed text peer-closed"},
    [MODE_PUZZLE] = {"puzzle", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, demand_puzzle,
                     ITLS_MODE_FULL, 3, 5,
                     "admit admit spend work authorize ticket open confirmed text peer-closed"},
    [MODE_HIDDEN] = {"hidden", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, NULL, ITLS_MODE_FULL, 2, 5,
                     "admit work authorize ticket open confirmed text peer-closed"},
    [MODE_HIDDEN_TICKET] =
        {"hidden, ticket", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, offer_and_store_ticket,
         ITLS_MODE_TICKET, 2, 5,
         "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_HIDDEN_FIRST_CONTACT] =
        {"hidden, first contact", SENSOR, ITLS_SCHEME_YUAN_LI, ITLS_CHACHA20_POLY1305_SHA256,
         make_first_contact, ITLS_MODE_FIRST_CONTACT, 2, 5,
         "admit work check-replay authorize open early-text ticket confirmed text peer-closed"},
    [MODE_HIDDEN_RETRY] = {"hidden, retry", STALE_SENSOR, ITLS_SCHEME_SCK, ITLS_AES_256_GCM_SHA384, NULL,
                           ITLS_MODE_FULL, 3, 5,
                           "admit admit work authorize ticket open confirmed text peer-closed"},
    [MODE_HIDDEN_FALLBACK] =
        {"hidden, fallback", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, fall_back,
         ITLS_MODE_CERTIFICATE, 4, 2,
         "admit admit work certificate certificate authorize open confirmed peer-closed"},
    [MODE_HIDDEN_RESUMED] = {"hidden, resumed", VENDOR_SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
                             resume_gateway_offload, ITLS_MODE_RESUMED, 3, 4,
                             "admit spend work authorize open early-text confirmed text peer-closed"},
    [MODE_PSK_DHE_KE] = {"psk_dhe_ke", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, use_psk_dhe_ke,
                         ITLS_MODE_PSK, 2, 2,
                         "admit find-psk spend work authorize open confirmed peer-closed"},
    [MODE_PSK_KE] = {"psk_ke", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_256_GCM_SHA384, use_psk_ke, ITLS_MODE_PSK, 1,
                     1, "admit find-psk spend work authorize open confirmed peer-closed"},
    [MODE_RESUMED_COMPACT] =
        {"resumed, compact", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, resume_compact,
         ITLS_MODE_RESUMED, 3, 5,
         "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_RESUMED_GATEWAY_OFFLOAD] =
        {"resumed, gateway offload", VENDOR_SENSOR, ITLS_SCHEME_SCK, ITLS_CHACHA20_POLY1305_SHA256,
         resume_gateway_offload, ITLS_MODE_RESUMED, 3, 4,
         "admit spend work authorize open early-text confirmed text peer-closed"},
    [MODE_RESUMED_CLIENT_OFFLOAD] =
        {"resumed, client offload", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_256_GCM_SHA384, resume_client_offload,
         ITLS_MODE_RESUMED, 4, 5,
         "admit take-ticket take-ticket admit work authorize ticket open confirmed text ticket peer-closed"},
    [MODE_FALLBACK_WITH_CLIENT_CERTIFICATE] =
        {"fallback with a client certificate", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_256_GCM_SHA384, fall_back,
         ITLS_MODE_CERTIFICATE, 4, 2,
         "admit admit work certificate certificate authorize open confirmed peer-closed"},
    [MODE_ANONYMOUS_CLIENT] = {"anonymous client", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
                               stay_anonymous, ITLS_MODE_CERTIFICATE, 2, 2,
                               "admit work authorize open confirmed peer-closed"},
    [MODE_POST_QUANTUM] = {"hidden, post-quantum", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
                           require_post_quantum, ITLS_MODE_FULL, 5, 7,
                           "admit work authorize ticket open confirmed text peer-closed"},
    [MODE_POST_QUANTUM_TICKET] =
        {"hidden, post-quantum, ticket", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
         offer_post_quantum_ticket, ITLS_MODE_TICKET, 5, 7,
         "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_POST_QUANTUM_RESUMED] =
        {"post-quantum, resumed", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256, resume_post_quantum,
         ITLS_MODE_RESUMED, 3, 5,
         "admit take-ticket work authorize open early-text ticket confirmed text peer-closed"},
    [MODE_POST_QUANTUM_PSK] = {"post-quantum, psk_dhe_ke", SENSOR, ITLS_SCHEME_SCK, ITLS_AES_128_GCM_SHA256,
                               prefer_post_quantum_with_psk, ITLS_MODE_PSK, 3, 3,
                               "admit find-psk spend work authorize open confirmed peer-closed"},
};

static bool hides_name(mode which) { return strncmp(MODES[which].name, "hidden", strlen("hidden")) == 0; }

static void record(recording *out, mode which) {
  out->talk = conversation_between(MODES[which].client, MODES[which].scheme, MODES[which].suite);
  out->talk.of[ITLS_ROLE_CLIENT].config.traces = true;
  out->talk.of[ITLS_ROLE_SERVER].config.traces = true;
  out->talk.of[ITLS_ROLE_CLIENT].config.client.shows_name = !hides_name(which);
  if (MODES[which].adjust != NULL) {
    MODES[which].adjust(&out->talk);
  }
  note("recording the mode %s", MODES[which].name);
  side sides[2];
  conversation_record(&out->talk, sides);
  CHECK_TEXT(tape_span(&sides[ITLS_ROLE_SERVER].story), MODES[which].server_story);
  bool is_declined = which == MODE_TICKET_DECLINED || which == MODE_STATE_LOST;
  CHECK_BYTES(tape_span(&sides[ITLS_ROLE_SERVER].early_data),
              is_declined ? NO_BYTES : out->talk.of[ITLS_ROLE_CLIENT].early_message);
  out->messages = tape_span(&sides[ITLS_ROLE_CLIENT].traced);
  CHECK_BYTES(tape_span(&sides[ITLS_ROLE_SERVER].traced), out->messages);
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    CHECK_NUMBER(itls_get_info(sides[i].connection).mode, MODES[which].outcome);
    CHECK(itls_get_info(sides[i].connection).is_post_quantum ==
          (strstr(MODES[which].name, "post-quantum") != NULL));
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

size_t mode_draws(mode which, itls_role role) {
  return role == ITLS_ROLE_CLIENT ? MODES[which].client_draws : MODES[which].server_draws;
}

span mode_messages(mode which) { return recording_of(which)->messages; }
