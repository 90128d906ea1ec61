#include "handshake/config.h"

#include "common/fault.h"
#include "handshake/handshake.h"

void itls_config_init(itls_config *config, itls_role role) {
  static const uint16_t BEST_FIRST[] = {ITLS_CHACHA20_POLY1305_SHA256, ITLS_AES_128_GCM_SHA256,
                                        ITLS_AES_256_GCM_SHA384, ITLS_AES_128_CCM_SHA256};
  *config = (itls_config){
      .role = role,
      .post_quantum = ITLS_WITH_POST_QUANTUM && role == ITLS_ROLE_SERVER ? ITLS_POST_QUANTUM_PREFER
                                                                         : ITLS_POST_QUANTUM_OFF,
      .clock_tolerance_seconds = 300,
      .max_message_size = 1 << 24,
      .resumption_lifetime_seconds = 86400,
      .client = {.scheme = ITLS_SCHEME_SCK, .max_puzzle_bits = 22},
      .server = {.ticket_lifetime_seconds = 86400,
                 .ticket_window_seconds = 30,
                 .contact_window_seconds = 30,
                 .max_early_data = BASE_EARLY_DATA_LIMIT},
      .datagram = {.network_ms = 400, .compute_ms = 5000},
  };
  size_t count = 0;
  for (size_t i = 0; i < sizeof BEST_FIRST / sizeof *BEST_FIRST; i++) {
    if (suite_by_id(BEST_FIRST[i]) != NULL) {
      config->suites[count++] = BEST_FIRST[i];
    }
  }
}

size_t config_suite_count(const itls_config *config) {
  size_t count = 0;
  while (count < ITLS_MAX_SUITES && config->suites[count] != 0) {
    count++;
  }
  return count;
}

bool config_has_suite(const itls_config *config, uint16_t suite) {
  for (size_t i = 0; i < config_suite_count(config); i++) {
    if (config->suites[i] == suite) {
      return true;
    }
  }
  return false;
}

span config_resumption_kinds(const itls_config *config, uint8_t out[ITLS_RESUMPTION_KINDS]) {
  size_t count = 0;
  for (; count < ITLS_RESUMPTION_KINDS && config->resumption[count] != ITLS_RESUMPTION_NONE; count++) {
    out[count] = (uint8_t)config->resumption[count];
  }
  return (span){out, count};
}

bool config_allows_resumption(const itls_config *config, itls_resumption kind) {
  uint8_t kinds[ITLS_RESUMPTION_KINDS];
  return list_has_u8(config_resumption_kinds(config, kinds), (uint8_t)kind);
}

static itls_fault check_lists(const itls_config *config) {
  REQUIRE(config_suite_count(config) > 0, MISUSE);
  for (size_t i = 0; i < config_suite_count(config); i++) {
    REQUIRE(config->suites[i] >= ITLS_AES_128_GCM_SHA256 && config->suites[i] <= ITLS_AES_128_CCM_8_SHA256,
            MISUSE);
    REQUIRE(suite_by_id(config->suites[i]) != NULL, NOT_BUILT);
  }
  for (size_t i = 0; i < ITLS_RESUMPTION_KINDS; i++) {
    REQUIRE((unsigned)config->resumption[i] <= ITLS_RESUMPTION_CLIENT_OFFLOAD, MISUSE);
  }
  REQUIRE(list_of_names_is_valid(config->alpn) && config->sealing_keys.size % ITLS_SEALING_KEY_SIZE == 0,
          MISUSE);
  return ITLS_OK;
}

static itls_fault check_datagrams(const itls_datagram_config *datagram) {
  REQUIRE(ITLS_WITH_DATAGRAMS, NOT_BUILT);
  REQUIRE(datagram->mtu >= ITLS_MIN_MTU && datagram->mtu <= ITLS_MAX_MTU && datagram->network_ms > 0, MISUSE);
  REQUIRE((unsigned)datagram->retransmission <= ITLS_RETRANSMISSION_DOUBLING, MISUSE);
  REQUIRE(datagram->connection_id.size <= ITLS_MAX_CONNECTION_ID_SIZE, MISUSE);
  return ITLS_OK;
}

static itls_fault check_certificates(const itls_certificate_config *certificates) {
  const itls_certificate_callbacks *callbacks = certificates->callbacks;
  REQUIRE(ITLS_WITH_CERTIFICATES, NOT_BUILT);
  REQUIRE(callbacks->verify_chain != NULL && callbacks->verify_signature != NULL, MISUSE);
  REQUIRE(certificates->signature_schemes[0] == 0 ||
              (callbacks->sign != NULL && certificates->chain.size > 0),
          MISUSE);
  return ITLS_OK;
}

// Neither first-contact data nor psk_ke has a key exchange to rest on.
static itls_fault check_post_quantum(const itls_config *config) {
  REQUIRE((unsigned)config->post_quantum <= ITLS_POST_QUANTUM_REQUIRE, MISUSE);
  REQUIRE(ITLS_WITH_POST_QUANTUM || config->post_quantum == ITLS_POST_QUANTUM_OFF, NOT_BUILT);
  bool has_only_psk_ke = config->keyring == NULL && config->client.psk.modes == ITLS_PSK_KE;
  REQUIRE(config->post_quantum != ITLS_POST_QUANTUM_REQUIRE || (!config->first_contact && !has_only_psk_ke),
          MISUSE);
  return ITLS_OK;
}

// A client needs a way to know its server.
static itls_fault check_client(const itls_config *config) {
  const itls_client_config *client = &config->client;
  REQUIRE(scheme_by_id(client->scheme) != NULL, MISUSE);
  if (config->keyring != NULL) {
    REQUIRE(name_is_valid(client->peer_name), BAD_NAME);
    REQUIRE(client->redial.size == 0 || client->redial.size == ITLS_REDIAL_SIZE, MISUSE);
  } else if (client->psk.key.size > 0) {
    pre_shared_key psk;
    bool is_valid = psk_from_external(&psk, &client->psk);
    itls_wipe(&psk, sizeof psk);
    REQUIRE(is_valid && client->psk_identity.size > 0, MISUSE);
  } else {
    REQUIRE(config->certificates.callbacks != NULL, MISUSE);
  }
  return ITLS_OK;
}

itls_fault config_check(const itls_config *config, const itls_context *context) {
  const itls_keyring *keyring = config->keyring;
  REQUIRE((unsigned)config->role <= ITLS_ROLE_SERVER && config->on_event != NULL, MISUSE);
  REQUIRE((unsigned)config->delivery <= ITLS_DELIVERY_SESSION, MISUSE);
  REQUIRE(keyring == NULL || (keyring->sealed && keyring->context == context), MISUSE);
  REQUIRE(ITLS_WITH_SERVER || config->role == ITLS_ROLE_CLIENT, NOT_BUILT);
  REQUIRE(ITLS_WITH_TRACE || (!config->traces && !config->logs_keys), NOT_BUILT);
  REQUIRE(config->max_record_size == 0 || (config->max_record_size >= ITLS_MIN_RECORD_SIZE &&
                                           config->max_record_size <= ITLS_MAX_RECORD_SIZE),
          MISUSE);
  TRY(check_lists(config));
  TRY(check_post_quantum(config));
  TRY(config->datagram.mtu == 0 ? ITLS_OK : check_datagrams(&config->datagram));
  TRY(config->certificates.callbacks == NULL ? ITLS_OK : check_certificates(&config->certificates));
  return config->role == ITLS_ROLE_CLIENT ? check_client(config) : ITLS_OK;
}

// Every itls_bytes in a configuration.
static const uint16_t BORROWED[] = {
    offsetof(itls_config, alpn),
    offsetof(itls_config, sealing_keys),
    offsetof(itls_config, client.peer_name),
    offsetof(itls_config, client.peer_authority),
    offsetof(itls_config, client.ticket),
    offsetof(itls_config, client.watermark),
    offsetof(itls_config, client.redial),
    offsetof(itls_config, client.host_name),
    offsetof(itls_config, client.psk_identity),
    offsetof(itls_config, client.psk.key),
    offsetof(itls_config, datagram.connection_id),
    offsetof(itls_config, datagram.peer_address),
    offsetof(itls_config, certificates.chain),
};

enum { BORROWED_COUNT = sizeof BORROWED / sizeof *BORROWED };

static span *borrowed(itls_config *config, size_t index) {
  return (span *)((uint8_t *)config + BORROWED[index]);
}

itls_fault config_keep_bytes(itls_config *config, buffer *storage) {
  size_t total = 0;
  for (size_t i = 0; i < BORROWED_COUNT; i++) {
    REQUIRE(borrowed(config, i)->size <= SIZE_MAX - total, MISUSE);
    total += borrowed(config, i)->size;
  }
  uint8_t *next = put_space(storage, total);
  REQUIRE(next != NULL, OUT_OF_MEMORY);
  for (size_t i = 0; i < BORROWED_COUNT; i++) {
    span *bytes = borrowed(config, i);
    span_copy(next, *bytes);
    bytes->data = next;
    next += bytes->size;
  }
  return ITLS_OK;
}

void config_drop_bytes(itls_config *config, buffer *storage) {
  for (size_t i = 0; i < BORROWED_COUNT; i++) {
    *borrowed(config, i) = NO_BYTES;
  }
  buffer_free(storage);
}
