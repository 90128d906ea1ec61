// Making, asking about and ending a connection.
#include "common/fault.h"
#include "connection/connection.h"

static const record_sink STREAM_SINK = {connection_on_message, connection_on_data, connection_on_close,
                                        connection_is_paused};

static itls_fault create(itls_connection **out, const connection_context *ctx) {
  // This is the one place that chooses a record layer.
  const record_layer_kind *kind = uses_datagrams(ctx) ? &DTLS_RECORDS : &TLS_RECORDS;
  const record_sink *sink = uses_datagrams(ctx) ? connection_datagram_sink() : &STREAM_SINK;
  itls_connection *connection = *out = memory_alloc(heap_of(ctx), sizeof *connection + kind->size);
  REQUIRE(connection != NULL, OUT_OF_MEMORY);
  connection->ctx = *ctx;
  connection->offload = connection->unauthorized = buffer_for(ctx);
  connection->settled.is_datagram = uses_datagrams(ctx);
  connection->records = (record_layer *)(connection + 1);
  kind->start(connection->records, &connection->ctx, sink, connection);
  TRY(handshake_new(&connection->hs, &connection->ctx, &connection->records->as_channel,
                    &connection->settled));
  return session_start(&connection->settled, heap_of(ctx));
}

itls_fault itls_connection_new(itls_connection **out, itls_context *context, const itls_config *config) {
  TRY(config_check(config, context));
  itls_connection *connection = NULL;
  itls_fault fault = create(&connection, &(connection_context){.library = context, .config = *config});
  if (fault == ITLS_OK) {
    *out = connection;
  } else {
    itls_connection_free(connection);
  }
  return fault;
}

// Leaves what itls_get_info tells, which a program may want for its error message.
static void drop_secrets(itls_connection *connection) {
  connection_drop_checkpoint(connection);
  handshake_free(connection->hs);
  connection->hs = NULL;
  connection->records->kind->end(connection->records);
  buffer_free(&connection->unauthorized);
  buffer_free(&connection->offload);
  resumption_wipe(&connection->settled.resumption);
  itls_wipe(&connection->settled.exporter, sizeof connection->settled.exporter);
}

void itls_connection_free(itls_connection *connection) {
  if (connection != NULL) {
    drop_secrets(connection);
    session_end(&connection->settled);
    memory_free(heap_of(&connection->ctx), connection, sizeof *connection + connection->records->kind->size);
    wipe_stack();
  }
}

static NOINLINE void fail(itls_connection *connection, itls_fault fault) {
  record_layer *records = connection->records;
  connection->failure =
      fault == ITLS_FAULT_MISUSE || itls_fault_name(fault) == NULL ? ITLS_FAULT_INTERNAL : fault;
  uint8_t alert = fault_alert(connection->failure);
  if (alert != ITLS_ALERT_NONE && records->kind->may_alert(records) &&
      records->kind->send_alert(records, alert) == ITLS_OK) {
    emit(&connection->ctx, &(itls_event){ITLS_EVENT_ALERT_SENT, .alert_sent = {alert}});
  }
  drop_secrets(connection);
}

itls_fault connection_conclude(itls_connection *connection, itls_fault fault) {
  if (fault != ITLS_OK) {
    fail(connection, fault);
  }
  if (fault != ITLS_OK || connection->stack_holds_secrets) {
    connection->stack_holds_secrets = false;
    wipe_stack();
  }
  return connection->failure;
}

itls_fault itls_abort(itls_connection *connection, itls_fault fault) {
  TRY(connection->failure);
  return connection_conclude(connection, fault == ITLS_OK ? ITLS_FAULT_INTERNAL : fault);
}

void itls_set_time(itls_connection *connection, int64_t unix_seconds) {
  const int64_t latest = INT64_C(1) << 50; // so that no sum with it overflows
  connection->ctx.now = unix_seconds >= 0 && unix_seconds <= latest ? unix_seconds : 0;
}

static itls_party describe(const session *settled, const party *who) {
  itls_party out = {.epoch = who->epoch};
  if (session_has_names(settled)) {
    out.name = text_span(&who->name);
  }
  if (session_has_names(settled) && who->authority != NULL) {
    out.domain = itls_authority_domain(who->authority);
    out.authority = itls_authority_params(who->authority);
  }
  return out;
}

itls_info itls_get_info(const itls_connection *connection) {
  const session *settled = &connection->settled;
  return (itls_info){
      .mode = settled->mode,
      .early_data = settled->early_data,
      .early_reason = settled->early_reason,
      .resumed_from = settled->mode == ITLS_MODE_RESUMED ? settled->resumption.from : ITLS_RESUMPTION_NONE,
      .scheme =
          settled->scheme != NULL && session_has_names(settled) ? settled->scheme->id : ITLS_SCHEME_NONE,
      .suite = settled->suite == NULL ? 0 : settled->suite->id,
      .alpn = text_span(&settled->alpn),
      .peer = describe(settled, is_client(connection) ? &settled->server : &settled->client),
      .own = describe(settled, is_client(connection) ? &settled->client : &settled->server),
      .message_limit = connection_message_limit(connection),
      .delivery = settled->delivery,
      .retry_after_seconds = settled->retry_after_seconds,
      .hello_id = SPAN_OF(settled->hello_id),
      .claimed_authority = settled->has_claim ? SPAN_OF(settled->claimed_authority) : NO_BYTES,
      .redial = connection->failure == ITLS_FAULT_OTHER_KEY_WANTED ? SPAN_OF(settled->redial) : NO_BYTES,
      .is_post_quantum = settled->is_post_quantum,
  };
}

itls_fault itls_export(itls_connection *connection, itls_bytes label, itls_bytes context, uint8_t *out,
                       size_t size) {
  TRY(connection->failure);
  const secret *exporter = &connection->settled.exporter;
  REQUIRE(connection->open && label.size <= MAX_LABEL_SIZE && size <= 255 * (size_t)exporter->value.size,
          MISUSE);
  export_keying_material(exporter, label, context, out, size);
  wipe_stack();
  return ITLS_OK;
}
