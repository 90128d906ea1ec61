// Sets up AWS-LC's verifier and names its answer. It checks neither revocation nor the path length of a
// self-issued certificate, such as a root.
#include <openssl/mem.h>
#include <string.h>

#include "certificates/library.h"
#include "certificates/list.h"
#include "certificates/report.h"
#include "certificates/strength.h"

enum { MAX_HOST_SIZE = 253 };

typedef struct {
  X509_STORE *store; // stays empty, but the verifier needs one
  X509_STORE_CTX *context;
  STACK_OF(X509) * pinned;
} verifier;

static const verdict NO_MEMORY = {ITLS_CERT_OUT_OF_MEMORY, "out of memory", NULL};

static bool is_self_issued(X509 *certificate) {
  return (X509_get_extension_flags(certificate) & EXFLAG_SI) != 0;
}

static bool contains(const itls_cert_list *list, const X509 *certificate) {
  for (size_t i = 0; i < sk_X509_num(list->certificates); i++) {
    if (X509_cmp(sk_X509_value(list->certificates, i), certificate) == 0) {
      return true;
    }
  }
  return false;
}

// A self-signed leaf that is itself a root is verified against itself alone. Otherwise the verifier would
// miss it behind another root of the same name, or if its key usage lacks keyCertSign.
static bool set_roots(verifier *state, const itls_cert_list *roots, X509 *leaf) {
  if (!is_self_issued(leaf) || !contains(roots, leaf)) {
    X509_STORE_CTX_set0_trusted_stack(state->context, roots->certificates);
    return true;
  }
  state->pinned = sk_X509_new_null();
  if (state->pinned == NULL || sk_X509_push(state->pinned, leaf) == 0) {
    return false;
  }
  X509_STORE_CTX_set0_trusted_stack(state->context, state->pinned);
  X509_STORE_CTX_set_chain(state->context, NULL);
  X509_STORE_CTX_set_flags(state->context, X509_V_FLAG_PARTIAL_CHAIN);
  return true;
}

static bool prepare(verifier *state, const itls_cert_list *chain, const itls_cert_list *roots, itls_role role,
                    int64_t now) {
  X509 *leaf = sk_X509_value(chain->certificates, 0);
  int purpose = role == ITLS_ROLE_SERVER ? X509_PURPOSE_SSL_SERVER : X509_PURPOSE_SSL_CLIENT;
  state->store = X509_STORE_new();
  state->context = X509_STORE_CTX_new();
  if (state->store == NULL || state->context == NULL ||
      !X509_STORE_CTX_init(state->context, state->store, leaf, chain->certificates) ||
      !X509_STORE_CTX_set_purpose(state->context, purpose)) {
    return false;
  }
  // Without the policy check, a critical policyConstraints would be accepted and ignored.
  X509_STORE_CTX_set_flags(state->context, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_POLICY_CHECK);
  X509_STORE_CTX_set_depth(state->context, ITLS_CERT_MAX_CHAIN - 1);
  X509_VERIFY_PARAM_set_time_posix(X509_STORE_CTX_get0_param(state->context), now);
  return set_roots(state, roots, leaf);
}

// To AWS-LC an empty name means no check, a leading dot means any subdomain, and a star matches a wildcard.
static bool is_host(const uint8_t *host, size_t size) {
  return size > 0 && size <= MAX_HOST_SIZE && host[0] != '.' && memchr(host, 0, size) == NULL &&
         memchr(host, '*', size) == NULL;
}

// AWS-LC never matches a partial wildcard, so that needs no flag.
static bool set_host(X509_VERIFY_PARAM *parameters, const uint8_t *host, size_t size) {
  if (!is_host(host, size)) {
    return false;
  }
  char text[MAX_HOST_SIZE + 1] = {0};
  memcpy(text, host, size);
  X509_VERIFY_PARAM_set_hostflags(parameters, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  ASN1_OCTET_STRING *address = a2i_IPADDRESS(text);
  bool done = address == NULL ? X509_VERIFY_PARAM_set1_host(parameters, text, size)
                              : X509_VERIFY_PARAM_set1_ip(parameters, ASN1_STRING_get0_data(address),
                                                          (size_t)ASN1_STRING_length(address));
  ASN1_OCTET_STRING_free(address);
  return done;
}

static itls_cert_result result_of(int error) {
  switch (error) {
  case X509_V_ERR_CERT_HAS_EXPIRED:
    return ITLS_CERT_CERTIFICATE_EXPIRED;
  case X509_V_ERR_CERT_NOT_YET_VALID:
    return ITLS_CERT_CERTIFICATE_NOT_YET_VALID;
  case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    return ITLS_CERT_CERTIFICATE_SELF_SIGNED;
  case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
  case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
  case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
  case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
  case X509_V_ERR_INVALID_CA:
    return ITLS_CERT_CERTIFICATE_UNTRUSTED;
  case X509_V_ERR_HOSTNAME_MISMATCH:
  case X509_V_ERR_IP_ADDRESS_MISMATCH:
    return ITLS_CERT_CERTIFICATE_WRONG_HOST;
  case X509_V_ERR_INVALID_PURPOSE:
    return ITLS_CERT_CERTIFICATE_WRONG_PURPOSE;
  default:
    return ITLS_CERT_CERTIFICATE_INVALID;
  }
}

static verdict refusal(X509_STORE_CTX *context, X509 *leaf) {
  int error = X509_STORE_CTX_get_error(context);
  const X509 *culprit = X509_STORE_CTX_get_current_cert(context);
  // AWS-LC calls a certificate self-signed only if its key usage lets it sign certificates.
  if (error == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY && is_self_issued(leaf)) {
    error = X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT;
  }
  // It also calls every MD5 signature a wrong one.
  if (error == X509_V_ERR_CERT_SIGNATURE_FAILURE) {
    verdict strength = check_strength(X509_STORE_CTX_get0_chain(context));
    if (strength.result != ITLS_CERT_OK) {
      return strength;
    }
  }
  return (verdict){result_of(error), X509_verify_cert_error_string(error), culprit};
}

// The verifier checks signatures from the root down, so it computes with no key that a root has not vouched
// for. The limits on keys can therefore come after it.
static verdict judge(X509_STORE_CTX *context, X509 *leaf) {
  if (X509_verify_cert(context) != 1) {
    return refusal(context, leaf);
  }
  verdict strength = check_strength(X509_STORE_CTX_get0_chain(context));
  if (strength.result != ITLS_CERT_OK) {
    return strength;
  }
  // RFC 8446, section 4.4.2.2. The verifier's purposes also take a key that can only encipher or agree.
  if ((X509_get_key_usage(leaf) & X509v3_KU_DIGITAL_SIGNATURE) == 0) {
    return (verdict){ITLS_CERT_CERTIFICATE_WRONG_PURPOSE, "key usage lacks digitalSignature", leaf};
  }
  return (verdict){.result = ITLS_CERT_OK, .certificate = leaf};
}

static verdict verify(verifier *state, const itls_cert_list *chain, const itls_cert_list *roots,
                      itls_role role, const uint8_t *host, size_t host_size, int64_t now) {
  size_t count = sk_X509_num(chain->certificates);
  if (count == 0 || count > ITLS_CERT_MAX_CHAIN) {
    return (verdict){ITLS_CERT_CERTIFICATE_INVALID, "a chain must have from 1 to 10 certificates", NULL};
  }
  if (!prepare(state, chain, roots, role, now)) {
    return NO_MEMORY;
  }
  if (host != NULL && !set_host(X509_STORE_CTX_get0_param(state->context), host, host_size)) {
    return (verdict){ITLS_CERT_CERTIFICATE_WRONG_HOST, "the host is no DNS name or IP address", NULL};
  }
  return judge(state->context, sk_X509_value(chain->certificates, 0));
}

itls_cert_result itls_cert_verify_chain(const itls_cert_list *chain, const itls_cert_list *roots,
                                        itls_role role, const uint8_t *host, size_t host_size, double now,
                                        itls_cert_bytes *report) {
  verifier state = {0};
  verdict outcome = verify(&state, chain, roots, role, host, host_size, (int64_t)now);
  if (!report_write(outcome, report)) {
    outcome = (verdict){ITLS_CERT_CERTIFICATE_INVALID, "a name cannot be decoded", NULL};
    report_write(outcome, report);
  }
  X509_STORE_CTX_free(state.context);
  X509_STORE_free(state.store);
  sk_X509_free(state.pinned);
  return settle(outcome.result);
}
