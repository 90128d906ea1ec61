#include "handshake/messages/messages.h"

#include "common/fault.h"

// SHA-256("HelloRetryRequest"), RFC 8446, section 4.1.3.
static const uint8_t RETRY_RANDOM[RANDOM_SIZE] = {
    0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11, 0xbe, 0x1d, 0x8c, 0x02, 0x1e, 0x65, 0xb8, 0x91,
    0xc2, 0xa2, 0x11, 0x16, 0x7a, 0xbb, 0x8c, 0x5e, 0x07, 0x9e, 0x09, 0xe2, 0xc8, 0xa8, 0x33, 0x9c,
};

enum { MAX_SESSION_ID = 32 };

// RFC 8446, appendix D.5: the one legacy_version that is not ignored.
enum { SSL_3_0 = 0x0300 };

// Whoever reassembled the message has checked its length, and whoever dispatched it, its type.
static reader read_header(parse *state, span message) {
  reader in = reader_start(state, message);
  read_uint(&in, 1, "msg_type");
  read_uint(&in, 3, "length");
  return in;
}

static length_mark open_message(buffer *out, message_type type) {
  put_uint(out, type, 1);
  return open_vector(out, 3);
}

static itls_fault read_last_extensions(reader *in, extension_place place, extensions *out) {
  // A hello from before TLS 1.3 may end here. It is refused later, for its version.
  bool is_hello = (place & (IN_CLIENT_HELLO | IN_SERVER_HELLO)) != 0;
  if (!is_hello || reader_has_more(in)) {
    TRY(read_extensions(in, place, out));
  }
  REQUIRE(reader_end(in), MALFORMED_MESSAGE);
  return ITLS_OK;
}

itls_fault decode_client_hello(parse *state, span message, client_hello *out) {
  reader in = read_header(state, message);
  *out = (client_hello){0};
  out->legacy_version = (uint16_t)read_uint(&in, 2, "legacy_version");
  out->random = read_bytes(&in, RANDOM_SIZE, "random");
  out->session_id = read_vector(&in, 1, 0, "legacy_session_id");
  span old_cookie = state->is_datagram ? read_vector(&in, 1, 0, "legacy_cookie") : NO_BYTES;
  out->suites = read_vector(&in, 2, 2, "cipher_suites");
  span compression = read_vector(&in, 1, 1, "legacy_compression_methods");
  TRY(read_last_extensions(&in, IN_CLIENT_HELLO, &out->ext));
  REQUIRE(out->session_id.size <= MAX_SESSION_ID && out->suites.size % 2 == 0, MALFORMED_MESSAGE);
  REQUIRE(out->legacy_version != SSL_3_0, NO_COMMON_VERSION);
  REQUIRE(compression.size == 1 && compression.data[0] == 0 && old_cookie.size == 0, BAD_LEGACY_FIELD);
  return ITLS_OK;
}

void encode_client_hello(buffer *out, const client_hello *hello) {
  length_mark body = open_message(out, CLIENT_HELLO);
  put_uint(out, hello->legacy_version, 2);
  put_bytes(out, hello->random);
  put_vector(out, 1, hello->session_id);
  put_uint(out, 0, hello->is_datagram); // an empty legacy_cookie
  put_vector(out, 2, hello->suites);
  put_uint(out, 0x0100, 2); // one compression method: none
  put_extensions(out, IN_CLIENT_HELLO, &hello->ext);
  close_vector(out, body);
}

itls_fault decode_server_hello(parse *state, span message, server_hello *out) {
  reader in = read_header(state, message);
  *out = (server_hello){0};
  out->legacy_version = (uint16_t)read_uint(&in, 2, "legacy_version");
  out->is_retry =
      span_equal((span){in.rest.data, min_size(in.rest.size, RANDOM_SIZE)}, SPAN_OF(RETRY_RANDOM));
  out->random = read_bytes(&in, RANDOM_SIZE, out->is_retry ? "retry_random" : "random");
  out->session_id = read_vector(&in, 1, 0, "legacy_session_id_echo");
  out->suite = (uint16_t)read_uint(&in, 2, "cipher_suite");
  uint32_t compression = read_uint(&in, 1, "legacy_compression_method");
  TRY(read_last_extensions(&in, out->is_retry ? IN_RETRY : IN_SERVER_HELLO, &out->ext));
  REQUIRE(out->session_id.size <= MAX_SESSION_ID, MALFORMED_MESSAGE);
  REQUIRE(out->legacy_version != SSL_3_0, NO_COMMON_VERSION);
  REQUIRE(compression == 0, BAD_LEGACY_FIELD);
  return ITLS_OK;
}

void encode_server_hello(buffer *out, const server_hello *hello) {
  length_mark body = open_message(out, SERVER_HELLO);
  put_uint(out, hello->legacy_version, 2);
  put_bytes(out, hello->is_retry ? SPAN_OF(RETRY_RANDOM) : hello->random);
  put_vector(out, 1, hello->session_id);
  put_uint(out, hello->suite, 2);
  put_uint(out, 0, 1);
  put_extensions(out, hello->is_retry ? IN_RETRY : IN_SERVER_HELLO, &hello->ext);
  close_vector(out, body);
}

itls_fault decode_encrypted_extensions(parse *state, span message, extensions *out) {
  reader in = read_header(state, message);
  *out = (extensions){0};
  return read_last_extensions(&in, IN_ENCRYPTED_EXTENSIONS, out);
}

void encode_encrypted_extensions(buffer *out, const extensions *ext) {
  length_mark body = open_message(out, ENCRYPTED_EXTENSIONS);
  put_extensions(out, IN_ENCRYPTED_EXTENSIONS, ext);
  close_vector(out, body);
}

itls_fault decode_new_session_ticket(parse *state, span message, new_session_ticket *out) {
  reader in = read_header(state, message);
  *out = (new_session_ticket){0};
  out->lifetime = read_uint(&in, 4, "ticket_lifetime");
  out->age_add = read_uint(&in, 4, "ticket_age_add");
  out->nonce = read_vector(&in, 1, 0, "ticket_nonce");
  out->ticket = read_vector(&in, 2, 1, "ticket");
  return read_last_extensions(&in, IN_TICKET, &out->ext);
}

void encode_new_session_ticket(buffer *out, const new_session_ticket *ticket) {
  length_mark body = open_message(out, NEW_SESSION_TICKET);
  put_uint(out, ticket->lifetime, 4);
  put_uint(out, ticket->age_add, 4);
  put_vector(out, 1, ticket->nonce);
  put_vector(out, 2, ticket->ticket);
  put_extensions(out, IN_TICKET, &ticket->ext);
  close_vector(out, body);
}

// There is no authentication after the handshake, so every certificate_request_context is empty.

itls_fault decode_certificate_request(parse *state, span message, extensions *out) {
  reader in = read_header(state, message);
  *out = (extensions){0};
  span request_context = read_vector(&in, 1, 0, "certificate_request_context");
  TRY(read_last_extensions(&in, IN_CERTIFICATE_REQUEST, out));
  REQUIRE(request_context.size == 0, NOT_AS_OFFERED);
  return ITLS_OK;
}

void encode_certificate_request(buffer *out, const extensions *ext) {
  length_mark body = open_message(out, CERTIFICATE_REQUEST);
  put_vector(out, 1, NO_BYTES);
  put_extensions(out, IN_CERTIFICATE_REQUEST, ext);
  close_vector(out, body);
}

itls_fault decode_certificate(parse *state, span message, certificate_chain *out) {
  reader in = read_header(state, message);
  *out = (certificate_chain){0};
  span request_context = read_vector(&in, 1, 0, "certificate_request_context");
  reader list = read_nested(&in, 3, 0, "certificate_list");
  while (reader_has_more(&list)) {
    REQUIRE(out->length < MAX_CHAIN_LENGTH, CERTIFICATE_INVALID);
    out->certificates[out->length++] = read_vector(&list, 3, 1, "cert_data");
    // Neither OCSP nor timestamps are ever asked for.
    REQUIRE(read_vector(&list, 2, 0, "extensions").size == 0, UNSOLICITED_EXTENSION);
  }
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  REQUIRE(request_context.size == 0, NOT_AS_OFFERED);
  return ITLS_OK;
}

void encode_certificate(buffer *out, span chain) {
  length_mark body = open_message(out, CERTIFICATE);
  put_vector(out, 1, NO_BYTES);
  length_mark list = open_vector(out, 3);
  parse state = {0};
  for (reader in = reader_start(&state, chain); reader_has_more(&in);) {
    put_vector(out, 3, read_vector(&in, 3, 1, NULL));
    put_vector(out, 2, NO_BYTES);
  }
  close_vector(out, list);
  close_vector(out, body);
}

itls_fault decode_certificate_verify(parse *state, span message, certificate_verify *out) {
  reader in = read_header(state, message);
  out->scheme = (uint16_t)read_uint(&in, 2, "algorithm");
  out->signature = read_vector(&in, 2, 0, "signature");
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  return ITLS_OK;
}

void encode_certificate_verify(buffer *out, const certificate_verify *verify) {
  length_mark body = open_message(out, CERTIFICATE_VERIFY);
  put_uint(out, verify->scheme, 2);
  put_vector(out, 2, verify->signature);
  close_vector(out, body);
}

itls_fault decode_end_of_early_data(parse *state, span message) {
  reader in = read_header(state, message);
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  return ITLS_OK;
}

itls_fault decode_finished(parse *state, span message, span *verify_data) {
  reader in = read_header(state, message);
  *verify_data = read_bytes(&in, in.rest.size, "verify_data");
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  return ITLS_OK;
}

itls_fault decode_key_update(parse *state, span message, bool *requested) {
  reader in = read_header(state, message);
  uint32_t request = read_uint(&in, 1, "request_update");
  REQUIRE(reader_end(&in), MALFORMED_MESSAGE);
  REQUIRE(request <= 1, BAD_KEY_UPDATE);
  *requested = request == 1;
  return ITLS_OK;
}

void encode_message(buffer *out, message_type type, span body) {
  put_uint(out, type, 1);
  put_vector(out, 3, body);
}

// The fields come from the real decoders, so a trace cannot drift from what is parsed. A malformed message is
// traced as far as it can be read.
void trace_message(const connection_context *from, bool sent, itls_level level, span message) {
  if (!is_traced(from)) {
    return;
  }
  emit(from, &(itls_event){ITLS_EVENT_TRACE_MESSAGE, .trace_message = {message, level, sent}});
  parse state = {.is_datagram = uses_datagrams(from), .traced = from, .origin = message.data};
  switch (message.data[0]) {
  case CLIENT_HELLO:
    decode_client_hello(&state, message, &(client_hello){0});
    break;
  case SERVER_HELLO:
    decode_server_hello(&state, message, &(server_hello){0});
    break;
  case NEW_SESSION_TICKET:
    decode_new_session_ticket(&state, message, &(new_session_ticket){0});
    break;
  case ENCRYPTED_EXTENSIONS:
    decode_encrypted_extensions(&state, message, &(extensions){0});
    break;
  case CERTIFICATE_REQUEST:
    decode_certificate_request(&state, message, &(extensions){0});
    break;
  case CERTIFICATE:
    decode_certificate(&state, message, &(certificate_chain){0});
    break;
  case CERTIFICATE_VERIFY:
    decode_certificate_verify(&state, message, &(certificate_verify){0});
    break;
  case FINISHED:
    decode_finished(&state, message, &(span){0});
    break;
  case KEY_UPDATE:
    decode_key_update(&state, message, &(bool){false});
    break;
  default:
    read_header(&state, message);
  }
}
