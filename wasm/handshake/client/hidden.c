#include "handshake/client/hidden.h"

#include "common/fault.h"
#include "handshake/client/identity.h"

static NOINLINE itls_fault derive_keys(handshake *hs, span client_share, hiding_keys *out) {
  agreement_result result;
  TRY(client_run_agreement(hs, TASK_CLIENT_HIDE, NO_BYTES, &result));
  *out = hiding_keys_from(agreed_span(&result.secret), client_share, &hs->settled->server);
  return ITLS_OK;
}

itls_fault client_offer_hidden(handshake *hs, span client_share, extensions *ext, hiding_keys *out) {
  buffer *sealed = &hs->client.sealed;
  if (!hs->client.repeats_share) {
    TRY(derive_keys(hs, client_share, out));
    ext->early_time ^= out->time_mask;
    buffer_free(sealed);
    put_hidden_identity(sealed, &hs->settled->client);
    put_space(sealed, HIDING_TAG_SIZE);
  }
  ext->present |= HAS_HIDDEN_SHARE;
  ext->identity = party_share(&hs->settled->server, hs->settled->scheme, client_share);
  ext->identity.sealed = buffer_span(sealed);
  return sealed->fault;
}

// The hello was encoded with the plaintext in place, which gives the size. It is the additional data once
// that is zeros.
NOINLINE itls_fault client_seal_hello(handshake *hs, const hiding_keys *keys, buffer *message) {
  buffer *sealed = &hs->client.sealed;
  if (hs->client.repeats_share) {
    return ITLS_OK;
  }
  client_hello hello;
  TRY(decode_client_hello(&(parse){.is_datagram = uses_datagrams(hs->ctx)}, buffer_span(message), &hello));
  uint8_t *place = message->data + (hello.ext.identity.sealed.data - message->data);
  memset(place, 0, sealed->size);
  TRY(aead_seal(&keys->cipher, HIDING_NONCE, buffer_span(message), sealed->data,
                sealed->size - HIDING_TAG_SIZE));
  span_copy(place, buffer_span(sealed));
  return ITLS_OK;
}

itls_fault client_read_refusal(handshake *hs, const extensions *ext) {
  REQUIRE((ext->present & ~(uint32_t)HAS_IDENTITY_SHARE) == 0, UNSOLICITED_EXTENSION);
  if (ext->present != 0) {
    REQUIRE(!party_is_at(&hs->settled->client, &ext->identity), POINTLESS_RETRY);
    hs->client.refusal = REFUSED_FOR_OTHER_KEY;
    span_copy(hs->settled->redial, ext->identity.authority_id);
    store_uint(hs->settled->redial + AUTHORITY_ID_SIZE, ext->identity.epoch, 4);
  }
  return ITLS_OK;
}

static itls_fault follow(handshake *hs, span redial) {
  parse state = {0};
  reader in = reader_start(&state, redial);
  identity_share asked = {.authority_id = read_bytes(&in, AUTHORITY_ID_SIZE, NULL)};
  asked.epoch = read_uint(&in, 4, NULL);
  return client_follow_retry(hs, &asked);
}

// If there is nothing to follow, the alert comes next and says why. The key is tried here, so that a client
// which cannot use it fails as it would at a retry.
itls_fault client_end_refusal(handshake *hs) {
  hs->expects = EXPECT_NOTHING;
  if (hs->client.refusal != REFUSED_FOR_OTHER_KEY || hs->config->client.redial.size > 0) {
    return ITLS_OK;
  }
  TRY(follow(hs, SPAN_OF(hs->settled->redial)));
  return ITLS_FAULT_OTHER_KEY_WANTED;
}

itls_fault client_follow_redial(handshake *hs) {
  span redial = hs->config->client.redial;
  return redial.size == 0 ? ITLS_OK : follow(hs, redial);
}
