#include "handshake/key_schedule.h"

enum { MESSAGE_HASH = 254 };

void transcript_start(transcript *state) {
  hasher_start(&state->sha256, HASH_SHA256);
  hasher_start(&state->sha384, HASH_SHA384);
}

void transcript_add(transcript *state, span message) {
  hasher_add(&state->sha256, message);
  hasher_add(&state->sha384, message);
}

digest transcript_hash(const transcript *state, hash_kind kind) {
  return hasher_peek(kind == HASH_SHA256 ? &state->sha256 : &state->sha384);
}

void transcript_restart(transcript *state, const digest *first_hello) {
  const uint8_t header[] = {MESSAGE_HASH, 0, 0, (uint8_t)first_hello->size};
  transcript_start(state);
  transcript_add(state, SPAN_OF(header));
  transcript_add(state, digest_span(first_hello));
}

void expand_label(const secret *from, span label, span label_context, uint8_t *out, size_t size) {
  uint8_t info[2 + 1 + 255 + 1 + 255];
  span prefix = itls_text(from->prefix);
  store_uint(info, size, 2);
  info[2] = (uint8_t)(prefix.size + label.size);
  span_copy(info + 3, prefix);
  span_copy(info + 3 + prefix.size, label);
  size_t at = 3 + (size_t)info[2];
  info[at++] = (uint8_t)label_context.size;
  span_copy(info + at, label_context);
  hkdf_expand(&from->value, (span){info, at + label_context.size}, out, size);
}

secret expand_secret(const secret *from, const char *label, span label_context) {
  secret out = {{.size = from->value.size}, from->prefix};
  expand_label(from, itls_text(label), label_context, out.value.data, out.value.size);
  return out;
}

static secret derive(const secret *from, const char *label, const transcript *messages) {
  digest hash = transcript_hash(messages, from->value.size);
  return expand_secret(from, label, digest_span(&hash));
}

static secret extract(const secret *salt, span input) {
  digest zeros = {.size = salt->value.size};
  return (secret){hmac(zeros.size, digest_span(&salt->value), input.size > 0 ? input : digest_span(&zeros)),
                  salt->prefix};
}

static secret next_stage(const secret *stage, span input) {
  digest empty = hash_of(stage->value.size, NO_BYTES);
  secret salt = expand_secret(stage, "derived", digest_span(&empty));
  return extract(&salt, input);
}

early_stage early_stage_from(hash_kind kind, const char *prefix, span psk) {
  secret zeros = {{.size = kind}, prefix};
  return (early_stage){extract(&zeros, psk)};
}

handshake_stage handshake_stage_from(const early_stage *early, span shared_secret) {
  return (handshake_stage){next_stage(&early->of_stage, shared_secret)};
}

master_stage master_stage_from(const handshake_stage *stage) {
  return (master_stage){next_stage(&stage->of_stage, NO_BYTES)};
}

secret early_traffic_secret(const early_stage *stage, const transcript *messages) {
  return derive(&stage->of_stage, "c e traffic", messages);
}

traffic_secrets handshake_traffic_secrets(const handshake_stage *stage, const transcript *messages) {
  const secret *from = &stage->of_stage;
  return (traffic_secrets){{derive(from, "c hs traffic", messages), derive(from, "s hs traffic", messages)}};
}

traffic_secrets application_traffic_secrets(const master_stage *stage, const transcript *messages) {
  const secret *from = &stage->of_stage;
  return (traffic_secrets){{derive(from, "c ap traffic", messages), derive(from, "s ap traffic", messages)}};
}

secret exporter_secret(const master_stage *stage, const transcript *messages) {
  return derive(&stage->of_stage, "exp master", messages);
}

secret resumption_secret(const master_stage *stage, const transcript *messages) {
  return derive(&stage->of_stage, "res master", messages);
}

secret binder_secret(const early_stage *stage, bool external) {
  digest empty = hash_of(stage->of_stage.value.size, NO_BYTES);
  return expand_secret(&stage->of_stage, external ? "ext binder" : "res binder", digest_span(&empty));
}

digest finished_mac(const secret *traffic, const transcript *messages) {
  secret key = expand_secret(traffic, "finished", NO_BYTES);
  digest hash = transcript_hash(messages, key.value.size);
  return hmac(hash.size, digest_span(&key.value), digest_span(&hash));
}

void export_keying_material(const secret *exporter, span label, span user_context, uint8_t *out,
                            size_t size) {
  hash_kind kind = exporter->value.size;
  digest empty = hash_of(kind, NO_BYTES);
  digest context_hash = hash_of(kind, user_context);
  secret labelled = {{.size = kind}, exporter->prefix};
  expand_label(exporter, label, digest_span(&empty), labelled.value.data, kind);
  expand_label(&labelled, itls_text("exporter"), digest_span(&context_hash), out, size);
}
