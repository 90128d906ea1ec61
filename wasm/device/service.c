#include "device/service.h"

#include "common/fault.h"
#include "common/reader.h"

enum { NOT_DUE = 0, CREDENTIAL = 1, REFUSAL = 2 };
enum { DEFAULT_MAX_CREDENTIAL_SIZE = 65536 };

static itls_fault begin_body(service_call *call) {
  uint32_t limit = call->link.config->max_message_size;
  reader in = reader_start(&(parse){0}, (span){call->header + 1, REPLY_HEADER_SIZE - 1});
  uint32_t size = read_uint(&in, 4, NULL);
  REQUIRE(call->header[0] <= REFUSAL && (size == 0) == (call->header[0] == NOT_DUE), UNEXPECTED_MESSAGE);
  REQUIRE(size <= (limit != 0 ? limit : DEFAULT_MAX_CREDENTIAL_SIZE), MESSAGE_TOO_LARGE);
  if (size > 0) {
    call->body = itls_allocate(call->link.context, size);
    REQUIRE(call->body != NULL, OUT_OF_MEMORY);
  }
  call->body_size = size;
  return ITLS_OK;
}

static itls_fault on_data(service_call *call, span data) {
  if (call->header_filled < REPLY_HEADER_SIZE) {
    span part = span_take(&data, REPLY_HEADER_SIZE - call->header_filled);
    span_copy(call->header + call->header_filled, part);
    call->header_filled += part.size;
    TRY(call->header_filled == REPLY_HEADER_SIZE ? begin_body(call) : ITLS_OK);
  }
  REQUIRE(data.size <= call->body_size - call->body_filled, UNEXPECTED_MESSAGE);
  if (data.size > 0) {
    span_copy(call->body + call->body_filled, data);
    call->body_filled += data.size;
  }
  return ITLS_OK;
}

static void on_event(void *owner, const itls_event *event) {
  service_call *call = owner;
  if (event->type == ITLS_EVENT_DATA && call->link.fault == ITLS_OK) {
    call->link.fault = on_data(call, event->data.bytes);
  }
}

itls_fault service_connect(service_call *call, itls_context *context, const itls_device_config *config,
                           itls_config *settings) {
  driver *link = &call->link;
  *link = (driver){.context = context, .config = config, .owner = call, .on_event = on_event};
  settings->max_record_size = SMALL_RECORD_SIZE;
  TRY(driver_new_connection(link, settings));
  TRY(driver_conclude(link, itls_start(link->connection)));
  return driver_handshake(link);
}

itls_fault service_send(service_call *call, span line) {
  TRY(call->link.fault);
  return driver_conclude(&call->link, itls_write(call->link.connection, line.data, line.size));
}

static itls_fault fault_for_code(span code) {
  static const struct {
    const char *code;
    itls_fault fault;
  } REFUSALS[] = {{"revoked", ITLS_FAULT_REVOKED},
                  {"invalid-token", ITLS_FAULT_TOKEN_ENDED},
                  {"access-denied", ITLS_FAULT_ACCESS_DENIED},
                  {"overloaded", ITLS_FAULT_OVERLOADED}};
  for (size_t i = 0; i < sizeof REFUSALS / sizeof REFUSALS[0]; i++) {
    if (span_equal(code, itls_text(REFUSALS[i].code))) {
      return REFUSALS[i].fault;
    }
  }
  return ITLS_FAULT_SERVICE_FAILED;
}

static bool has_reply(const service_call *call) {
  return call->header_filled == REPLY_HEADER_SIZE && call->body_filled == call->body_size;
}

itls_fault service_receive(service_call *call, span *credential) {
  driver *link = &call->link;
  uint64_t deadline = driver_now(link) + driver_timeout(link);
  while (link->fault == ITLS_OK && !has_reply(call)) {
    REQUIRE(!link->peer_has_closed, CONNECTION_LOST);
    REQUIRE(driver_now(link) < deadline, TIMEOUT);
    driver_poll(link, deadline);
  }
  TRY(link->fault);
  *credential = (span){call->body, call->body_size};
  return call->header[0] == REFUSAL ? fault_for_code(*credential) : ITLS_OK;
}

// The service closes once it has acted on the last line, so a token is spent by the time this returns.
void service_end(service_call *call) {
  driver *link = &call->link;
  if (has_reply(call) && link->connection != NULL) {
    driver_close(link, driver_now(link) + driver_timeout(link));
  }
  driver_end(link, ITLS_OK);
  itls_release(link->context, call->body, call->body_size);
}
