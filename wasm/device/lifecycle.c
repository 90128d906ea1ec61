// Enrolment and renewal (docs/protocol.md, section 13).
#include "common/fault.h"
#include "common/memory.h"
#include "crypto/hash.h"
#include "device/compact.h"
#include "device/service.h"
#include "device/token.h"
#include "identity/keyring.h"
#include "identity/name.h"

static bool can_call_service(const itls_device_config *config) {
  return driver_config_is_whole(config) && config->save != NULL && config->transport.mtu == 0;
}

static itls_fault check_a_key(itls_context *context, span bytes, const compact_keys *newest) {
  itls_role role = newest->tables[ITLS_ROLE_CLIENT].size > 0 ? ITLS_ROLE_CLIENT : ITLS_ROLE_SERVER;
  itls_credential *credential = NULL;
  TRY(itls_credential_load(&credential, context, bytes));
  itls_fault fault =
      itls_credential_check(credential, role, key_table_entry(newest->tables[role], role, 0).epoch);
  itls_credential_release(credential);
  return fault;
}

// A credential takes the place of the old only if it works, and comes from that authority or a successor.
static itls_fault check_and_save(const driver *link, span bytes, const compact_credential *fresh,
                                 span authority_hash) {
  itls_keyring *keyring = NULL;
  TRY(compact_keyring(&keyring, link->context, fresh));
  bool follows = keyring_find(keyring, authority_hash) != NULL;
  itls_keyring_release(keyring);
  REQUIRE(follows, BAD_CREDENTIAL);
  TRY(check_a_key(link->context, bytes, &fresh->line[0]));
  return link->config->save(link->config->user, ITLS_SAVE_CREDENTIAL, bytes) ? ITLS_OK : ITLS_FAULT_NOT_SAVED;
}

// ---- Enrolment ----

static itls_fault enrol(service_call *call, itls_context *context, const itls_device_config *config,
                        const token *given) {
  uint8_t id[TOKEN_ID_SIZE * 4 / 3];
  itls_config settings;
  itls_config_init(&settings, ITLS_ROLE_CLIENT);
  settings.alpn = itls_text("\x14itls-enrol/1+compact");
  settings.client.psk_identity = encode_base64url(id, given->id);
  settings.client.psk =
      (itls_psk){.key = given->key, .suite = ITLS_CHACHA20_POLY1305_SHA256, .modes = ITLS_PSK_DHE_KE};
  TRY(service_connect(call, context, config, &settings));
  span bytes = NO_BYTES;
  compact_credential fresh;
  TRY(service_receive(call, &bytes));
  TRY(compact_decode(&fresh, bytes));
  REQUIRE(span_equal(name_without_generation(fresh.name), given->name), BAD_CREDENTIAL);
  TRY(check_and_save(&call->link, bytes, &fresh, given->authority_hash));
  // If this line is lost, the first renewal spends the token.
  service_send(call, itls_text("{\"saved\":true}\n"));
  return ITLS_OK;
}

itls_fault itls_device_enrol(itls_context *context, const itls_device_config *config,
                             const char *token_text) {
  REQUIRE(can_call_service(config) && token_text != NULL, MISUSE);
  token given;
  itls_fault fault = token_decode(&given, itls_text(token_text));
  if (fault == ITLS_OK) {
    service_call call = {0};
    fault = enrol(&call, context, config, &given);
    service_end(&call);
  }
  itls_wipe(&given, sizeof given);
  return fault;
}

// ---- Renewal ----

// It has room for the longest request.
typedef struct {
  uint8_t bytes[160];
  size_t size;
} request_line;

static void add_text(request_line *line, const char *text) {
  span_copy(line->bytes + line->size, itls_text(text));
  line->size += strlen(text);
}

static void add_number(request_line *line, uint32_t value) {
  uint32_t place = 1;
  while (value / place >= 10) {
    place *= 10;
  }
  for (; place > 0; place /= 10) {
    line->bytes[line->size++] = (uint8_t)('0' + (value / place % 10));
  }
}

static table_entry last_entry(const compact_keys *keys, itls_role role) {
  return key_table_entry(keys->tables[role], role, key_table_length(keys->tables[role], role) - 1);
}

// Not inlined, so that the caller's wipe_stack reaches the copies of the server key.
static NOINLINE itls_fault write_request(request_line *line, itls_connection *connection,
                                         const compact_credential *held) {
  bool is_in_overlap = false;
  for (size_t i = 1; i < held->count; i++) {
    is_in_overlap |= has_keys(&held->line[i]);
  }
  add_text(line, is_in_overlap ? "{\"inOverlap\":true" : "{\"inOverlap\":false");
  add_text(line, ",\"lastEpochs\":{\"client\":");
  add_number(line, last_entry(&held->line[0], ITLS_ROLE_CLIENT).epoch);
  if (held->line[0].tables[ITLS_ROLE_SERVER].size == 0) {
    add_text(line, "}}\n");
    return ITLS_OK;
  }
  table_entry server = last_entry(&held->line[0], ITLS_ROLE_SERVER);
  uint8_t exported[HASH_SHA256];
  TRY(itls_export(connection, itls_text("itls1 renewal"), NO_BYTES, exported, sizeof exported));
  digest proof = hmac(HASH_SHA256, server.key, SPAN_OF(exported));
  add_text(line, ",\"server\":");
  add_number(line, server.epoch);
  add_text(line, "},\"serverProof\":\"");
  line->size += encode_base64url(line->bytes + line->size, digest_span(&proof)).size;
  add_text(line, "\"}\n");
  return ITLS_OK;
}

static itls_fault renew(service_call *call, itls_context *context, const itls_device_config *config,
                        const compact_credential *held, itls_keyring *keyring) {
  itls_config settings;
  itls_config_init(&settings, ITLS_ROLE_CLIENT);
  settings.keyring = keyring;
  settings.alpn = itls_text("\x14itls-renew/1+compact");
  settings.client.peer_name = itls_text("itls-authority");
  settings.client.has_no_clock = true;
  TRY(service_connect(call, context, config, &settings));
  request_line line = {0};
  itls_fault fault = write_request(&line, call->link.connection, held);
  wipe_stack();
  TRY(fault);
  TRY(service_send(call, (span){line.bytes, line.size}));
  span bytes = NO_BYTES;
  TRY(service_receive(call, &bytes));
  if (bytes.size == 0) {
    return ITLS_OK;
  }
  // The connection needs no key of the old credential now, so its bytes may be overwritten.
  driver_close(&call->link, driver_now(&call->link) + driver_timeout(&call->link));
  compact_credential fresh;
  TRY(compact_decode(&fresh, bytes));
  REQUIRE(span_equal(fresh.name, held->name), BAD_CREDENTIAL);
  return check_and_save(&call->link, bytes, &fresh, itls_authority_hash(keyring->home->authority));
}

// The handshake starts with the client key at this index. The service can lead it only to a later one.
static itls_fault renew_from(itls_context *context, const itls_device_config *config,
                             const compact_credential *held, size_t index) {
  compact_credential part = {.name = held->name, .count = 1, .line = {held->line[0]}};
  span_take(&part.line[0].tables[ITLS_ROLE_CLIENT], index * table_entry_size(ITLS_ROLE_CLIENT));
  itls_keyring *keyring = NULL;
  TRY(compact_keyring(&keyring, context, &part));
  service_call call = {0};
  itls_fault fault = renew(&call, context, config, held, keyring);
  service_end(&call);
  itls_keyring_release(keyring);
  return fault;
}

// The first key works unless it is older than the service's grace period and the last has ended too, and then
// the last key is the one to try. Neither choice needs a clock.
itls_fault itls_device_renew(itls_context *context, const itls_device_config *config) {
  REQUIRE(can_call_service(config), MISUSE);
  compact_credential held;
  TRY(compact_decode(&held, config->credential));
  size_t length = key_table_length(held.line[0].tables[ITLS_ROLE_CLIENT], ITLS_ROLE_CLIENT);
  REQUIRE(length > 0, NO_KEY_FOR_ROLE);
  itls_fault fault = renew_from(context, config, &held, 0);
  return fault == ITLS_FAULT_NO_COMMON_EPOCH && length > 1 ? renew_from(context, config, &held, length - 1)
                                                           : fault;
}
