#include "mock_certificates.h"

static const char ISSUER[] = "the issuer's certificate";
enum { ED25519 = 0x0807 };

static itls_fault verify_chain(void *receiver) {
  const side *self = receiver;
  parse state = {0};
  reader in = reader_start(&state, tape_span(&self->peer_chain));
  read_vector(&in, 3, 1, NULL);
  bool is_issued = span_equal(read_vector(&in, 3, 1, NULL), itls_text(ISSUER));
  return is_issued && reader_end(&in) ? ITLS_OK : ITLS_FAULT_CERTIFICATE_UNTRUSTED;
}

static span signature_by(span chain, uint32_t scheme, span content) {
  parse state = {0};
  reader in = reader_start(&state, chain);
  digest mac = hmac(HASH_SHA256, read_vector(&in, 3, 1, NULL), content);
  return scheme == ED25519 ? keep(digest_span(&mac)) : NO_BYTES;
}

static bool verify_signature(void *receiver, uint32_t scheme, span content, span signature) {
  const side *self = receiver;
  return signature.size > 0 &&
         span_equal(signature, signature_by(tape_span(&self->peer_chain), scheme, content));
}

static span sign(void *receiver, uint32_t scheme, span content) {
  const side *self = receiver;
  return signature_by(self->given.config.certificates.chain, scheme, content);
}

void use_mock_certificates(setup *given, const char *leaf) {

  given->certificates = (certificate_host){verify_chain, verify_signature, sign, NULL};
  if (leaf != NULL) {
    tape chain = {0};
    tape_add_vector(&chain, 3, itls_text(leaf));
    tape_add_vector(&chain, 3, itls_text(ISSUER));
    given->config.certificates.chain = tape_span(&chain);
    given->config.certificates.signature_schemes[0] = ED25519;
  }
}
