// The decoders, on damaged copies of every handshake message of every mode. A flip on the wire cannot reach
// the encrypted ones, and here each copy ends where its allocation does.
#include "handshake/messages/messages.h"
#include "harness/check.h"
#include "harness/modes.h"

// Holds each field that a decoder reports to the bounds of its message.
static void check_field(void *receiver, const itls_event *event) {
  const span *message = receiver;
  CHECK(event->type == ITLS_EVENT_TRACE_FIELD &&
        event->trace_field.offset + event->trace_field.size <= message->size);
}

static itls_fault decode_as(parse *state, uint8_t type, span message) {
  switch (type) {
  case CLIENT_HELLO:
    return decode_client_hello(state, message, &(client_hello){0});
  case SERVER_HELLO:
    return decode_server_hello(state, message, &(server_hello){0});
  case NEW_SESSION_TICKET:
    return decode_new_session_ticket(state, message, &(new_session_ticket){0});
  case END_OF_EARLY_DATA:
    return decode_end_of_early_data(state, message);
  case ENCRYPTED_EXTENSIONS:
    return decode_encrypted_extensions(state, message, &(extensions){0});
  case CERTIFICATE_REQUEST:
    return decode_certificate_request(state, message, &(extensions){0});
  case CERTIFICATE:
    return decode_certificate(state, message, &(certificate_chain){0});
  case CERTIFICATE_VERIFY:
    return decode_certificate_verify(state, message, &(certificate_verify){0});
  default:
    CHECK_NUMBER(type, FINISHED);
    return decode_finished(state, message, &(span){0});
  }
}

static itls_fault decode(span message) {
  connection_context ctx = {.config = {.on_event = check_field, .user = &message}};
  parse state = {.traced = &ctx, .origin = message.data};
  return decode_as(&state, message.data[0], message);
}

static void for_each_message(void (*examine)(span message, const char *name)) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    size_t count = 0;
    for (span rest = mode_messages(which); rest.size > 0; count++) {
      reader in = reader_start(&(parse){0}, rest);
      read_uint(&in, 1, NULL);
      span message = span_take(&rest, MESSAGE_HEADER_SIZE + read_uint(&in, 3, NULL));
      CHECK_OK(decode(keep(message)));
      examine(message, mode_name(which));
    }
    CHECK(count >= 6);
  }
}

// As in TLS 1.2, which has no retry.
static bool may_lack_extensions(span message) {
  if (message.data[0] != SERVER_HELLO) {
    return message.data[0] == CLIENT_HELLO;
  }
  server_hello hello;
  CHECK_OK(decode_server_hello(&(parse){0}, message, &hello));
  return !hello.is_retry;
}

static void resize(span message, const char *name) {
  uint8_t type = message.data[0];
  if (type == FINISHED) {
    return; // its length is the suite's, which the state machine checks
  }
  size_t accepted = 0;
  for (size_t size = MESSAGE_HEADER_SIZE; size <= message.size + 1; size++) {
    note("%s, message type %u, in %zu bytes", name, type, size);
    uint8_t *copy = scratch(size);
    span_copy(copy, (span){message.data, min_size(size, message.size)});
    itls_fault fault = decode((span){copy, size});
    CHECK(fault == ITLS_FAULT_MALFORMED_MESSAGE || (fault == ITLS_OK && size <= message.size));
    accepted += fault == ITLS_OK;
  }
  CHECK_NUMBER(accepted, may_lack_extensions(message) ? 2 : 1);
}

TEST(a_message_cut_short_or_given_a_trailing_byte_is_malformed) { for_each_message(resize); }

static bool is_decoding_fault(uint8_t type, itls_fault fault) {
  // A flipped length can make a request context, or an extension of a certificate, out of what follows it.
  if (fault == ITLS_FAULT_NOT_AS_OFFERED || fault == ITLS_FAULT_UNSOLICITED_EXTENSION) {
    return type == CERTIFICATE || type == CERTIFICATE_REQUEST;
  }
  return fault == ITLS_FAULT_MALFORMED_MESSAGE || fault == ITLS_FAULT_BAD_LEGACY_FIELD ||
         fault == ITLS_FAULT_MISPLACED_EXTENSION || fault == ITLS_FAULT_DUPLICATE_EXTENSION;
}

static void flip_each_bit(span message, const char *name) {
  uint8_t *copy = scratch_copy(message);
  for (size_t bit = (size_t)8 * MESSAGE_HEADER_SIZE; bit < 8 * message.size; bit++) {
    note("%s, message type %u, bit %zu", name, message.data[0], bit);
    copy[bit / 8] ^= (uint8_t)(1U << (bit % 8));
    itls_fault fault = decode((span){copy, message.size});
    CHECK(fault == ITLS_OK || is_decoding_fault(message.data[0], fault));
    copy[bit / 8] = message.data[bit / 8];
  }
}

TEST(no_flipped_bit_takes_a_decoder_outside_its_message) { for_each_message(flip_each_bit); }

static itls_fault decode_chain_of(size_t length) {
  buffer message = buffer_on(&library->heap);
  put_uint(&message, CERTIFICATE, 1);
  length_mark body = open_vector(&message, 3);
  put_vector(&message, 1, NO_BYTES);
  length_mark list = open_vector(&message, 3);
  for (size_t i = 0; i < length; i++) {
    put_uint(&message, 1, 3);
    put_uint(&message, 0x30, 1);
    put_vector(&message, 2, NO_BYTES);
  }
  close_vector(&message, list);
  close_vector(&message, body);
  itls_fault fault = decode(buffer_span(&message));
  buffer_free(&message);
  return fault;
}

TEST(a_chain_is_refused_before_it_outgrows_its_array) {
  CHECK_NUMBER(decode_chain_of(MAX_CHAIN_LENGTH), ITLS_OK);
  CHECK_NUMBER(decode_chain_of(MAX_CHAIN_LENGTH + 1), ITLS_FAULT_CERTIFICATE_INVALID);
}

// Extensions of unknown types, each with a body of one byte.
static itls_fault decode_types(const char *hex) {
  tape list = {0};
  for (span types = from_hex(hex); types.size > 0;) {
    tape_add(&list, span_take(&types, 2));
    tape_add_vector(&list, 2, from_hex("00"));
  }
  tape block = {0};
  tape_add_vector(&block, 2, tape_span(&list));
  reader in = reader_start(&(parse){0}, keep(tape_span(&block)));
  return read_extensions(&in, IN_CLIENT_HELLO, &(extensions){0});
}

TEST(an_unknown_extension_may_come_only_once_whatever_its_type) {
  CHECK_OK(decode_types("0a0a1a0afa0affff0fff1000"));
  CHECK_FAULT(decode_types("0a0a1a0a0a0a"), DUPLICATE_EXTENSION);
  CHECK_FAULT(decode_types("ffff0a0a1a0affff"), DUPLICATE_EXTENSION);
  CHECK_FAULT(decode_types("fa0a10001000"), DUPLICATE_EXTENSION);
}
