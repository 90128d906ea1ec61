#include "device/driver.h"

#include "common/fault.h"

// A stream is read in small pieces, so that few messages wait in memory at once.
enum { STREAM_INPUT_SIZE = 256, USUAL_MTU = 1200 };

bool driver_config_is_whole(const itls_device_config *config) {
  const itls_transport *transport = &config->transport;
  return config->uptime_ms != NULL && transport->open != NULL && transport->send != NULL &&
         transport->receive != NULL && transport->close != NULL;
}

static size_t input_size(const driver *self) {
  uint32_t mtu = self->config->transport.mtu;
  if (mtu == 0) {
    return STREAM_INPUT_SIZE;
  }
  return mtu > USUAL_MTU ? mtu : USUAL_MTU;
}

static void open_transport(driver *self) {
  const itls_transport *transport = &self->config->transport;
  if (!transport->open(transport->user)) {
    self->transport = TRANSPORT_CLOSED;
    self->fault = ITLS_FAULT_UNREACHABLE;
    return;
  }
  self->transport = TRANSPORT_OPEN;
  if (self->before_hello != NULL) {
    self->before_hello(self->owner);
  }
}

static void send_output(driver *self, span bytes) {
  const itls_transport *transport = &self->config->transport;
  if (self->transport == TRANSPORT_OPEN && !transport->send(transport->user, bytes.data, bytes.size)) {
    self->transport = TRANSPORT_BROKEN;
  }
}

// A client that fails before its hello has only an alert to send, and opens nothing for that.
static bool is_hello(span output) { return output.size > 0 && output.data[0] == 22; }

static void on_event(void *user, const itls_event *event) {
  driver *self = user;
  self->is_paused |= itls_event_is_pause(event->type);
  switch (event->type) {
  case ITLS_EVENT_OUTPUT:
    if (self->transport == TRANSPORT_UNOPENED && is_hello(event->output.bytes)) {
      open_transport(self);
    }
    send_output(self, event->output.bytes);
    break;
  case ITLS_EVENT_OPEN:
    self->is_open = true;
    break;
  case ITLS_EVENT_CONFIRMED:
    self->is_confirmed = true;
    break;
  case ITLS_EVENT_PEER_CLOSED:
    self->peer_has_closed = true;
    break;
  case ITLS_EVENT_PEER_ALERT:
    self->alert = event->peer_alert.alert;
    self->is_alert_authenticated = event->peer_alert.is_authenticated;
    break;
  case ITLS_EVENT_AUTHENTIC:
    self->heard_at = driver_now(self);
    self->unverified = ITLS_OK;
    break;
  case ITLS_EVENT_UNVERIFIED_FAILURE:
    self->unverified = event->unverified_failure.fault;
    break;
  case ITLS_EVENT_TIMER:
    self->timer_at = event->timer.wait_ms == 0 ? 0 : driver_now(self) + event->timer.wait_ms;
    self->peer_has_closed |= event->timer.has_ended;
    break;
  default:
    break;
  }
  self->on_event(self->owner, event);
}

static void set_time(const driver *self) {
  const itls_device_config *config = self->config;
  itls_set_time(self->connection, config->unix_seconds != NULL ? config->unix_seconds(config->user)
                                                               : (int64_t)(driver_now(self) / 1000));
}

itls_fault driver_new_connection(driver *self, itls_config *settings) {
  const itls_device_config *config = self->config;
  settings->on_event = on_event;
  settings->user = self;
  settings->client.has_no_clock |= config->unix_seconds == NULL;
  settings->datagram.mtu = config->transport.mtu;
  settings->datagram.uses_connection_ids = on_datagrams(self);
  if (config->configure != NULL) {
    config->configure(config->user, settings);
  }
  self->hides_name = settings->keyring != NULL && !settings->client.shows_name;
  itls_fault fault = itls_connection_new(&self->connection, self->context, settings);
  if (fault == ITLS_OK) {
    set_time(self);
    self->input = itls_allocate(self->context, input_size(self));
    fault = self->input == NULL ? ITLS_FAULT_OUT_OF_MEMORY : ITLS_OK;
  }
  return fault == ITLS_OK ? ITLS_OK : driver_end(self, fault);
}

// The refusals of docs/protocol.md, section 4, and the others that a device can do something about.
static itls_fault fault_for_alert(const driver *self) {
  bool answers_hidden_name = self->hides_name && !self->is_alert_authenticated;
  switch (self->alert) {
  case ITLS_ALERT_DECRYPT_ERROR:
    return answers_hidden_name ? ITLS_FAULT_WRONG_SERVER_NAME : ITLS_FAULT_PEER_ALERT;
  case ITLS_ALERT_MISSING_EXTENSION:
    return answers_hidden_name ? ITLS_FAULT_NO_IDENTITY_SHARE : ITLS_FAULT_PEER_ALERT;
  case ITLS_ALERT_UNKNOWN_CA:
    return ITLS_FAULT_UNKNOWN_AUTHORITY;
  case ITLS_ALERT_CERTIFICATE_EXPIRED:
    return ITLS_FAULT_NO_COMMON_EPOCH;
  case ITLS_ALERT_CERTIFICATE_REVOKED:
    return ITLS_FAULT_REVOKED;
  case ITLS_ALERT_ACCESS_DENIED:
    return ITLS_FAULT_ACCESS_DENIED;
  case ITLS_ALERT_NO_APPLICATION_PROTOCOL:
    return ITLS_FAULT_NO_COMMON_PROTOCOL;
  case ITLS_ALERT_INSUFFICIENT_SECURITY:
    return ITLS_FAULT_NOT_POST_QUANTUM;
  case ITLS_ALERT_UNKNOWN_PSK_IDENTITY:
    return ITLS_FAULT_UNKNOWN_PSK;
  case ITLS_ALERT_RECORD_OVERFLOW:
    return ITLS_FAULT_MESSAGE_TOO_LARGE;
  default:
    return ITLS_FAULT_PEER_ALERT;
  }
}

itls_fault driver_end(driver *self, itls_fault fault) {
  if (self->fault == ITLS_OK) {
    self->fault = fault == ITLS_FAULT_PEER_ALERT ? fault_for_alert(self) : fault;
  }
  if (self->connection != NULL && self->fault != ITLS_OK) {
    span_copy(self->redial, itls_get_info(self->connection).redial);
    itls_abort(self->connection, self->fault);
  }
  itls_connection_free(self->connection);
  self->connection = NULL;
  itls_release(self->context, self->input, input_size(self));
  self->input = NULL;
  if (self->transport == TRANSPORT_OPEN || self->transport == TRANSPORT_BROKEN) {
    self->config->transport.close(self->config->transport.user);
  }
  self->transport = TRANSPORT_CLOSED;
  return self->fault;
}

// A client pauses only to work on a puzzle, or to let an ACK leave before its pairing.
static itls_fault follow_call(driver *self, itls_fault result) {
  for (;;) {
    TRY(result);
    TRY(self->fault);
    TRY(on_datagrams(self) ? itls_advance(self->connection, driver_now(self)) : ITLS_OK);
    if (!self->is_paused) {
      return self->fault;
    }
    REQUIRE(driver_now(self) < self->handshake_deadline, PUZZLE_TOO_HARD);
    self->is_paused = false;
    result = itls_proceed(self->connection, NULL);
  }
}

static itls_fault feed(driver *self, span input) {
  while (input.size > 0) {
    size_t taken = 0;
    TRY(follow_call(self, itls_receive(self->connection, input.data, input.size, &taken)));
    span_take(&input, taken);
  }
  return ITLS_OK;
}

static itls_fault fault_for_loss(const driver *self) {
  if (self->unverified != ITLS_OK) {
    return self->unverified;
  }
  return on_datagrams(self) && !self->is_open ? ITLS_FAULT_UNREACHABLE : ITLS_FAULT_CONNECTION_LOST;
}

static itls_fault read_once(driver *self, uint32_t wait_ms, bool *has_read) {
  const itls_transport *transport = &self->config->transport;
  int size = transport->receive(transport->user, self->input, input_size(self), wait_ms);
  *has_read = size > 0;
  set_time(self);
  if (size < 0) {
    return self->peer_has_closed ? ITLS_OK : fault_for_loss(self);
  }
  if (size == 0) {
    return follow_call(self, ITLS_OK);
  }
  if (!on_datagrams(self)) {
    self->heard_at = driver_now(self);
  }
  return feed(self, (span){self->input, min_size((size_t)size, input_size(self))});
}

// A peer that hangs up has often said why, so what has arrived is read first.
static itls_fault check_transport(driver *self) {
  if (self->transport != TRANSPORT_BROKEN) {
    return ITLS_OK;
  }
  for (bool has_read = true; has_read && !self->peer_has_closed;) {
    TRY(read_once(self, 0, &has_read));
  }
  return self->peer_has_closed ? ITLS_OK : fault_for_loss(self);
}

itls_fault driver_conclude(driver *self, itls_fault result) {
  itls_fault fault = follow_call(self, result);
  fault = fault == ITLS_OK ? check_transport(self) : fault;
  return fault == ITLS_OK ? ITLS_OK : driver_end(self, fault);
}

bool driver_poll(driver *self, uint64_t deadline) {
  bool has_read = false;
  if (self->connection != NULL) {
    uint64_t now = driver_now(self);
    uint64_t until = self->timer_at != 0 && self->timer_at < deadline ? self->timer_at : deadline;
    driver_conclude(self, read_once(self, until > now ? (uint32_t)(until - now) : 0, &has_read));
  }
  return has_read;
}

itls_fault driver_handshake(driver *self) {
  self->handshake_deadline = driver_now(self) + driver_timeout(self);
  TRY(driver_conclude(self, itls_work_ahead(self->connection)));
  while (self->fault == ITLS_OK && !self->is_open) {
    if (driver_now(self) >= self->handshake_deadline) {
      return driver_end(self, self->unverified != ITLS_OK ? self->unverified : ITLS_FAULT_TIMEOUT);
    }
    driver_poll(self, self->handshake_deadline);
  }
  return self->fault;
}

itls_fault driver_close(driver *self, uint64_t deadline) {
  TRY(self->fault);
  driver_conclude(self, itls_close(self->connection));
  while (self->fault == ITLS_OK && !self->peer_has_closed && driver_now(self) < deadline) {
    driver_poll(self, deadline);
  }
  return driver_end(self, self->peer_has_closed ? ITLS_OK : ITLS_FAULT_TIMEOUT);
}
