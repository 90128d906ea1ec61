#include "handshake/server/psk.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/server/choices.h"
#include "handshake/server/early.h"

enum {
  MAX_PSK_LOOKUPS = 4,
  // TLS gives an external PSK's hello no time, so nothing but a record of it shows that it is a replay.
  EXTERNAL_BINDER_MEMORY = 86400,
};

static uint8_t offered_modes(const extensions *ext) {
  return (list_has_u8(ext->psk_modes, PSK_KE) ? ITLS_PSK_KE : 0) |
         (list_has_u8(ext->psk_modes, PSK_DHE_KE) ? ITLS_PSK_DHE_KE : 0);
}

static void drop_psk(handshake *hs) { itls_wipe(&hs->psk, sizeof hs->psk); }

// Leaves the PSK with the modes in common, and chooses a suite of its hash.
static bool psk_fits(handshake *hs) {
  hs->psk.modes &= offered_modes(&hs->server.hello.ext);
  return has_psk(hs) && hs->psk.modes != 0 && server_choose_suite(hs, hs->psk.suite) == ITLS_OK;
}

static itls_fault on_external_psk(handshake *hs, const itls_answer *answer) {
  TRY(answer->refusal);
  if (psk_from_external(&hs->psk, &answer->psk) && psk_fits(hs)) {
    return ITLS_OK;
  }
  drop_psk(hs);
  hs->server.psk_index++;
  return server_find_external_psk(hs);
}

itls_fault server_find_external_psk(handshake *hs) {
  psk_offer offer;
  size_t index = hs->server.psk_index;
  return index < MAX_PSK_LOOKUPS && psk_offer_at(&hs->server.hello.ext.psk, index, &offer)
             ? pause_for(hs, &(itls_event){ITLS_EVENT_FIND_PSK, .find_psk = {offer.identity}},
                         on_external_psk)
             : ITLS_OK;
}

// RFC 8446, section 4.2.10.
static itls_early_reason screen_early_data(const handshake *hs, const psk_offer *offer) {
  const server_state *server = &hs->server;
  if (hs->psk.max_early_data == 0) {
    return ITLS_REASON_DISABLED;
  }
  bool first_protocol = span_equal(text_span(&hs->settled->alpn), list_first_name(server->hello.ext.alpn));
  if (server->psk_index != 0 || hs->settled->suite != hs->psk.suite || !first_protocol ||
      (!hs->psk.external && !server->same_protocol)) {
    return ITLS_REASON_MISMATCH;
  }
  uint32_t age_ms = offer->obfuscated_age - server->age_add;
  return hs->psk.external || early_data_is_timely(hs, server->issued, age_ms / 1000) ? ITLS_REASON_NONE
                                                                                     : ITLS_REASON_STALE;
}

static itls_fault on_state_spent(handshake *hs, const itls_answer *answer) {
  if (answer->refusal != ITLS_OK) {
    drop_psk(hs);
  }
  return ITLS_OK;
}

itls_fault server_verify_psk(handshake *hs) {
  server_state *server = &hs->server;
  const psk_extension *offers = &server->hello.ext.psk;
  psk_offer offer;
  if (!psk_offer_at(offers, server->psk_index, &offer) || !psk_fits(hs)) {
    drop_psk(hs);
    return ITLS_OK;
  }
  digest binder = psk_binder(&hs->psk, hs->records->kind->label_prefix, server->before_hello,
                             buffer_span(&server->hello_bytes), offers->binders.size);
  REQUIRE(equal_in_constant_time(offer.binder, digest_span(&binder)), BAD_BINDER);

  itls_early_reason why = screen_early_data(hs, &offer);
  if (why != ITLS_REASON_NONE) {
    session_decline_early_data(hs->settled, why);
  }
  server->early_limit = hs->psk.max_early_data;
  const resumption_link *link = &hs->settled->resumption;
  if (!hs->psk.external && link->from == ITLS_RESUMPTION_GATEWAY_OFFLOAD) {
    // State that the client holds cannot be taken from a store. One count for each chain shows its reuse.
    uint32_t left = (uint32_t)-seconds_since(hs->ctx, link->chain_end);
    return pause_to_spend(hs, ITLS_SPEND_RESUMPTION, SPAN_OF(server->chain.id), server->chain.count, left,
                          on_state_spent);
  }
  if (hs->psk.external && early_data_is(hs, ITLS_EARLY_OFFERED)) {
    return pause_to_spend(hs, ITLS_SPEND_PSK_BINDER, offer.binder, 1, EXTERNAL_BINDER_MEMORY,
                          server_decline_if_seen);
  }
  return ITLS_OK;
}
