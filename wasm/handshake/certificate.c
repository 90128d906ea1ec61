#include "handshake/certificate.h"

#include "common/fault.h"

enum {
  PADDING_SIZE = 64,
  MAX_SIGNED_SIZE = PADDING_SIZE + sizeof "TLS 1.3, server CertificateVerify" + HASH_SHA384,
  MAX_SIGNATURE_SIZE = 2048,

};

// ECDSA, Ed25519 and RSA-PSS, and then three of PKCS #1, which are good inside certificates only.
static const uint8_t SCHEMES[] = {4, 3, 8, 7, 8, 4, 5, 3, 8, 5, 6, 3, 8, 6, 4, 1, 5, 1, 6, 1};
static const span HANDSHAKE_SCHEMES = {SCHEMES, sizeof SCHEMES - 6};

span accepted_signature_schemes(void) { return SPAN_OF(SCHEMES); }

bool choose_signature_scheme(handshake *hs, span accepted) {
  const uint16_t *own = hs->config->certificates.signature_schemes;
  for (size_t i = 0; i < ITLS_MAX_SIGNATURE_SCHEMES && own[i] != 0; i++) {
    uint16_t scheme = own[i];
    if (list_has_u16(accepted, scheme)) {
      hs->signature_scheme = scheme;
      return true;
    }
  }
  return false;
}

static span content_to_sign(const handshake *hs, bool by_server, uint8_t out[MAX_SIGNED_SIZE]) {
  span label =
      itls_text(by_server ? "TLS 1.3, server CertificateVerify" : "TLS 1.3, client CertificateVerify");
  digest hash = transcript_hash(&hs->messages, hs->settled->suite->hash);
  memset(out, ' ', PADDING_SIZE);
  span_copy(out + PADDING_SIZE, label);
  out[PADDING_SIZE + label.size] = 0;
  span_copy(out + PADDING_SIZE + label.size + 1, digest_span(&hash));
  return (span){out, PADDING_SIZE + label.size + 1 + hash.size};
}

itls_fault send_certificate(handshake *hs) {
  buffer message = buffer_for(hs->ctx);
  encode_certificate(&message, hs->signature_scheme == 0 ? NO_BYTES : hs->config->certificates.chain);
  TRY(send_message(hs, &message));
  if (hs->signature_scheme == 0) {
    return ITLS_OK;
  }
  uint8_t content_bytes[MAX_SIGNED_SIZE];
  uint8_t signature[MAX_SIGNATURE_SIZE];
  span content = content_to_sign(hs, hs->ctx->config.role == ITLS_ROLE_SERVER, content_bytes);
  size_t size = hs->config->certificates.callbacks->sign(hs->config->user, hs->signature_scheme, content,
                                                         signature, sizeof signature);
  REQUIRE(size > 0 && size <= sizeof signature, INTERNAL);
  encode_certificate_verify(&message, &(certificate_verify){hs->signature_scheme, {signature, size}});
  return send_message(hs, &message);
}

itls_fault on_certificate(handshake *hs, span message) {
  certificate_chain chain;
  TRY(decode_certificate(&(parse){0}, message, &chain));
  transcript_add(&hs->messages, message);
  if (chain.length == 0) {
    REQUIRE(hs->ctx->config.role == ITLS_ROLE_SERVER, MALFORMED_MESSAGE);
    REQUIRE(hs->config->server.client_certificate != ITLS_CLIENT_CERTIFICATE_REQUIRED, CERTIFICATE_REQUIRED);
    hs->expects = EXPECT_FINISHED;
    return ITLS_OK;
  }

  hs->expects = EXPECT_CERTIFICATE_VERIFY;
  return hs->config->certificates.callbacks->verify_chain(hs->config->user, chain.certificates, chain.length);
}

itls_fault on_certificate_verify(handshake *hs, span message) {
  certificate_verify verify;
  TRY(decode_certificate_verify(&(parse){0}, message, &verify));
  REQUIRE(list_has_u16(HANDSHAKE_SCHEMES, verify.scheme), NOT_AS_OFFERED);
  uint8_t content_bytes[MAX_SIGNED_SIZE];
  span content = content_to_sign(hs, hs->ctx->config.role == ITLS_ROLE_CLIENT, content_bytes);
  REQUIRE(hs->config->certificates.callbacks->verify_signature(hs->config->user, verify.scheme, content,
                                                               verify.signature),
          BAD_SIGNATURE);
  transcript_add(&hs->messages, message);
  hs->expects = EXPECT_FINISHED;
  return ITLS_OK;
}
