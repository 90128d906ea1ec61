// One client connection on a transport, in real time. It sends the output, reads the input, keeps the timer
// and ends the pauses. What the connection carries is its owner's business.
#ifndef ITLS_DEVICE_DRIVER_H
#define ITLS_DEVICE_DRIVER_H

#include "common/bytes.h"
#include "itls/device.h"

enum { SMALL_RECORD_SIZE = 1024 };

typedef enum { TRANSPORT_UNOPENED, TRANSPORT_OPEN, TRANSPORT_BROKEN, TRANSPORT_CLOSED } transport_state;

// The owner sets the first five members, and the rest start zeroed.
typedef struct {
  itls_context *context;
  const itls_device_config *config;
  void *owner;
  // Gets every event. It must not call the connection, and sets `fault` to end it.
  void (*on_event)(void *owner, const itls_event *event);
  // Optional. The transport has opened, and the hello is about to leave.
  void (*before_hello)(void *owner);

  itls_connection *connection; // NULL once it has ended
  itls_fault fault;            // why it has
  transport_state transport;
  uint8_t *input;
  uint64_t handshake_deadline;
  uint64_t timer_at; // 0: none
  uint64_t heard_at; // when the peer last showed that it is there
  bool is_paused;
  bool is_open;
  bool is_confirmed;
  bool peer_has_closed;
  itls_fault unverified; // what plaintext on datagrams has given as a reason to stop
  uint8_t alert;
  bool is_alert_authenticated;
  bool hides_name;
  uint8_t redial[ITLS_REDIAL_SIZE]; // after ITLS_FAULT_OTHER_KEY_WANTED
} driver;

bool driver_config_is_whole(const itls_device_config *config);

static inline bool on_datagrams(const driver *self) { return self->config->transport.mtu != 0; }

static inline uint64_t driver_now(const driver *self) { return self->config->uptime_ms(self->config->user); }

static inline uint32_t driver_timeout(const driver *self) {
  return self->config->timeout_ms != 0 ? self->config->timeout_ms : 30000;
}

// Makes the connection from `settings`, having added what the device's configuration says.
itls_fault driver_new_connection(driver *self, itls_config *settings);
// Takes the result of a call on the connection, and does what must follow it. Returns the connection's fault.
itls_fault driver_conclude(driver *self, itls_fault result);
// Once the hello is written, waits until the server is authenticated.
itls_fault driver_handshake(driver *self);
// Reads once, waiting at most until `deadline`. Returns whether anything came.
bool driver_poll(driver *self, uint64_t deadline);
// Sends close_notify, and waits until `deadline` for the peer's.
itls_fault driver_close(driver *self, uint64_t deadline);
// Ends the connection. With a fault, the peer is sent its alert. The first fault stands, and is returned.
itls_fault driver_end(driver *self, itls_fault fault);

#endif
