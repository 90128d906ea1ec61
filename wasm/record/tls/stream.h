// TLS's record layer, on a reliable byte stream. While idle it holds its keys and no buffer.
#ifndef ITLS_STREAM_STREAM_H
#define ITLS_STREAM_STREAM_H

#include "common/context.h"
#include "handshake/channel.h"
#include "record/traffic.h"

// Records and messages that carry no data cost the sender less than the receiver. This many may come in one
// second with no data between them.
enum { MAX_IDLE_RECORDS = 64 };

// Where what is read goes.
typedef struct {
  itls_fault (*on_message)(void *receiver, span message);
  // Also for an empty record.
  itls_fault (*on_data)(void *receiver, span data, bool early);
  itls_fault (*on_close)(void *receiver);
} stream_sink;

typedef struct {
  channel as_channel;
  const context *ctx;
  const stream_sink *sink;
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

void stream_start(stream *records, const context *ctx, const stream_sink *sink, void *receiver);
// Frees the buffers and wipes the keys.
void stream_end(stream *records);

// Takes bytes from the front of `input`, up to the end of one record.
itls_fault stream_read(stream *records, span *input);

itls_fault stream_flush(stream *records);
// Sends head || body as application data: at least one record, even for nothing.
itls_fault stream_write(stream *records, span head, span body);
// An update that could pass the peer's limit on records with no data waits, and goes before the next data.
itls_fault stream_update_keys(stream *records, bool ask_peer);
// Nothing is written after an alert.
itls_fault stream_send_alert(stream *records, uint8_t description);

#endif
