#include "handshake/server_early.h"

#include "common/fault.h"
#include "common/memory.h"

// A ticket's state, as the host stores it:
//   version || key id || nonce || ChaCha20-Poly1305(r || issued || lifetime || limit || binding)
// with the ticket's id as additional data.
enum {
  SEALED_VERSION = 1,
  KEY_ID_SIZE = 4,
  NONCE_AT = 1 + KEY_ID_SIZE,
  STATE_AT = NONCE_AT + AEAD_NONCE_SIZE,
  STATE_SIZE = SCALAR_SIZE + (3 * 4) + HASH_SHA256,
  SEALED_SIZE = STATE_AT + STATE_SIZE + AEAD_MAX_TAG_SIZE,
};

static int64_t distance(int64_t a, int64_t b) { return a > b ? a - b : b - a; }

// The key needs both the rotating key and sk: reading the store and one of them reveals no r.
static itls_fault start_sealing(aead *cipher, const handshake *hs, const uint8_t *sealing_key) {
  span rotating = {sealing_key + KEY_ID_SIZE, ITLS_SEALING_KEY_SIZE - KEY_ID_SIZE};
  digest key = hmac(HASH_SHA256, rotating, private_key_bytes(&hs->key));
  return aead_start(cipher, suite_by_id(SUITE_CHACHA20_POLY1305), key.data, 0);
}

static const uint8_t *find_sealing_key(const handshake *hs, span id) {
  span keys = option_bytes(hs, ITLS_BYTES_SEALING_KEYS);
  for (size_t at = 0; at < keys.size; at += ITLS_SEALING_KEY_SIZE) {
    if (span_equal((span){keys.data + at, KEY_ID_SIZE}, id)) {
      return keys.data + at;
    }
  }
  return NULL;
}

static itls_fault seal_state(const handshake *hs, const scalar *r, span id, uint8_t sealed[SEALED_SIZE]) {
  const uint8_t *key = option_bytes(hs, ITLS_BYTES_SEALING_KEYS).data;
  sealed[0] = SEALED_VERSION;
  span_copy(sealed + 1, (span){key, KEY_ID_SIZE});
  REQUIRE(itls_host_random(sealed + NONCE_AT, AEAD_NONCE_SIZE), NO_RANDOMNESS);

  uint8_t *state = sealed + STATE_AT;
  digest binding = session_binding(hs->settled);
  scalar_encode(state, r);
  store_uint(state + SCALAR_SIZE, (uint32_t)hs->ctx->now, 4);
  store_uint(state + SCALAR_SIZE + 4, option_number(hs, ITLS_NUMBER_TICKET_LIFETIME), 4);
  store_uint(state + SCALAR_SIZE + 8, option_number(hs, ITLS_NUMBER_MAX_EARLY_DATA), 4);
  span_copy(state + SCALAR_SIZE + 12, digest_span(&binding));

  aead cipher;
  TRY(start_sealing(&cipher, hs, key));
  return aead_seal(&cipher, sealed + NONCE_AT, id, state, STATE_SIZE);
}

static bool open_state(const handshake *hs, span stored, span id, uint8_t sealed[SEALED_SIZE]) {
  if (stored.size != SEALED_SIZE || stored.data[0] != SEALED_VERSION) {
    return false;
  }
  span_copy(sealed, stored);
  const uint8_t *key = find_sealing_key(hs, (span){sealed + 1, KEY_ID_SIZE});
  aead cipher;
  return key != NULL && start_sealing(&cipher, hs, key) == ITLS_OK &&
         aead_open(&cipher, sealed + NONCE_AT, id, sealed + STATE_AT, STATE_SIZE) == ITLS_OK;
}

itls_fault server_issue_ticket(handshake *hs) {
  const session *settled = hs->settled;
  scalar r;
  uint8_t stored[ITLS_TICKET_ID_SIZE + SEALED_SIZE];
  span id = {stored, ITLS_TICKET_ID_SIZE};
  TRY(draw_ephemeral(&r, &hs->key));
  REQUIRE(itls_host_random(stored, ITLS_TICKET_ID_SIZE), NO_RANDOMNESS);
  TRY(seal_state(hs, &r, id, stored + ITLS_TICKET_ID_SIZE));

  uint8_t share[SERVER_SHARE_MAX_SIZE];
  new_session_ticket ticket = {
      .lifetime = option_number(hs, ITLS_NUMBER_TICKET_LIFETIME),
      .ticket = id,
      .ext.present = HAS_EARLY_DATA | HAS_IDENTITY_SHARE,
      .ext.max_early_data = option_number(hs, ITLS_NUMBER_MAX_EARLY_DATA),
      .ext.identity =
          party_share(&settled->server, settled->scheme, server_share_encode(share, settled->scheme, &r)),
  };
  emit(hs->ctx, ITLS_EVENT_TICKET, ticket.lifetime, 0, SPAN_OF(stored));
  buffer message = {0};
  encode_new_session_ticket(&message, &ticket);
  return send_message(hs, &message);
}

static itls_early_reason screen(const handshake *hs) {
  const session *settled = hs->settled;
  const client_hello *hello = &hs->server.hello;
  bool first_contact = hello->ext.early_ticket.size == 0;
  if (hs->server.needs_retry) {
    return ITLS_REASON_RETRY;
  }
  if ((hello->ext.present & HAS_PRE_SHARED_KEY) != 0 ||
      (first_contact && !option_number(hs, ITLS_NUMBER_FIRST_CONTACT))) {
    return ITLS_REASON_DISABLED;
  }
  if (settled->suite->id != list_first_u16(hello->suites) ||
      !span_equal(short_bytes_span(&settled->alpn), list_first_name(hello->ext.alpn)) ||
      (first_contact && !authority_equal(settled->client.authority, settled->server.authority))) {
    return ITLS_REASON_MISMATCH;
  }
  if (!first_contact) {
    return hello->ext.early_ticket.size == ITLS_TICKET_ID_SIZE ? ITLS_REASON_NONE
                                                               : ITLS_REASON_UNKNOWN_TICKET;
  }
  int64_t skew = distance(seconds_since(hs->ctx, hello->ext.early_time), 0);
  return skew > option_number(hs, ITLS_NUMBER_CONTACT_WINDOW) ? ITLS_REASON_STALE : ITLS_REASON_NONE;
}

void server_screen_early_data(handshake *hs) {
  itls_early_reason why = screen(hs);
  if (why != ITLS_REASON_NONE) {
    session_decline_early_data(hs->settled, why);
  }
}

static itls_early_reason redeem(handshake *hs, span stored) {
  const extensions *ext = &hs->server.hello.ext;
  uint8_t sealed[SEALED_SIZE];
  if (!open_state(hs, stored, ext->early_ticket, sealed)) {
    return ITLS_REASON_UNKNOWN_TICKET;
  }
  reader in = reader_start(&(parse){0}, (span){sealed + STATE_AT, STATE_SIZE});
  span r = read_bytes(&in, SCALAR_SIZE, NULL);
  int64_t age = seconds_since(hs->ctx, read_uint(&in, 4, NULL));
  uint32_t lifetime = read_uint(&in, 4, NULL);
  hs->server.early_limit = read_uint(&in, 4, NULL);
  digest binding = session_binding(hs->settled);
  if (!span_equal(read_bytes(&in, HASH_SHA256, NULL), digest_span(&binding))) {
    return ITLS_REASON_MISMATCH;
  }
  if (age > lifetime || distance(age, ext->early_time) > option_number(hs, ITLS_NUMBER_TICKET_WINDOW)) {
    return ITLS_REASON_STALE;
  }
  return scalar_decode(&hs->server.ticket_secret, r) ? ITLS_REASON_NONE : ITLS_REASON_UNKNOWN_TICKET;
}

void server_redeem_ticket(handshake *hs, span sealed) {
  itls_early_reason why = redeem(hs, sealed);
  if (why != ITLS_REASON_NONE) {
    session_decline_early_data(hs->settled, why);
  }
}

itls_fault server_settle_early_key(handshake *hs, const server_side *side) {
  session *settled = hs->settled;
  agreed_secret psk = {.size = 0};
  if (settled->early_data == ITLS_EARLY_OFFERED) {
    if (settled->mode == ITLS_MODE_TICKET) {
      TRY(server_agree(&psk, settled->scheme, side, &hs->server.ticket_secret));
      wipe(&hs->server.ticket_secret, sizeof hs->server.ticket_secret);
    } else {
      TRY(server_first_contact(&psk, settled->scheme, side));
      hs->server.early_limit = BASE_EARLY_DATA_LIMIT;
    }
    settled->early_data = ITLS_EARLY_ACCEPTED;
  }
  start_key_schedule(hs, agreed_span(&psk));
  return ITLS_OK;
}
