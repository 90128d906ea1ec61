// A handshake in progress: its state, and the steps that both roles take. All of it is freed at the end.
#ifndef ITLS_HANDSHAKE_HANDSHAKE_H
#define ITLS_HANDSHAKE_HANDSHAKE_H

#include "handshake/channel.h"
#include "handshake/config.h"
#include "handshake/key_exchange.h"
#include "handshake/psk.h"
#include "handshake/session.h"
#include "identity/keyring.h"

// The limit on first contact, and the least that a declining server skips.
enum { BASE_EARLY_DATA_LIMIT = 16384 };

typedef enum {
  EXPECT_CLIENT_HELLO,
  EXPECT_SERVER_HELLO,
  EXPECT_ENCRYPTED_EXTENSIONS,
  EXPECT_CERTIFICATE_OR_REQUEST,
  EXPECT_CERTIFICATE,
  EXPECT_CERTIFICATE_VERIFY,
  EXPECT_END_OF_EARLY_DATA,
  EXPECT_FINISHED,
  EXPECT_NOTHING,
} expectation;

// What a client has authenticated before, below which it never goes.
typedef struct {
  const keyring_entry *entry; // NULL: nothing
  uint32_t epoch;
} watermark;

typedef struct {
  const keyring_entry *own;
  watermark own_mark;
  watermark server_mark;

  bool shares_identity; // x is drawn and sent; otherwise a client with a name only claims it
  bool retried_as_itls;
  bool repeats_share; // its second hello has the first one's hidden_share, which only a plain server can
                      // answer
  enum { NOT_REFUSED, REFUSED, REFUSED_FOR_OTHER_KEY } refusal;
  bool solves_puzzle;
  bool certificate_requested;

  uint32_t offered; // extension bits
  group_set groups; // as offered
  uint32_t psk_age; // obfuscated
  uint8_t session_id[RANDOM_SIZE];
  buffer suites; // as offered
  buffer psk_identity;
  buffer cookie;
  buffer sealed; // as in the last hello
  uint64_t nonce;
} client_state;

enum { HELLO_PRINT_SIZE = 16 };

// A HelloRetryRequest, and what the second hello is held to.
typedef struct {
  uint16_t suite;
  uint16_t group; // or 0
  bool asks_identity;
  uint8_t authority_id[AUTHORITY_ID_SIZE];
  uint32_t epoch;
  bool had_identity_share;
  uint8_t hello_print[HELLO_PRINT_SIZE]; // of the parts that must not change
} retry_plan;

// A chain of resumptions, and a place in it.
typedef struct {
  uint8_t id[8];
  uint32_t count;
} chain_link;

typedef struct {
  buffer hello_bytes;
  client_hello hello;
  transcript before_hello;
  size_t step;
  itls_fault refusal; // held back until presented state has been taken, or a hidden name's has been told
  bool has_refused;   // the flight that tells it is written, and only the alert is left

  retry_plan retry;
  bool needs_retry;   // or, in a refusal, another authority or epoch would do
  bool wants_cookie;  // with or without a puzzle
  bool awaits_cookie; // all else about the first hello is forgotten
  uint8_t difficulty; // to demand, or that was demanded
  bool solved;

  uint32_t ticket_seconds_left;
  bool has_foreign_ticket; // a hidden name is not that of the ticket's holder
  uint16_t psk_index;
  buffer offloaded; // the client's own state, fetched for it
  buffer fetched;   // this side's state that goes with it, still sealed
  chain_link chain;
  uint32_t issued;
  uint32_t age_add;
  bool same_protocol; // as when the state was issued

  uint32_t early_limit;
  bool authorized;
} server_state;

typedef struct handshake handshake;

// Goes on after a pause, with the program's answer, which is never NULL.
typedef itls_fault (*continuation)(handshake *hs, const itls_answer *answer);

struct handshake {
  connection_context *ctx;
  channel *records;
  session *settled;
  const itls_config *config;
  itls_keyring *keyring; // counted, or NULL
  buffer config_bytes;

  expectation expects;
  continuation paused; // or NULL
  bool retried;
  bool done;
  bool announces_work; // a slow side has paused for it, and its ACK is still to go

  uint8_t client_random[RANDOM_SIZE];
  transcript messages;
  agreement_job job; // it holds the private key and x or y, from when they are chosen
  pre_shared_key psk;
  key_exchange ephemeral;
  uint16_t signature_scheme; // to sign with, or 0
  early_stage early;
  handshake_stage stage;
  master_stage master;
  traffic_secrets handshake_traffic;
  traffic_secrets application_traffic;

  client_state client;
  server_state server;
};

// Takes over the bytes and the keyring of the context's configuration. `out` is set even if that fails.
itls_fault handshake_new(handshake **out, connection_context *ctx, channel *records, session *settled);
void handshake_free(handshake *hs);

// A copy of a client as it is before it reads a ServerHello, to which it can go back. The copy has its own of
// whatever reading a hello changes, and shares the rest. It is released even if making it fails.
itls_fault handshake_copy(handshake *out, const handshake *from);
void handshake_release_copy(handshake *hs);

static inline curve_cache *cache_of(const handshake *hs) { return hs->ctx->library->cache; }

static inline bool has_psk(const handshake *hs) { return hs->psk.suite != NULL; }

static inline bool early_data_is(const handshake *hs, itls_early_data state) {
  return hs->settled->early_data == state;
}

typedef struct {
  expectation from;
  message_type type;
  itls_fault (*handle)(handshake *hs, span message);
} transition;

// Any message that no transition names is unexpected.
itls_fault dispatch(handshake *hs, const transition *transitions, size_t count, span message);
itls_fault pause_for(handshake *hs, const itls_event *question, continuation next);
itls_fault pause_to_spend(handshake *hs, itls_spend_kind kind, span id, uint32_t count, uint32_t lifetime,
                          continuation next);
itls_fault pause_to_take(handshake *hs, span ticket_id, continuation next);
itls_fault pause_before_work(handshake *hs, itls_hello_proof proof, uint8_t solved);

// The state that a TAKE_TICKET pause has found, or nothing.
static inline span taken_state(const itls_answer *answer) {
  return answer->refusal == ITLS_OK ? answer->bytes : NO_BYTES;
}

epoch_range epochs_by_clock(const handshake *hs, const itls_authority *authority);

#ifdef ITLS_TEST_SEAM
// Defined by the tests, which may replace a message before it is hashed and sent.
void seam_rewrite_message(handshake *hs, buffer *message);
#endif

// Adds the message to the transcript, sends it and frees it.
itls_fault send_message(handshake *hs, buffer *message);
itls_fault send_finished(handshake *hs);
itls_fault verify_finished(handshake *hs, span message);

// An empty psk stands for none.
void start_key_schedule(handshake *hs, span psk);
// Each is called when the transcript has reached its point.
itls_fault use_early_keys(handshake *hs);
void derive_handshake_keys(handshake *hs, span shared_secret);
void derive_application_keys(handshake *hs);
void derive_resumption_secret(handshake *hs);
// For the handshake and application levels.
itls_fault write_at(handshake *hs, itls_level level);
itls_fault read_at(handshake *hs, itls_level level);

// The client machine. `early_size` is NULL without early data.
itls_fault client_start(handshake *hs, const uint32_t *early_size);
itls_fault client_receive(handshake *hs, span message);

// The server machine.
void server_start(handshake *hs);
itls_fault server_receive(handshake *hs, span message);
// Goes on with the steps that answer a hello, if any are left, up to the next pause.
itls_fault server_work_on_hello(handshake *hs);
// An early record has proved the client's identity: pauses for authorization.
itls_fault server_ask_authorization(handshake *hs);

#endif
