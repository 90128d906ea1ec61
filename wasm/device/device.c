// The calls of itls/device.h that make and use a connection. All the waiting is here.
#include "common/fault.h"
#include "device/delivery.h"
#include "device/saved.h"
#include "identity/keyring.h"
#include "identity/name.h"

enum {
  DEFAULT_MAX_MESSAGE_SIZE = 4096,
  PINGS_ON_DATAGRAMS = 8,
  // Input that has already come is read for this long past a deadline, so that a wait of 0 gets a whole
  // message.
  OVERTIME_MS = 100,
};

struct itls_device {
  itls_context *context;
  itls_device_config config;
  itls_keyring *keyring;
  saved_state saved[2]; // the ticket and the watermark, by itls_save_kind

  bool is_connected; // from a connect until its close
  driver link;
  delivery messages;
  itls_mode mode;
  itls_early_data early_data;
  bool owes_reply;
  uint64_t first_ping_at; // of those that have had no answer, or 0
  uint64_t next_ping_at;
};

// Storage that fails costs no connection. The program's own callback knows of the failure.
static void save(itls_device *device, itls_save_kind kind, span content) {
  saved_state *state = &device->saved[kind];
  if (saved_set(state, device->context, content) == ITLS_OK && device->config.save != NULL) {
    device->config.save(device->config.user, kind, saved_bytes(state));
  }
}

// A ticket is good once. It is given up only now, so that a gateway that is down does not cost it.
static void spend_ticket(void *owner) {
  itls_device *device = owner;
  if (device->saved[ITLS_SAVE_TICKET].size > 0) {
    save(device, ITLS_SAVE_TICKET, NO_BYTES);
  }
}

// A clock already keeps a device from old epochs, so with one authority there is nothing to go back to.
static bool needs_watermark(const itls_device *device) {
  return device->config.unix_seconds == NULL || device->keyring->entries->next != NULL;
}

static void on_event(void *owner, const itls_event *event) {
  itls_device *device = owner;
  if (event->type == ITLS_EVENT_TICKET) {
    save(device, ITLS_SAVE_TICKET, event->ticket.lifetime_seconds > 0 ? event->ticket.state : NO_BYTES);
  } else if (event->type == ITLS_EVENT_WATERMARK && needs_watermark(device)) {
    save(device, ITLS_SAVE_WATERMARK, event->watermark.state);
  } else if (device->link.fault == ITLS_OK) {
    delivery *messages = &device->messages;
    device->link.fault = gather_message(&messages->arrived, &messages->partial, device->context, event);
  }
}

static void drop_connection(itls_device *device) {
  if (device->is_connected) {
    driver_end(&device->link, ITLS_OK);
    delivery_release(&device->messages);
    device->is_connected = false;
  }
}

static itls_fault load(itls_device *device) {
  const itls_device_config *config = &device->config;
  span content = NO_BYTES;
  TRY(itls_keyring_load(&device->keyring, device->context, config->credential));
  if (needs_watermark(device)) {
    REQUIRE(saved_decode(config->watermark, &content), BAD_WATERMARK);
    TRY(saved_set(&device->saved[ITLS_SAVE_WATERMARK], device->context, content));
  }
  if (saved_decode(config->ticket, &content)) {
    TRY(saved_set(&device->saved[ITLS_SAVE_TICKET], device->context, content));
  }
  return ITLS_OK;
}

itls_fault itls_device_new(itls_device **out, itls_context *context, const itls_device_config *config) {
  REQUIRE(driver_config_is_whole(config) && config->peer != NULL, MISUSE);
  REQUIRE(name_is_valid(itls_text(config->peer)), BAD_NAME);
  itls_device *device = itls_allocate(context, sizeof *device);
  REQUIRE(device != NULL, OUT_OF_MEMORY);
  device->context = context;
  device->config = *config;
  itls_fault fault = load(device);
  if (fault == ITLS_OK) {
    *out = device;
  } else {
    itls_device_free(device);
  }
  return fault;
}

void itls_device_free(itls_device *device) {
  if (device != NULL) {
    drop_connection(device);
    saved_set(&device->saved[ITLS_SAVE_TICKET], device->context, NO_BYTES);
    saved_set(&device->saved[ITLS_SAVE_WATERMARK], device->context, NO_BYTES);
    itls_keyring_release(device->keyring);
    itls_release(device->context, device, sizeof *device);
  }
}

itls_device_status itls_device_get_status(const itls_device *device) {
  return (itls_device_status){
      .mode = device->mode,
      .early_data = device->early_data,
      .acknowledges = device->messages.is_agreed,
      .sent = device->messages.sent,
      .handled = device->messages.peer_handled,
      .close_code = device->messages.close_code,
      .alert = device->link.alert,
      .is_alert_authenticated = device->link.is_alert_authenticated,
  };
}

// ---- Connecting ----

static itls_fault new_connection(itls_device *device, span redial) {
  const itls_device_config *config = &device->config;
  itls_config settings;
  itls_config_init(&settings, ITLS_ROLE_CLIENT);
  settings.keyring = device->keyring;
  settings.client.peer_name = itls_text(config->peer);
  settings.client.ticket = saved_content(&device->saved[ITLS_SAVE_TICKET]);
  settings.client.watermark = saved_content(&device->saved[ITLS_SAVE_WATERMARK]);
  settings.client.redial = redial;
  settings.max_message_size =
      config->max_message_size != 0 ? config->max_message_size : DEFAULT_MAX_MESSAGE_SIZE;
  settings.delivery = on_datagrams(&device->link) ? ITLS_DELIVERY_NONE : ITLS_DELIVERY_ACKNOWLEDGED;
  // A record is gathered whole before it is opened, and a gateway's are otherwise of up to 16 kB.
  if (!on_datagrams(&device->link) && settings.max_message_size < ITLS_MAX_RECORD_SIZE) {
    settings.max_record_size = SMALL_RECORD_SIZE;
  }
  if (config->resumes) {
    settings.resumption[0] = ITLS_RESUMPTION_COMPACT;
    settings.resumption[1] = ITLS_RESUMPTION_GATEWAY_OFFLOAD;
  }
  TRY(driver_new_connection(&device->link, &settings));
  device->messages.max_message_size = settings.max_message_size;
  return ITLS_OK;
}

// On datagrams nobody drops a repeat, so a message that must come only once waits for the handshake.
static itls_fault send_hello(itls_device *device, const itls_message *first) {
  driver *link = &device->link;
  if (first == NULL || first->bytes.size > UINT32_MAX || (on_datagrams(link) && !first->is_idempotent)) {
    return driver_conclude(link, itls_start(link->connection));
  }
  TRY(itls_start_early(link->connection, (uint32_t)first->bytes.size));
  bool is_offered = itls_get_info(link->connection).early_data == ITLS_EARLY_OFFERED;
  return is_offered ? delivery_send(&device->messages, first, 0) : driver_conclude(link, ITLS_OK);
}

static itls_fault send_first(itls_device *device, const itls_message *first) {
  delivery *messages = &device->messages;
  if (first == NULL || device->early_data == ITLS_EARLY_ACCEPTED) {
    return ITLS_OK;
  }
  bool is_resent = messages->sent > 0;
  REQUIRE(!is_resent || messages->is_agreed || first->is_idempotent, UNDELIVERED);
  messages->sent = 0;
  return delivery_send(messages, first, is_resent ? IS_FIRST | IS_RESENT : IS_FIRST);
}

static itls_fault establish(itls_device *device, const itls_message *first, span redial) {
  REQUIRE(first == NULL || !first->is_text || text_is_valid(first->bytes), BAD_TEXT);
  TRY(new_connection(device, redial));
  TRY(send_hello(device, first));
  TRY(driver_handshake(&device->link));
  itls_info info = itls_get_info(device->link.connection);
  device->mode = info.mode;
  device->early_data = info.early_data;
  device->messages.is_agreed = info.delivery != ITLS_DELIVERY_NONE;
  return send_first(device, first);
}

static itls_fault dial(itls_device *device, const itls_message *first, span redial) {
  drop_connection(device);
  device->link = (driver){.context = device->context,
                          .config = &device->config,
                          .owner = device,
                          .on_event = on_event,
                          .before_hello = spend_ticket};
  device->messages = (delivery){.driver = &device->link};
  device->is_connected = true;
  device->mode = ITLS_MODE_FULL;
  device->early_data = ITLS_EARLY_NONE;
  device->owes_reply = false;
  device->first_ping_at = device->next_ping_at = 0;
  itls_fault fault = establish(device, first, redial);
  return fault == ITLS_OK ? ITLS_OK : driver_end(&device->link, fault);
}

// A gateway that wants another of the device's keys can say so only at the end of a handshake. A first
// message that has already left as early data goes again only if that is safe.
itls_fault itls_device_connect(itls_device *device, const itls_message *first) {
  itls_fault fault = dial(device, first, NO_BYTES);
  bool may_repeat = first == NULL || first->is_idempotent || device->messages.sent == 0;
  if (fault != ITLS_FAULT_OTHER_KEY_WANTED || !may_repeat) {
    return fault;
  }
  uint8_t redial[ITLS_REDIAL_SIZE];
  span_copy(redial, SPAN_OF(device->link.redial));
  return dial(device, first, SPAN_OF(redial));
}

// ---- Waiting ----

// It is called only when nothing was there to read. Silence alone is no verdict: an unanswered ping is.
static void keep_alive(itls_device *device) {
  driver *link = &device->link;
  uint64_t now = driver_now(link);
  uint32_t timeout = driver_timeout(link);
  if (link->heard_at >= device->first_ping_at) {
    device->first_ping_at = 0;
    device->next_ping_at = link->heard_at + timeout;
  }
  if (now < device->next_ping_at) {
    return;
  }
  if (device->first_ping_at != 0 && now - device->first_ping_at >= timeout) {
    driver_end(link, ITLS_FAULT_CONNECTION_LOST);
    return;
  }
  device->first_ping_at = device->first_ping_at != 0 ? device->first_ping_at : now;
  device->next_ping_at = now + (on_datagrams(link) ? 1 + (timeout / PINGS_ON_DATAGRAMS) : timeout);
  delivery_ping(&device->messages);
}

// Returns ITLS_OK once `is_done` holds or the peer has closed, even if the connection has failed since.
static itls_fault wait_until(itls_device *device, bool (*is_done)(const delivery *), uint32_t wait_ms) {
  driver *link = &device->link;
  uint64_t deadline = driver_now(link) + wait_ms;
  for (bool is_late = false;;) {
    delivery_process(&device->messages);
    if (is_done(&device->messages)) {
      return ITLS_OK;
    }
    TRY(link->fault);
    if (link->peer_has_closed) {
      return ITLS_OK;
    }
    REQUIRE(!is_late, TIMEOUT);
    bool has_read = driver_poll(link, device->next_ping_at < deadline ? device->next_ping_at : deadline);
    if (!has_read && link->fault == ITLS_OK) {
      keep_alive(device);
    }
    is_late = driver_now(link) >= deadline + (has_read ? OVERTIME_MS : 0);
  }
}

static bool has_input(const delivery *messages) {
  return messages->inbox.first != NULL || messages->peer_has_ended;
}

static bool has_verdict(const delivery *messages) {
  return delivery_is_acknowledged(messages) || messages->peer_stopped_reading;
}

static bool never(const delivery *messages) {
  (void)messages;
  return false;
}

itls_fault itls_device_receive(itls_device *device, itls_message *out, uint32_t wait_ms) {
  REQUIRE(device->is_connected, MISUSE);
  delivery *messages = &device->messages;
  device->owes_reply = false;
  while (!delivery_next(messages)) {
    TRY(wait_until(device, has_input, wait_ms));
    REQUIRE(messages->inbox.first != NULL, CLOSED);
  }
  const stored_message *message = messages->current;
  device->owes_reply = (message->flags & IS_REQUEST) != 0;
  *out = (itls_message){.bytes = message->payload,
                        .is_text = (message->flags & IS_TEXT) != 0,
                        .is_request = device->owes_reply};
  return ITLS_OK;
}

itls_fault itls_device_flush(itls_device *device) {
  REQUIRE(device->is_connected, MISUSE);
  delivery *messages = &device->messages;
  if (!messages->is_agreed) {
    return device->link.fault != ITLS_OK ? device->link.fault : ITLS_FAULT_NOT_ACKNOWLEDGED;
  }
  if (!has_verdict(messages)) {
    delivery_request_ack(messages);
  }
  TRY(wait_until(device, has_verdict, driver_timeout(&device->link)));
  return delivery_is_acknowledged(messages) ? ITLS_OK : ITLS_FAULT_UNDELIVERED;
}

// A device that only sends must still take in acknowledgements and key updates. On a stream, what lies behind
// an unread message is left with the transport, to save memory.
itls_fault itls_device_send(itls_device *device, const itls_message *message) {
  REQUIRE(device->is_connected, MISUSE);
  driver *link = &device->link;
  delivery *messages = &device->messages;
  if (messages->inbox.first == NULL || on_datagrams(link)) {
    driver_poll(link, 0);
    delivery_process(messages);
  }
  TRY(delivery_window_is_full(messages) ? itls_device_flush(device) : ITLS_OK);
  return delivery_send(messages, message, 0);
}

itls_fault itls_device_reply(itls_device *device, const itls_message *answer) {
  REQUIRE(device->is_connected && device->owes_reply, MISUSE);
  TRY(delivery_send(&device->messages, answer, IS_REPLY));
  device->owes_reply = false;
  return ITLS_OK;
}

// Once the gateway has acknowledged everything, a close that goes wrong has lost nothing.
itls_fault itls_device_close(itls_device *device, uint16_t code) {
  REQUIRE(device->is_connected, MISUSE);
  const delivery *messages = &device->messages;
  bool had_failed = device->link.fault != ITLS_OK;
  delivery_close(&device->messages, code);
  itls_fault fault = wait_until(device, never, driver_timeout(&device->link));
  if (messages->is_agreed && delivery_is_acknowledged(messages) &&
      (messages->sent > 0 || (device->link.is_confirmed && !had_failed))) {
    fault = ITLS_OK;
  } else if (messages->is_agreed && fault == ITLS_OK) {
    fault = ITLS_FAULT_UNDELIVERED;
  }
  drop_connection(device);
  return fault;
}
