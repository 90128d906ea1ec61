#include "handshake/server/choices.h"

#include "common/fault.h"

static bool may_use(const handshake *hs, uint16_t id) {
  return config_has_suite(hs->config, id) && (!hs->retried || id == hs->server.retry.suite);
}

// The client's order decides: it knows which cipher is fast on its hardware, and its first protects early
// data.
itls_fault server_choose_suite(handshake *hs, const cipher_suite *of_psk) {
  if (of_psk != NULL && may_use(hs, of_psk->id) && list_has_u16(hs->server.hello.suites, of_psk->id)) {
    hs->settled->suite = of_psk;
    return ITLS_OK;
  }
  for (span offered = hs->server.hello.suites; offered.size > 0;) {
    const cipher_suite *suite = suite_by_id(list_first_u16(span_take(&offered, 2)));
    if (suite != NULL && may_use(hs, suite->id) && (of_psk == NULL || suite->hash == of_psk->hash)) {
      hs->settled->suite = suite;
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_COMMON_SUITE;
}

// The server's order decides (RFC 7301, section 3.2). A server with no list ignores a plain TLS client's.
itls_fault server_choose_protocol(handshake *hs) {
  span offered = hs->server.hello.ext.alpn;
  reader own = reader_start(&(parse){0}, hs->config->alpn);
  if (offered.size == 0 || (!reader_has_more(&own) && !session_has_names(hs->settled))) {
    return ITLS_OK;
  }
  while (reader_has_more(&own)) {
    span name = read_vector(&own, 1, 1, NULL);
    if (list_has_name(offered, name)) {
      text_set(&hs->settled->alpn, name);
      return ITLS_OK;
    }
  }
  return ITLS_FAULT_NO_COMMON_PROTOCOL;
}

static void use_group(handshake *hs, uint16_t group) {
  hs->ephemeral.group = group;
  hs->settled->is_post_quantum |= group == GROUP_X25519_MLKEM768;
}

itls_fault server_choose_group_beside_names(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  if (allows_post_quantum(hs->ctx) && list_has_u16(ext->groups, GROUP_X25519_MLKEM768) &&
      key_share_find(&ext->share, GROUP_X25519_MLKEM768).size > 0) {
    use_group(hs, GROUP_X25519_MLKEM768);
  }
  REQUIRE(hs->settled->is_post_quantum || !requires_post_quantum(hs->ctx), NOT_POST_QUANTUM);
  return ITLS_OK;
}

// A resumption has its post-quantum secrecy from its PSK.
static group_set groups_to_accept(const handshake *hs) {
  if (hs->settled->mode == ITLS_MODE_RESUMED) {
    return GROUPS_CLASSICAL;
  }
  return requires_post_quantum(hs->ctx) ? GROUPS_POST_QUANTUM : GROUPS_ALL;
}

// The best group that has a share wins over a better one that would cost a retry.
itls_fault server_choose_group(handshake *hs) {
  const extensions *ext = &hs->server.hello.ext;
  REQUIRE((ext->present & HAS_GROUPS) != 0 && (ext->present & HAS_KEY_SHARE) != 0, MISSING_EXTENSION);
  uint16_t asked = hs->server.retry.group;
  uint16_t best = 0;
  group_set accepted = groups_to_accept(hs);
  uint8_t groups[2 * KEY_EXCHANGE_KINDS];
  for (span own = key_exchange_groups(hs->ctx, accepted, groups); own.size > 0;) {
    uint16_t group = list_first_u16(span_take(&own, 2));
    if (!list_has_u16(ext->groups, group) || (asked != 0 && group != asked)) {
      continue;
    }
    if (key_share_find(&ext->share, group).size > 0) {
      use_group(hs, group);
      return ITLS_OK;
    }
    best = best == 0 ? group : best;
  }
  REQUIRE(best != 0 || accepted != GROUPS_POST_QUANTUM, NOT_POST_QUANTUM);
  REQUIRE(best != 0, NO_COMMON_GROUP);
  REQUIRE(!hs->retried, HELLO_CHANGED);
  hs->server.retry.group = best;
  return ITLS_OK;
}
