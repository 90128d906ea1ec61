#include "handshake/handshake.h"

#include "common/fault.h"
#include "common/memory.h"

handshake *handshake_new(context *ctx, channel *records, session *settled, itls_keyring *keyring) {
  handshake *hs = memory_alloc(sizeof *hs);
  if (hs != NULL) {
    hs->ctx = ctx;
    hs->records = records;
    hs->settled = settled;
    hs->keyring = keyring;
    if (keyring != NULL) {
      keyring->references++;
    }
    transcript_start(&hs->messages);
  }
  return hs;
}

void handshake_free(handshake *hs) {
  if (hs == NULL) {
    return;
  }
  for (size_t i = 0; i < ITLS_BYTES_COUNT; i++) {
    buffer_free(&hs->option[i]);
  }
  buffer_free(&hs->client.suites);
  buffer_free(&hs->client.psk_identity);
  buffer_free(&hs->client.cookie);
  buffer_free(&hs->server.hello_bytes);
  buffer_free(&hs->server.offloaded);
  buffer_free(&hs->server.fetched);
  itls_keyring_release(hs->keyring);
  memory_free(hs, sizeof *hs);
}

itls_fault dispatch(handshake *hs, const transition *transitions, size_t count, span message) {
  for (size_t i = 0; i < count; i++) {
    if (transitions[i].from == hs->expects && transitions[i].type == message.data[0]) {
      return transitions[i].handle(hs, message);
    }
  }
  return ITLS_FAULT_UNEXPECTED_MESSAGE;
}

itls_fault pause_for(handshake *hs, itls_event question, uint32_t a, uint32_t b, span bytes,
                     continuation next) {
  hs->paused = next;
  emit(hs->ctx, question, a, b, bytes);
  return ITLS_OK;
}

static itls_fault on_leave_to_work(handshake *hs, itls_fault refusal, span answer) {
  (void)hs;
  (void)answer;
  return refusal;
}

itls_fault pause_before_work(handshake *hs, itls_standing standing, uint8_t solved) {
  hs->announces_work = option_number(hs, ITLS_NUMBER_SLOW) != 0;
  return pause_for(hs, ITLS_EVENT_WORK, standing, solved, NO_BYTES, on_leave_to_work);
}

epoch_range epochs_by_clock(const handshake *hs, const itls_authority *authority) {
  return epochs_allowed(authority, hs->ctx->now, option_number(hs, ITLS_NUMBER_CLOCK_TOLERANCE));
}

static itls_role peer_role(const handshake *hs) {
  return hs->ctx->role == ITLS_ROLE_CLIENT ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT;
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
  digest mac = finished_mac(&hs->handshake_traffic.of[hs->ctx->role], &hs->messages);
  buffer message = {0};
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
  if (option_number(hs, ITLS_NUMBER_KEY_LOG)) {
    uint8_t line[256];
    span name = span_of_text(label);
    span_copy(line, name);
    size_t size = append_hex(line, name.size, SPAN_OF(hs->client_random));
    size = append_hex(line, size, digest_span(&value->value));
    emit(hs->ctx, ITLS_EVENT_KEY_LOG, 0, 0, (span){line, size});
  }
}

void start_key_schedule(handshake *hs, span psk) {
  hs->early = early_stage_from(hs->settled->suite->hash, hs->records->kind->label_prefix, psk);
}

itls_fault use_early_keys(handshake *hs) {
  secret traffic = early_traffic_secret(&hs->early, &hs->messages);
  log_key(hs, "CLIENT_EARLY_TRAFFIC_SECRET", &traffic);
  const channel_kind *kind = hs->records->kind;
  return (hs->ctx->role == ITLS_ROLE_CLIENT ? kind->write_with : kind->read_with)(
      hs->records, ITLS_LEVEL_EARLY, hs->settled->suite, &traffic);
}

void derive_handshake_keys(handshake *hs, span shared_secret) {
  hs->stage = handshake_stage_from(&hs->early, shared_secret);
  wipe(&hs->early, sizeof hs->early);
  hs->handshake_traffic = handshake_traffic_secrets(&hs->stage, &hs->messages);
  log_key(hs, "CLIENT_HANDSHAKE_TRAFFIC_SECRET", &hs->handshake_traffic.of[ITLS_ROLE_CLIENT]);
  log_key(hs, "SERVER_HANDSHAKE_TRAFFIC_SECRET", &hs->handshake_traffic.of[ITLS_ROLE_SERVER]);
}

void derive_application_keys(handshake *hs) {
  hs->master = master_stage_from(&hs->stage);
  wipe(&hs->stage, sizeof hs->stage);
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
  const secret *traffic = traffic_at(hs, level, hs->ctx->role);
  return hs->records->kind->write_with(hs->records, level, hs->settled->suite, traffic);
}

itls_fault read_at(handshake *hs, itls_level level) {
  const secret *traffic = traffic_at(hs, level, peer_role(hs));
  return hs->records->kind->read_with(hs->records, level, hs->settled->suite, traffic);
}
