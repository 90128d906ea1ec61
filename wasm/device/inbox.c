#include "device/inbox.h"

#include "common/fault.h"

void queue_push(message_queue *queue, stored_message *message) {
  message->next = NULL;
  *(queue->first == NULL ? &queue->first : &queue->last->next) = message;
  queue->last = message;
  queue->cost += message->payload.size + MESSAGE_COST;
}

stored_message *queue_pop(message_queue *queue) {
  stored_message *message = queue->first;
  if (message != NULL) {
    queue->first = message->next;
    queue->cost -= message->payload.size + MESSAGE_COST;
  }
  return message;
}

void message_free(stored_message **message, itls_context *context) {
  if (*message != NULL) {
    itls_release(context, *message, sizeof **message + (*message)->size);
    *message = NULL;
  }
}

void queue_clear(message_queue *queue, itls_context *context) {
  while (queue->first != NULL) {
    stored_message *message = queue_pop(queue);
    message_free(&message, context);
  }
}

itls_fault gather_message(message_queue *whole, stored_message **partial, itls_context *context,
                          const itls_event *event) {
  stored_message *message = *partial;
  if (event->type == ITLS_EVENT_MESSAGE) {
    size_t size = sizeof *message + event->message.size;
    message = *partial = size < sizeof *message ? NULL : itls_allocate(context, size);
    REQUIRE(message != NULL, OUT_OF_MEMORY);
    message->kind = event->message.kind;
    message->size = event->message.size;
    message->payload.data = message->bytes;
  } else if (event->type == ITLS_EVENT_DATA && message != NULL) {
    span_copy(message->bytes + message->payload.size, event->data.bytes);
    message->payload.size += event->data.bytes.size;
  } else if (event->type == ITLS_EVENT_MESSAGE_END && message != NULL) {
    queue_push(whole, message);
    *partial = NULL;
  }
  return ITLS_OK;
}
