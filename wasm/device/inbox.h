// Whole messages, gathered from a connection's events and kept in order.
#ifndef ITLS_DEVICE_INBOX_H
#define ITLS_DEVICE_INBOX_H

#include "common/bytes.h"

typedef struct stored_message stored_message;
struct stored_message {
  stored_message *next;
  itls_message_kind kind;
  size_t size;
  span payload; // what has come so far, and later what follows the fields of a control message
  uint8_t flags;
  uint8_t bytes[];
};

typedef struct {
  stored_message *first;
  stored_message *last;
  size_t cost; // as the window counts it
} message_queue;

enum { MESSAGE_COST = 256 };

void queue_push(message_queue *queue, stored_message *message);
// NULL if it is empty.
stored_message *queue_pop(message_queue *queue);
void queue_clear(message_queue *queue, itls_context *context);
void message_free(stored_message **message, itls_context *context);

// Acts on MESSAGE, DATA and MESSAGE_END. `partial` holds the message that has begun.
itls_fault gather_message(message_queue *whole, stored_message **partial, itls_context *context,
                          const itls_event *event);

#endif
