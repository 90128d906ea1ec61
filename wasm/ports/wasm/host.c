// The module's context, and the callbacks that lead to what it imports.
#include <stdlib.h>

#include "ports/wasm/port.h"

IMPORT(random) bool host_random(uint8_t *out, size_t size);
// The host reads the struct from the module's memory, as ts/engine/events.ts lays it out.
IMPORT(event) void host_event(const itls_event *event);
IMPORT(aes_gcm)
bool host_aes_gcm(bool seals, const uint8_t *key, size_t key_size, const uint8_t *nonce, const uint8_t *aad,
                  size_t aad_size, uint8_t *data, size_t size);
IMPORT(verify_chain) itls_fault host_verify_chain(const itls_bytes *chain, size_t length);
IMPORT(verify_signature)
bool host_verify_signature(uint32_t scheme, const uint8_t *content, size_t content_size,
                           const uint8_t *signature, size_t signature_size);
IMPORT(sign)
size_t host_sign(uint32_t scheme, const uint8_t *content, size_t content_size, uint8_t *out, size_t capacity);
IMPORT(p256) bool host_p256(const uint8_t *scalar, const uint8_t *peer, uint8_t *out);
IMPORT(run_agreement) itls_fault host_run_agreement(const uint8_t *job, uint8_t *result);
IMPORT(x25519) bool host_x25519(const uint8_t *scalar, const uint8_t *point, uint8_t *out);

itls_context *port_context;

// The host makes one call at a time and knows whose it is, so no callback needs its user pointer.

static bool draw(void *user, uint8_t *out, size_t size) {
  (void)user;
  return host_random(out, size);
}

static void on_event(void *user, const itls_event *event) {
  (void)user;
  host_event(event);
}

static bool aes_gcm(void *user, const itls_aes_gcm *job) {
  (void)user;
  return host_aes_gcm(job->seals, job->key.data, job->key.size, job->nonce, job->aad.data, job->aad.size,
                      job->data, job->size);
}

static itls_fault verify_chain(void *user, const itls_bytes *chain, size_t length) {
  (void)user;
  return host_verify_chain(chain, length);
}

static bool verify_signature(void *user, uint16_t scheme, itls_bytes content, itls_bytes signature) {
  (void)user;
  return host_verify_signature(scheme, content.data, content.size, signature.data, signature.size);
}

static size_t sign(void *user, uint16_t scheme, itls_bytes content, uint8_t *out, size_t capacity) {
  (void)user;
  return host_sign(scheme, content.data, content.size, out, capacity);
}

static bool p256(void *user, const uint8_t *scalar, const uint8_t *peer, uint8_t *out) {
  (void)user;
  return host_p256(scalar, peer, out);
}

static itls_fault run_agreement(void *user, const uint8_t job[ITLS_AGREEMENT_JOB_SIZE],
                                uint8_t result[ITLS_AGREEMENT_RESULT_SIZE]) {
  (void)user;
  return host_run_agreement(job, result);
}

static bool x25519(void *user, const uint8_t *scalar, const uint8_t *point, uint8_t *out) {
  (void)user;
  return host_x25519(scalar, point, out);
}

void port_add_callbacks(itls_config *config) {
  config->on_event = on_event;
  config->aes_gcm = config->aes_gcm_from_size > 0 ? aes_gcm : NULL;
}

void port_allow_certificates(itls_config *config, bool allows) {
  static const itls_certificate_callbacks CERTIFICATES = {verify_chain, verify_signature, sign};
  config->certificates.callbacks = allows ? &CERTIFICATES : NULL;
}

void port_allow_p256(itls_config *config, bool allows) { config->p256 = allows ? p256 : NULL; }

EXPORT(itls_fault, init, bool has_addon) {
  itls_context_config config = {
      .random = draw, .cached_names = 1024, .cached_lines = 12, .cached_tables = 4, .cached_bases = 16};
  config.run_agreement = has_addon ? run_agreement : NULL;
  config.x25519 = has_addon ? x25519 : NULL;
  itls_fault fault = itls_init();
  return fault == ITLS_OK && port_context == NULL ? itls_context_new(&port_context, &config) : fault;
}

EXPORT(const char *, fault_name, itls_fault fault) { return itls_fault_name(fault); }

// Zeroed memory for passing arguments, which is never given back. NULL when there is none.
EXPORT(void *, reserve, size_t size) { return calloc(1, size); }

EXPORT(size_t, live_blocks, void) { return itls_context_get_stats(port_context).live_blocks; }

EXPORT(uint32_t, curve_operations, void) { return itls_context_get_stats(port_context).curve_operations; }
