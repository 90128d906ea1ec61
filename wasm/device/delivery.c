#include "device/delivery.h"

#include "common/fault.h"
#include "common/reader.h"
#include "identity/name.h"
#include "record/framing.h"

enum {
  PING = 1,
  PONG = 2,
  CLOSE_CODE = 3,
  LEAVE = 4,
  ACK = 5,
  ACK_REQUEST = 6,
  END = 7,
  SKIP = 8,
  OPEN = 9,
  OPENED = 10
};
enum { DATA = 0x40, DATA_FLAGS = 0x3f };
enum { WINDOW = 4 << 20, EPOCH_ENDED = 1012 };

// The start of a control message: its first byte, and up to three integers.
typedef struct {
  uint8_t bytes[1 + (3 * MAX_PREFIX_SIZE)];
  size_t size;
} fields;

static fields fields_of(uint8_t type, const uint32_t *values, size_t count) {
  fields head = {{type}, 1};
  for (size_t i = 0; i < count; i++) {
    head.size += varint_encode(head.bytes + head.size, values[i]).size;
  }
  return head;
}

// No count on a connection without a session can reach 2^32.
static uint32_t read_count(reader *in) {
  uint32_t first = read_uint(in, 1, NULL);
  uint64_t value = first & 0x3f;
  for (uint32_t more = (1U << (first >> 6)) - 1; more > 0; more--) {
    value = value << 8 | read_uint(in, 1, NULL);
  }
  in->shared->failed |= value > UINT32_MAX;
  return (uint32_t)value;
}

// ---- Sending ----

static itls_fault write_parts(itls_connection *connection, itls_message_kind kind, span head, span body) {
  TRY(itls_begin_message(connection, kind, (uint32_t)(head.size + body.size)));
  TRY(head.size > 0 ? itls_write(connection, head.data, head.size) : ITLS_OK);
  return itls_write(connection, body.data, body.size);
}

static itls_fault write_message(delivery *self, itls_message_kind kind, span head, span body) {
  driver *link = self->driver;
  TRY(link->fault);
  return driver_conclude(link, write_parts(link->connection, kind, head, body));
}

static itls_fault send_control(delivery *self, span message) {
  return self->sending == CLOSE_NOTIFY_SENT ? ITLS_OK
                                            : write_message(self, ITLS_KIND_CONTROL, NO_BYTES, message);
}

// This side sends no request, so it has had no reply.
static void send_ack(delivery *self) {
  if (self->is_agreed) {
    fields ack =
        fields_of(ACK, (const uint32_t[]){self->handled, 0, self->taken}, self->has_stopped_reading ? 3 : 2);
    send_control(self, (span){ack.bytes, ack.size});
  }
}

itls_fault delivery_ping(delivery *self) { return send_control(self, (span){(const uint8_t[]){PING}, 1}); }

itls_fault delivery_request_ack(delivery *self) {
  return send_control(self, (span){(const uint8_t[]){ACK_REQUEST}, 1});
}

itls_fault delivery_send(delivery *self, const itls_message *message, uint8_t flags) {
  TRY(self->driver->fault);
  REQUIRE(self->sending == SENDING && (!self->peer_stopped_reading || (flags & (IS_REPLY | IS_FIRST)) != 0),
          CLOSED);
  REQUIRE(!message->is_text || text_is_valid(message->bytes), BAD_TEXT);
  uint32_t limit = itls_get_info(self->driver->connection).message_limit;
  REQUIRE(message->bytes.size <= (limit != 0 ? limit : UINT32_MAX - sizeof(fields)), MESSAGE_TOO_LARGE);
  bool is_reply = (flags & IS_REPLY) != 0;
  self->replies_sent += is_reply;
  self->sent += !is_reply;
  self->window_used += is_reply || !self->is_agreed ? 0 : message->bytes.size + MESSAGE_COST;
  if (flags == 0 || !self->is_agreed) {
    return write_message(self, message->is_text ? ITLS_KIND_TEXT : ITLS_KIND_BINARY, NO_BYTES,
                         message->bytes);
  }
  fields head = fields_of(DATA | flags | (message->is_text ? IS_TEXT : 0), &self->taken, is_reply);
  return write_message(self, ITLS_KIND_CONTROL, (span){head.bytes, head.size}, message->bytes);
}

static void send_close_notify(delivery *self) {
  driver *link = self->driver;
  self->sending = CLOSE_NOTIFY_SENT;
  if (link->fault == ITLS_OK) {
    driver_conclude(link, itls_close(link->connection));
  }
}

// Without acknowledgements there is nothing to stay for, and close_notify takes the place of `end`.
static void stop_sending(delivery *self, uint16_t code) {
  driver *link = self->driver;
  if (self->sending != SENDING || link->fault != ITLS_OK) {
    return;
  }
  const uint8_t closing[] = {CLOSE_CODE, (uint8_t)(code >> 8), (uint8_t)code};
  if (code != 0 && on_datagrams(link)) {
    driver_conclude(link, itls_set_close_message(link->connection, closing, sizeof closing));
  } else if (code != 0) {
    send_control(self, SPAN_OF(closing));
  }
  if (self->is_agreed) {
    send_control(self, (span){(const uint8_t[]){END, 0}, 2});
    self->sending = END_SENT;
  } else {
    send_close_notify(self);
  }
}

void delivery_close(delivery *self, uint16_t code) {
  self->handled = self->taken;
  self->has_stopped_reading = true;
  queue_clear(&self->inbox, self->driver->context);
  send_ack(self);
  stop_sending(self, code);
  delivery_process(self);
}

bool delivery_window_is_full(const delivery *self) {
  return self->window_used >= WINDOW && !self->peer_stopped_reading;
}

bool delivery_is_acknowledged(const delivery *self) {
  return self->peer_handled == self->sent && self->peer_replies == self->replies_sent;
}

// ---- Receiving ----

static itls_fault on_ack(delivery *self, reader *in) {
  uint32_t handled = read_count(in);
  uint32_t replies = read_count(in);
  REQUIRE(!in->shared->failed && handled >= self->peer_handled && handled <= self->sent &&
              replies >= self->peer_replies && replies <= self->replies_sent,
          UNEXPECTED_MESSAGE);
  self->peer_handled = handled;
  self->peer_replies = replies;
  self->window_used = handled == self->sent ? 0 : self->window_used;
  return ITLS_OK;
}

// Sets `is_for_application`, or else the message has done its work.
static itls_fault on_delivery_control(delivery *self, uint8_t type, reader *in, stored_message *message,
                                      bool *is_for_application) {
  if ((type & ~DATA_FLAGS) == DATA) {
    REQUIRE((type & (IS_REPLY | IS_FIRST | IS_RESENT)) == 0, UNEXPECTED_MESSAGE);
    TRY((type & HAS_ACK) != 0 ? on_ack(self, in) : ITLS_OK);
    message->flags = type & DATA_FLAGS;
    message->payload = read_bytes(in, in->rest.size, NULL);
    *is_for_application = true;
  } else if (type == ACK) {
    TRY(on_ack(self, in));
    self->peer_stopped_reading = reader_has_more(in);
  } else if (type == END) {
    self->peer_has_ended = true;
  } else if (type == SKIP) {
    message->flags = IS_SKIP;
    message->payload = NO_BYTES;
    *is_for_application = true;
  }
  // A request for an ack needs no answer, since each message is acknowledged as soon as it is handled.
  return type == OPEN || type == OPENED ? ITLS_FAULT_UNEXPECTED_MESSAGE : ITLS_OK;
}

static itls_fault on_control(delivery *self, stored_message *message, bool *is_for_application) {
  parse state = {0};
  reader in = reader_start(&state, message->payload);
  uint8_t type = (uint8_t)read_uint(&in, 1, NULL);
  if (type == PING && self->driver->fault == ITLS_OK) {
    uint32_t limit = itls_get_info(self->driver->connection).message_limit;
    message->bytes[0] = PONG;
    return send_control(self, span_take(&message->payload, limit != 0 ? limit : SIZE_MAX));
  }
  if (type == CLOSE_CODE) {
    self->close_code = (uint16_t)read_uint(&in, 2, NULL);
  } else if (type == LEAVE) {
    // What the gateway has still to send is read as before.
    self->close_code = in.rest.size >= 2 ? (uint16_t)read_uint(&in, 2, NULL) : EPOCH_ENDED;
    stop_sending(self, self->close_code);
  } else if (self->is_agreed) {
    return on_delivery_control(self, type, &in, message, is_for_application);
  }
  return ITLS_OK;
}

// Takes the message if it is for the inbox. A peer that ignores the window, or has none, is held to it too.
static itls_fault on_message(delivery *self, stored_message **owned) {
  stored_message *message = *owned;
  bool is_for_application = message->kind != ITLS_KIND_CONTROL;
  message->flags = message->kind == ITLS_KIND_TEXT ? IS_TEXT : 0;
  TRY(is_for_application ? ITLS_OK : on_control(self, message, &is_for_application));
  bool is_full = self->inbox.cost >= WINDOW;
  if (!is_for_application || self->has_stopped_reading || (is_full && on_datagrams(self->driver))) {
    return ITLS_OK;
  }
  REQUIRE(!is_full, OUT_OF_MEMORY);
  REQUIRE(message->payload.size <= self->max_message_size, MESSAGE_TOO_LARGE);
  REQUIRE(!self->peer_has_ended, UNEXPECTED_MESSAGE);
  REQUIRE((message->flags & IS_TEXT) == 0 || text_is_valid(message->payload), BAD_TEXT);
  queue_push(&self->inbox, message);
  *owned = NULL;
  return ITLS_OK;
}

void delivery_process(delivery *self) {
  driver *link = self->driver;
  while (self->arrived.first != NULL) {
    stored_message *message = queue_pop(&self->arrived);
    itls_fault fault = on_message(self, &message);
    message_free(&message, link->context);
    if (fault != ITLS_OK && link->fault == ITLS_OK) {
      driver_end(link, fault);
      queue_clear(&self->arrived, link->context);
    }
  }
  if (self->sending == END_SENT && self->has_stopped_reading &&
      (self->peer_has_ended || link->peer_has_closed)) {
    send_close_notify(self);
  }
}

bool delivery_next(delivery *self) {
  do {
    message_free(&self->current, self->driver->context);
    if (self->handled != self->taken) {
      self->handled = self->taken;
      send_ack(self);
    }
    self->current = queue_pop(&self->inbox);
    self->taken += self->current != NULL;
  } while (self->current != NULL && self->current->flags == IS_SKIP);
  return self->current != NULL;
}

void delivery_release(delivery *self) {
  itls_context *context = self->driver->context;
  message_free(&self->partial, context);
  message_free(&self->current, context);
  queue_clear(&self->arrived, context);
  queue_clear(&self->inbox, context);
}
