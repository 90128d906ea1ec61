#include "handshake/handshake.h"

#include "common/fault.h"
#include "common/memory.h"

// The buffers that a client changes when it reads a hello, and the others.
static const uint16_t CHANGING_BUFFERS[] = {
    offsetof(handshake, client.psk_identity), offsetof(handshake, client.cookie),
    offsetof(handshake, client.sealed), offsetof(handshake, ephemeral.share),
    offsetof(handshake, ephemeral.private_key)};
static const uint16_t OTHER_BUFFERS[] = {
    offsetof(handshake, config_bytes), offsetof(handshake, client.suites),
    offsetof(handshake, server.hello_bytes), offsetof(handshake, server.offloaded),
    offsetof(handshake, server.fetched)};

itls_fault handshake_new(handshake **out, connection_context *ctx, channel *records, session *settled) {
  handshake *hs = *out = memory_alloc(heap_of(ctx), sizeof *hs);
  REQUIRE(hs != NULL, OUT_OF_MEMORY);
  hs->ctx = ctx;
  hs->config = &ctx->config;
  hs->records = records;
  hs->settled = settled;
  hs->keyring = ctx->config.keyring;
  if (hs->keyring != NULL) {
    hs->keyring->references++;
  }
  buffers_start(hs, BUFFER_LIST(CHANGING_BUFFERS), heap_of(ctx));
  buffers_start(hs, BUFFER_LIST(OTHER_BUFFERS), heap_of(ctx));
  transcript_start(&hs->messages);
  return config_keep_bytes(&ctx->config, &hs->config_bytes);
}

void handshake_free(handshake *hs) {
  if (hs == NULL) {
    return;
  }
  config_drop_bytes(&hs->ctx->config, &hs->config_bytes);
  hs->ctx->config.keyring = NULL;
  buffers_free(hs, BUFFER_LIST(CHANGING_BUFFERS));
  buffers_free(hs, BUFFER_LIST(OTHER_BUFFERS));
  itls_keyring_release(hs->keyring);
  memory_free(heap_of(hs->ctx), hs, sizeof *hs);
}

itls_fault handshake_copy(handshake *out, const handshake *from) {
  *out = *from;
  return buffers_duplicate(out, BUFFER_LIST(CHANGING_BUFFERS));
}

void handshake_release_copy(handshake *hs) { buffers_free(hs, BUFFER_LIST(CHANGING_BUFFERS)); }

itls_fault dispatch(handshake *hs, const transition *transitions, size_t count, span message) {
  for (size_t i = 0; i < count; i++) {
    if (transitions[i].from == hs->expects && transitions[i].type == message.data[0]) {
      return transitions[i].handle(hs, message);
    }
  }
  return ITLS_FAULT_UNEXPECTED_MESSAGE;
}

itls_fault pause_for(handshake *hs, const itls_event *question, continuation next) {
  hs->paused = next;
  emit(hs->ctx, question);
  return ITLS_OK;
}

itls_fault pause_to_spend(handshake *hs, itls_spend_kind kind, span id, uint32_t count, uint32_t lifetime,
                          continuation next) {
  return pause_for(hs, &(itls_event){ITLS_EVENT_SPEND, .spend = {kind, id, count, lifetime}}, next);
}

itls_fault pause_to_take(handshake *hs, span ticket_id, continuation next) {
  return pause_for(hs, &(itls_event){ITLS_EVENT_TAKE_TICKET, .take_ticket = {ticket_id}}, next);
}

static itls_fault on_leave_to_work(handshake *hs, const itls_answer *answer) {
  (void)hs;
  return answer->refusal;
}

itls_fault pause_before_work(handshake *hs, itls_hello_proof proof, uint8_t solved) {
  hs->announces_work = hs->config->datagram.is_slow;
  return pause_for(hs, &(itls_event){ITLS_EVENT_WORK, .work = {proof, solved}}, on_leave_to_work);
}

epoch_range epochs_by_clock(const handshake *hs, const itls_authority *authority) {
  return epochs_allowed(authority, hs->ctx->now, hs->config->clock_tolerance_seconds);
}

static itls_role peer_role(const handshake *hs) {
  return hs->ctx->config.role == ITLS_ROLE_CLIENT ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT;
}

itls_fault send_message(handshake *hs, buffer *message) {
#ifdef ITLS_TEST_SEAM
  seam_rewrite_message(hs, message);
#endif
  itls_fault fault = message->fault;
  if (fault == ITLS_OK) {
    transcript_add(&hs->messages, buffer_span(message));
    fault = hs->records->kind->send(hs->records, buffer_span(message));
  }
  buffer_free(message);
  return fault;
}

itls_fault send_finished(handshake *hs) {
  digest mac = finished_mac(&hs->handshake_traffic.of[hs->ctx->config.role], &hs->messages);
  buffer message = buffer_for(hs->ctx);
  encode_message(&message, FINISHED, digest_span(&mac));
  return send_message(hs, &message);
}

itls_fault verify_finished(handshake *hs, span message) {
  span received = NO_BYTES;
  TRY(decode_finished(&(parse){0}, message, &received));
  digest expected = finished_mac(&hs->handshake_traffic.of[peer_role(hs)], &hs->messages);
  REQUIRE(received.size == expected.size, MALFORMED_MESSAGE);
  REQUIRE(equal_in_constant_time(received, digest_span(&expected)), BAD_FINISHED);
  transcript_add(&hs->messages, message);
  return ITLS_OK;
}

static size_t append_hex(uint8_t *line, size_t at, span bytes) {
  line[at++] = ' ';
  for (size_t i = 0; i < bytes.size; i++) {
    line[at++] = (uint8_t)"0123456789abcdef"[bytes.data[i] >> 4];
    line[at++] = (uint8_t)"0123456789abcdef"[bytes.data[i] & 15];
  }
  return at;
}

static void log_key(const handshake *hs, const char *label, const secret *value) {
  if (ITLS_WITH_TRACE && hs->config->logs_keys) {
    uint8_t line[256];
    span name = itls_text(label);
    span_copy(line, name);
    size_t size = append_hex(line, name.size, SPAN_OF(hs->client_random));
    size = append_hex(line, size, digest_span(&value->value));
    emit(hs->ctx, &(itls_event){ITLS_EVENT_KEY_LOG, .key_log = {{line, size}}});
  }
}

void start_key_schedule(handshake *hs, span psk) {
  hs->early = early_stage_from(hs->settled->suite->hash, hs->records->kind->label_prefix, psk);
}

itls_fault use_early_keys(handshake *hs) {
  secret traffic = early_traffic_secret(&hs->early, &hs->messages);
  log_key(hs, "CLIENT_EARLY_TRAFFIC_SECRET", &traffic);
  const channel_kind *kind = hs->records->kind;
  return (hs->ctx->config.role == ITLS_ROLE_CLIENT ? kind->write_with : kind->read_with)(
      hs->records, ITLS_LEVEL_EARLY, hs->settled->suite, &traffic);
}

void derive_handshake_keys(handshake *hs, span shared_secret) {
  hs->stage = handshake_stage_from(&hs->early, shared_secret);
  itls_wipe(&hs->early, sizeof hs->early);
  hs->handshake_traffic = handshake_traffic_secrets(&hs->stage, &hs->messages);
  log_key(hs, "CLIENT_HANDSHAKE_TRAFFIC_SECRET", &hs->handshake_traffic.of[ITLS_ROLE_CLIENT]);
  log_key(hs, "SERVER_HANDSHAKE_TRAFFIC_SECRET", &hs->handshake_traffic.of[ITLS_ROLE_SERVER]);
}

void derive_application_keys(handshake *hs) {
  hs->master = master_stage_from(&hs->stage);
  itls_wipe(&hs->stage, sizeof hs->stage);
  hs->application_traffic = application_traffic_secrets(&hs->master, &hs->messages);
  hs->settled->exporter = exporter_secret(&hs->master, &hs->messages);
  log_key(hs, "CLIENT_TRAFFIC_SECRET_0", &hs->application_traffic.of[ITLS_ROLE_CLIENT]);
  log_key(hs, "SERVER_TRAFFIC_SECRET_0", &hs->application_traffic.of[ITLS_ROLE_SERVER]);
  log_key(hs, "EXPORTER_SECRET", &hs->settled->exporter);
}

void derive_resumption_secret(handshake *hs) {
  hs->settled->resumption.master = resumption_secret(&hs->master, &hs->messages);
}

static const secret *traffic_at(const handshake *hs, itls_level level, itls_role writer) {
  return &(level == ITLS_LEVEL_HANDSHAKE ? &hs->handshake_traffic : &hs->application_traffic)->of[writer];
}

itls_fault write_at(handshake *hs, itls_level level) {
  const secret *traffic = traffic_at(hs, level, hs->ctx->config.role);
  return hs->records->kind->write_with(hs->records, level, hs->settled->suite, traffic);
}

itls_fault read_at(handshake *hs, itls_level level) {
  const secret *traffic = traffic_at(hs, level, peer_role(hs));
  return hs->records->kind->read_with(hs->records, level, hs->settled->suite, traffic);
}
