// The messages of one connection: control messages (docs/protocol.md, section 8) and acknowledged delivery
// (section 14), without sessions. It keeps no copy of what it sends, and never waits.
#ifndef ITLS_DEVICE_DELIVERY_H
#define ITLS_DEVICE_DELIVERY_H

#include "device/driver.h"
#include "device/inbox.h"

// The flags of a `data` message. The last is this side's own, for a skip.
enum { IS_TEXT = 1, IS_REQUEST = 2, IS_REPLY = 4, HAS_ACK = 8, IS_FIRST = 16, IS_RESENT = 32, IS_SKIP = 64 };

typedef enum { SENDING, END_SENT, CLOSE_NOTIFY_SENT } sending_state;

// It starts zeroed, but for `driver` and `max_message_size`.
typedef struct {
  driver *driver;
  bool is_agreed;
  uint32_t max_message_size; // the core lets a control message pass it, for the fields before the payload

  sending_state sending;
  uint32_t sent;
  uint32_t replies_sent;
  size_t window_used; // since all was last acknowledged
  uint32_t peer_handled;
  uint32_t peer_replies;
  bool peer_stopped_reading; // its final ack has come

  stored_message *partial;
  message_queue arrived; // whole, and not yet looked at
  message_queue inbox;   // for the application
  stored_message *current;
  uint32_t taken; // the number of `current`
  uint32_t handled;
  bool has_stopped_reading;
  bool peer_has_ended;
  uint16_t close_code;
} delivery;

// Frees the messages. The counts stay.
void delivery_release(delivery *self);

// Acts on the messages that have arrived. It may end the connection.
void delivery_process(delivery *self);
// Acknowledges the current message, and makes the next one current. Returns whether there is one.
bool delivery_next(delivery *self);

// `flags` may have IS_REPLY, IS_FIRST and IS_RESENT.
itls_fault delivery_send(delivery *self, const itls_message *message, uint8_t flags);
itls_fault delivery_ping(delivery *self);
itls_fault delivery_request_ack(delivery *self);
// The application will send nothing more, and read nothing more. close_notify follows when it may.
void delivery_close(delivery *self, uint16_t code);

bool delivery_window_is_full(const delivery *self);
bool delivery_is_acknowledged(const delivery *self);

#endif
