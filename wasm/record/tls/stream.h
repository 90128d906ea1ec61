// TLS's record layer, on a reliable byte stream. While idle it holds its keys and no buffer.
#ifndef ITLS_RECORD_TLS_STREAM_H
#define ITLS_RECORD_TLS_STREAM_H

#include "record/layer.h"
#include "record/traffic.h"

// Records and messages that carry no data cost the sender less than the receiver. This many may come in one
// second with no data between them.
enum { MAX_IDLE_RECORDS = 64 };

typedef struct {
  record_layer as_layer;
  const connection_context *ctx;
  const record_sink *sink;
  void *receiver;
  traffic reading;
  traffic writing;

  buffer flight; // handshake messages that will share records
  bool appeased;
  bool write_closed;

  update_wish update;
  uint32_t updates_since_data;
  uint32_t answers_owed; // KeyUpdates that this side has asked for, and not had
  int64_t asked_at;      // when it last asked
  bool awaits_answer;    // it has had none since

  buffer partial_record;
  buffer partial_message;
  bool heard_record;
  bool hello_passed; // in either direction
  bool skips_early_data;
  uint32_t early_data_left;
  uint32_t idle_records; // in the second `idle_since`, and since the last data
  int64_t idle_since;
  bool read_closed;
} stream;

// What read.c and write.c offer each other. Everything else uses TLS_RECORDS.
itls_fault stream_read(record_layer *self, span *input);
itls_fault stream_update_keys(record_layer *self, bool ask_peer);

#endif
