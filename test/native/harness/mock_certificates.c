#include "mock_certificates.h"

static const char ISSUER[] = "the issuer's certificate";
static const uint8_t ED25519[] = {8, 7};

static itls_fault verify_chain(void *receiver) {
  const side *self = receiver;
  parse state = {0};
  reader in = reader_start(&state, tape_span(&self->peer_chain));
  read_vector(&in, 3, 1, NULL);
  bool is_issued = span_equal(read_vector(&in, 3, 1, NULL), span_of_text(ISSUER));
  return is_issued && reader_end(&in) ? ITLS_OK : ITLS_FAULT_CERTIFICATE_UNTRUSTED;
}

static span signature_by(span chain, uint32_t scheme, span content) {
  parse state = {0};
  reader in = reader_start(&state, chain);
  digest mac = hmac(HASH_SHA256, read_vector(&in, 3, 1, NULL), content);
  return scheme == list_first_u16(SPAN_OF(ED25519)) ? keep(digest_span(&mac)) : NO_BYTES;
}

static bool verify_signature(void *receiver, uint32_t scheme, span content, span signature) {
  const side *self = receiver;
  return signature.size > 0 &&
         span_equal(signature, signature_by(tape_span(&self->peer_chain), scheme, content));
}

static span sign(void *receiver, uint32_t scheme, span content) {
  const side *self = receiver;
  return signature_by(self->given.bytes[ITLS_BYTES_CERTIFICATES], scheme, content);
}

void use_mock_certificates(setup *given, const char *leaf) {
  given->number[ITLS_NUMBER_CERTIFICATES] = 1;
  given->certificates = (certificate_host){verify_chain, verify_signature, sign, NULL};
  if (leaf != NULL) {
    tape chain = {0};
    tape_add_vector(&chain, 3, span_of_text(leaf));
    tape_add_vector(&chain, 3, span_of_text(ISSUER));
    given->bytes[ITLS_BYTES_CERTIFICATES] = tape_span(&chain);
    given->bytes[ITLS_BYTES_SIGNATURE_SCHEMES] = SPAN_OF(ED25519);
  }
}
