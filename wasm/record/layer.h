// The one interface of a record layer, which TLS and DTLS both have. A connection drives it through these
// functions, and the handshake through the channel in it.
#ifndef ITLS_RECORD_LAYER_H
#define ITLS_RECORD_LAYER_H

#include "handshake/channel.h"

// Where what is read goes.
typedef struct {
  itls_fault (*on_message)(void *receiver, span message);
  // Also for an empty record.
  itls_fault (*on_data)(void *receiver, span data, bool early);
  itls_fault (*on_close)(void *receiver);
  bool (*is_paused)(const void *receiver);
} record_sink;

typedef struct record_layer record_layer;

typedef struct {
  size_t size; // of the layer's own struct, whose first member is a record_layer
  // The struct comes zeroed.
  void (*start)(record_layer *self, const connection_context *ctx, const record_sink *sink, void *receiver);
  // Frees the buffers and wipes the keys. It may be called twice.
  void (*end)(record_layer *self);

  // Takes bytes from the front of `input`. Only a pause makes it leave any.
  itls_fault (*read)(record_layer *self, span *input);
  // Goes on with what waited for the end of a pause.
  itls_fault (*resume)(record_layer *self);

  // Whether handshake messages are waiting to be sent or acknowledged.
  bool (*has_flight)(const record_layer *self);
  // No more handshake messages follow at once.
  itls_fault (*flush)(record_layer *self);
  // The handshake is over, and a server has accepted its client, which must now hear of that.
  // `says_no_ticket` is set if the client has asked for state to resume from and gets none.
  itls_fault (*establish)(record_layer *self, bool says_no_ticket);

  // The most that one write takes, if writes keep their boundaries. 0 on a byte stream.
  size_t (*capacity)(const record_layer *self);
  // Sends head || body as application data.
  itls_fault (*write)(record_layer *self, span head, span body);
  itls_fault (*update_keys)(record_layer *self, bool ask_peer);

  // close_notify follows whatever is still to be sent.
  itls_fault (*close)(record_layer *self);
  // Whether a fatal alert is of any use: the peer has heard from this side, and has not had its close_notify.
  bool (*may_alert)(const record_layer *self);
  itls_fault (*send_alert)(record_layer *self, uint8_t description);
} record_layer_kind;

struct record_layer {
  channel as_channel;
  const record_layer_kind *kind;
};

extern const record_layer_kind TLS_RECORDS;
extern const record_layer_kind DTLS_RECORDS;

// A key update that is still to be sent. The second kind asks the peer for one too.
typedef enum { UPDATE_NONE, UPDATE_OWN, UPDATE_BOTH } update_wish;

static inline update_wish add_wish(update_wish earlier, bool ask_peer) {
  return ask_peer || earlier == UPDATE_BOTH ? UPDATE_BOTH : UPDATE_OWN;
}

#endif
