// A handshake in progress: its state, and the steps that both roles take. All of it is freed at the end.
#ifndef ITLS_HANDSHAKE_HANDSHAKE_H
#define ITLS_HANDSHAKE_HANDSHAKE_H

#include "handshake/channel.h"
#include "handshake/session.h"
#include "identity/keyring.h"

// The limit on first contact, and the least that a declining server skips.
enum { BASE_EARLY_DATA_LIMIT = 16384 };

typedef enum {
  EXPECT_CLIENT_HELLO,
  EXPECT_SERVER_HELLO,
  EXPECT_ENCRYPTED_EXTENSIONS,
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
  scalar x;
  client_side side;
  bool side_is_ready; // for the server that the session names
  buffer suites;      // as offered
  uint32_t offered;   // extension bits
} client_state;

typedef struct {
  buffer hello_bytes;
  client_hello hello;
  itls_fault refusal; // held back until a presented ticket has been taken
  bool needs_retry;
  digest first_hello; // the parts that a second hello must repeat
  bool authorized;
  scalar ticket_secret; // r
  uint32_t early_limit;
} server_state;

typedef struct {
  context *ctx;
  channel *records;
  session *settled;
  itls_keyring *keyring;
  buffer option[ITLS_BYTES_COUNT];

  expectation expects;
  bool paused;
  itls_event pause;
  bool retried;
  bool done;

  uint8_t client_random[RANDOM_SIZE];
  transcript messages;
  private_key key;
  early_stage early;
  handshake_stage stage;
  traffic_secrets handshake_traffic;
  traffic_secrets application_traffic;

  client_state client;
  server_state server;
} handshake;

// NULL when out of memory.
handshake *handshake_new(context *ctx, channel *records, session *settled, itls_keyring *keyring);
void handshake_free(handshake *hs);

static inline span option_bytes(const handshake *hs, itls_bytes_option option) {
  return buffer_span(&hs->option[option]);
}

static inline uint32_t option_number(const handshake *hs, itls_number_option option) {
  return hs->ctx->number[option];
}

epoch_range epochs_by_clock(const handshake *hs, const itls_authority *authority);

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
// For the handshake and application levels.
itls_fault write_at(handshake *hs, itls_level level);
itls_fault read_at(handshake *hs, itls_level level);

// The client machine. `early_size` is NULL without early data.
itls_fault client_start(handshake *hs, const uint32_t *early_size);
itls_fault client_receive(handshake *hs, span message);

// The server machine.
itls_fault server_start(handshake *hs);
itls_fault server_receive(handshake *hs, span message);
itls_fault server_answer(handshake *hs, itls_fault refusal, span bytes);
// An early record has proved the client's identity: pauses for authorization.
void server_ask_authorization(handshake *hs);

#endif
