#include "ports/wasm/options.h"

#include "common/reader.h"

typedef enum {
  AS_NUMBER,
  AS_FLAG,
  AS_BYTES,
  AS_U16_LIST,
  AS_U8_LIST,
  AS_PSK,
  AS_CERTIFICATES_FLAG,
  AS_P256_FLAG,
} option_form;

typedef struct {
  uint16_t offset;
  uint8_t form;
  uint8_t size; // of a list
} option_place;

#define MEMBER(member) (((itls_config *)NULL)->member)
#define FORM_OF(member)                                                                                      \
  _Generic(MEMBER(member),                                                                                   \
      bool: AS_FLAG,                                                                                         \
      const itls_certificate_callbacks *: AS_CERTIFICATES_FLAG,                                              \
      itls_p256: AS_P256_FLAG,                                                                               \
      default: AS_NUMBER)
// The name is the one in ts/engine/abi.ts, which lists them in this order. A test compares the two.
#define NUMBER(name, member) {offsetof(itls_config, member), FORM_OF(member), 0}
#define BYTES(name, member, form) {offsetof(itls_config, member), form, sizeof MEMBER(member)}

static const option_place PLACES[] = {
    NUMBER("scheme", client.scheme),
    NUMBER("first-contact", first_contact),
    NUMBER("clock-untrusted", client.has_no_clock),
    NUMBER("clock-tolerance", clock_tolerance_seconds),
    NUMBER("ticket-lifetime", server.ticket_lifetime_seconds),
    NUMBER("ticket-window", server.ticket_window_seconds),
    NUMBER("contact-window", server.contact_window_seconds),
    NUMBER("max-early-data", server.max_early_data),
    NUMBER("max-message", max_message_size),
    NUMBER("key-update-after", key_update_after),
    NUMBER("host-aead-from", aes_gcm_from_size),
    NUMBER("key-log", logs_keys),
    NUMBER("trace", traces),
    NUMBER("client-certificate", server.client_certificate),
    NUMBER("fill-key-share", client.fills_key_share),
    NUMBER("middlebox", client.middlebox_mode),
    NUMBER("find-psk", server.finds_psks),
    NUMBER("resumption-lifetime", resumption_lifetime_seconds),
    NUMBER("max-puzzle", client.max_puzzle_bits),
    NUMBER("stateless-tickets", server.stateless_tickets),
    NUMBER("grace", server.grace_seconds),
    NUMBER("mtu", datagram.mtu),
    NUMBER("retransmission", datagram.retransmission),
    NUMBER("network-ms", datagram.network_ms),
    NUMBER("compute-ms", datagram.compute_ms),
    NUMBER("slow", datagram.is_slow),
    NUMBER("connection-ids", datagram.uses_connection_ids),
    NUMBER("unproved-path", datagram.is_path_unproved),
    NUMBER("delivery", delivery),
    NUMBER("latest-served", server.latest_served),
    NUMBER("defer-agreement", server.defers_agreement),
    NUMBER("show-name", client.shows_name),
    NUMBER("certificates", certificates.callbacks),
    NUMBER("p256", p256),
    NUMBER("post-quantum", post_quantum),
    NUMBER("max-record", max_record_size),
    BYTES("alpn", alpn, AS_BYTES),
    BYTES("peer-name", client.peer_name, AS_BYTES),
    BYTES("peer-authority", client.peer_authority, AS_BYTES),
    BYTES("ticket", client.ticket, AS_BYTES),
    BYTES("watermark", client.watermark, AS_BYTES),
    BYTES("redial", client.redial, AS_BYTES),
    BYTES("sealing-keys", sealing_keys, AS_BYTES),
    BYTES("server-name", client.host_name, AS_BYTES),
    BYTES("certificates", certificates.chain, AS_BYTES),
    BYTES("psk-identity", client.psk_identity, AS_BYTES),
    BYTES("connection-id", datagram.connection_id, AS_BYTES),
    BYTES("address", datagram.peer_address, AS_BYTES),
    BYTES("suites", suites, AS_U16_LIST),
    BYTES("signature-schemes", certificates.signature_schemes, AS_U16_LIST),
    BYTES("resumption", resumption, AS_U8_LIST),
    BYTES("psk", client.psk, AS_PSK),
};

itls_psk decode_psk(itls_bytes bytes) {
  reader in = reader_start(&(parse){0}, bytes);
  itls_psk psk = {.suite = (uint16_t)read_uint(&in, 2, NULL)};
  psk.modes = (uint8_t)read_uint(&in, 1, NULL);
  psk.max_early_data = read_uint(&in, 4, NULL);
  psk.key = read_vector(&in, 1, 1, NULL);
  return reader_end(&in) ? psk : (itls_psk){0};
}

// Each item of `width` bytes becomes an element of `element_size`. WebAssembly is little-endian.
static bool set_list(uint8_t *array, size_t array_size, size_t element_size, itls_bytes list, size_t width) {
  reader in = reader_start(&(parse){0}, list);
  for (size_t at = 0; at < array_size; at += element_size) {
    uint32_t item = reader_has_more(&in) ? read_uint(&in, width, NULL) : 0;
    memcpy(array + at, &item, element_size);
  }
  return reader_end(&in);
}

static bool apply(itls_config *config, const option_place *place, itls_bytes value) {
  void *member = (uint8_t *)config + place->offset;
  switch ((option_form)place->form) {
  case AS_NUMBER:
    *(uint32_t *)member = value.size;
    return true;
  case AS_FLAG:
    *(bool *)member = value.size != 0;
    return true;
  case AS_CERTIFICATES_FLAG:
    port_allow_certificates(config, value.size != 0);
    return true;
  case AS_P256_FLAG:
    port_allow_p256(config, value.size != 0);
    return true;
  case AS_BYTES:
    *(itls_bytes *)member = value;
    return true;
  case AS_PSK:
    *(itls_psk *)member = decode_psk(value);
    return true;
  case AS_U16_LIST:
    return set_list(member, place->size, sizeof(uint16_t), value, 2);
  case AS_U8_LIST:
    return set_list(member, place->size, sizeof(itls_resumption), value, 1);
  }
  return false;
}

bool apply_options(itls_config *config, const flat_option *options, size_t count) {
  for (const flat_option *each = options; each < options + count; each++) {
    if (each->option >= sizeof PLACES / sizeof *PLACES ||
        !apply(config, &PLACES[each->option], each->value)) {
      return false;
    }
  }
  port_add_callbacks(config);
  return true;
}
