#include "handshake/messages/extension_kinds.h"

#include "identity/authority.h"

enum { HOST_NAME = 0, MIN_BINDER_SIZE = 32 };

static span read_u16_list(reader *in, const char *field) {
  span list = read_vector(in, 2, 2, field);
  in->shared->failed |= list.size % 2 != 0;
  return list;
}

static void read_versions(reader *in, extension_place place, extensions *out) {
  out->versions =
      place == IN_CLIENT_HELLO ? read_vector(in, 1, 2, "versions") : read_bytes(in, 2, "selected_version");
  in->shared->failed |= out->versions.size % 2 != 0;
}

static void put_versions(buffer *out, extension_place place, const extensions *ext) {
  if (place == IN_CLIENT_HELLO) {
    put_vector(out, 1, ext->versions);
  } else {
    put_bytes(out, ext->versions);
  }
}

// A retry and a refusal name only an authority and an epoch.
static bool is_whole_share(extension_place place) {
  return (place & (IN_RETRY | IN_ENCRYPTED_EXTENSIONS)) == 0;
}

static void read_identity(reader *in, extension_place place, extensions *out) {
  identity_share *share = &out->identity;
  if (is_whole_share(place)) {
    share->scheme = (uint8_t)read_uint(in, 1, "scheme");
  }
  share->authority_id = read_bytes(in, AUTHORITY_ID_SIZE, "authority_id");
  share->epoch = read_uint(in, 4, "epoch");
  if (is_whole_share(place)) {
    share->name = read_vector(in, 1, 1, "name");
    share->key_exchange = read_vector(in, 1, 1, "key_exchange");
  }
  if (place == IN_SERVER_HELLO) {
    share->status = (uint8_t)read_uint(in, 1, "early_key");
  }
}

static void put_identity(buffer *out, extension_place place, const extensions *ext) {
  const identity_share *share = &ext->identity;
  if (is_whole_share(place)) {
    put_uint(out, share->scheme, 1);
  }
  put_bytes(out, share->authority_id);
  put_uint(out, share->epoch, 4);
  if (is_whole_share(place)) {
    put_vector(out, 1, share->name);
    put_vector(out, 1, share->key_exchange);
  }
  if (place == IN_SERVER_HELLO) {
    put_uint(out, share->status, 1);
  }
}

static void read_hidden(reader *in, extension_place place, extensions *out) {
  identity_share *share = &out->identity;
  if (place == IN_SERVER_HELLO) {
    share->key_exchange = read_vector(in, 1, 1, "key_exchange");
    share->status = (uint8_t)read_uint(in, 1, "status");
    return;
  }
  share->scheme = (uint8_t)read_uint(in, 1, "scheme");
  share->authority_id = read_bytes(in, AUTHORITY_ID_SIZE, "authority_id");
  share->epoch = read_uint(in, 4, "epoch");
  share->key_exchange = read_bytes(in, G1_SIZE, "key_exchange");
  share->sealed = read_vector(in, 2, 1, "sealed");
}

static void put_hidden(buffer *out, extension_place place, const extensions *ext) {
  const identity_share *share = &ext->identity;
  if (place == IN_SERVER_HELLO) {
    put_vector(out, 1, share->key_exchange);
    put_uint(out, share->status, 1);
    return;
  }
  put_uint(out, share->scheme, 1);
  put_bytes(out, share->authority_id);
  put_uint(out, share->epoch, 4);
  put_bytes(out, share->key_exchange);
  put_vector(out, 2, share->sealed);
}

static void read_alpn(reader *in, extension_place place, extensions *out) {
  out->alpn = read_vector(in, 2, 2, "protocol_name_list");
  bool just_one = list_first_name(out->alpn).size + 1 == out->alpn.size;
  in->shared->failed |= !list_of_names_is_valid(out->alpn) || (place != IN_CLIENT_HELLO && !just_one);
}

static void put_alpn(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 2, ext->alpn);
}

static void read_cookie(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->cookie = read_vector(in, 2, 1, "cookie");
}

static void put_cookie(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 2, ext->cookie);
}

static void read_early_data(reader *in, extension_place place, extensions *out) {
  if (place == IN_TICKET) {
    out->max_early_data = read_uint(in, 4, "max_early_data_size");
  }
}

static void put_early_data(buffer *out, extension_place place, const extensions *ext) {
  if (place == IN_TICKET) {
    put_uint(out, ext->max_early_data, 4);
  }
}

static void read_early_key(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->early_time = read_uint(in, 4, "time");
  out->early_ticket = read_vector(in, 2, 0, "ticket");
}

static void put_early_key(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_uint(out, ext->early_time, 4);
  put_vector(out, 2, ext->early_ticket);
}

// A server has one name for each listener, so a client's is not looked at.
static void read_server_name(reader *in, extension_place place, extensions *out) {
  (void)out;
  if (place == IN_CLIENT_HELLO) {
    read_vector(in, 2, 1, "server_name_list");
  }
}

static void put_server_name(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  length_mark list = open_vector(out, 2);
  put_uint(out, HOST_NAME, 1);
  put_vector(out, 2, ext->server_name);
  close_vector(out, list);
}

static void read_groups(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->groups = read_u16_list(in, "named_group_list");
}

static void put_groups(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 2, ext->groups);
}

static void read_signature_schemes(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->signature_schemes = read_u16_list(in, "supported_signature_algorithms");
}

static void put_signature_schemes(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 2, ext->signature_schemes);
}

static void read_psk_modes(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->psk_modes = read_vector(in, 1, 1, "ke_modes");
}

static void put_psk_modes(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 1, ext->psk_modes);
}

static key_share read_share_entry(reader *in) {
  uint16_t group = (uint16_t)read_uint(in, 2, "group");
  return (key_share){.group = group, .key = read_vector(in, 2, 1, "key_exchange")};
}

static void read_key_share(reader *in, extension_place place, extensions *out) {
  if (place == IN_RETRY) {
    out->share.group = (uint16_t)read_uint(in, 2, "selected_group");
  } else if (place == IN_SERVER_HELLO) {
    out->share = read_share_entry(in);
  } else {
    reader list = read_nested(in, 2, 0, "client_shares");
    for (out->share.offered = list.rest; reader_has_more(&list);) {
      read_share_entry(&list);
    }
  }
}

span key_share_find(const key_share *share, uint16_t group) {
  parse state = {0};
  for (reader list = reader_start(&state, share->offered); reader_has_more(&list);) {
    key_share entry = read_share_entry(&list);
    if (entry.group == group) {
      return entry.key;
    }
  }
  return NO_BYTES;
}

static void put_share_entry(buffer *out, uint16_t group, span key) {
  if (group != 0) {
    put_uint(out, group, 2);
    put_vector(out, 2, key);
  }
}

static void put_key_share(buffer *out, extension_place place, const extensions *ext) {
  const key_share *share = &ext->share;
  if (place == IN_RETRY) {
    put_uint(out, share->group, 2);
  } else if (place == IN_SERVER_HELLO) {
    put_share_entry(out, share->group, share->key);
  } else {
    length_mark list = open_vector(out, 2);
    put_share_entry(out, share->group, share->key);
    put_share_entry(out, share->second_group, share->second_key);
    close_vector(out, list);
  }
}

static void read_psk_identity(reader *in, psk_offer *out) {
  out->identity = read_vector(in, 2, 1, "identity");
  out->obfuscated_age = read_uint(in, 4, "obfuscated_ticket_age");
}

static void read_psk(reader *in, extension_place place, extensions *out) {
  if (place == IN_SERVER_HELLO) {
    out->psk.selected = (uint16_t)read_uint(in, 2, "selected_identity");
    return;
  }
  size_t unmatched = 0;
  reader identities = read_nested(in, 2, 1, "identities");
  for (out->psk.identities = identities.rest; reader_has_more(&identities); unmatched++) {
    read_psk_identity(&identities, &(psk_offer){0});
  }
  reader binders = read_nested(in, 2, 1, "binders");
  for (out->psk.binders = binders.rest; reader_has_more(&binders); unmatched--) {
    read_vector(&binders, 1, MIN_BINDER_SIZE, "binder");
  }
  in->shared->failed |= unmatched != 0;
  psk_offer_at(&out->psk, 0, &out->psk.first);
}

bool psk_offer_at(const psk_extension *psk, size_t index, psk_offer *out) {
  parse state = {0};
  reader identities = reader_start(&state, psk->identities);
  reader binders = reader_start(&state, psk->binders);
  for (size_t i = 0; i <= index; i++) {
    read_psk_identity(&identities, out);
    out->binder = read_vector(&binders, 1, MIN_BINDER_SIZE, NULL);
  }
  return !state.failed;
}

static void put_psk(buffer *out, extension_place place, const extensions *ext) {
  if (place == IN_SERVER_HELLO) {
    put_uint(out, ext->psk.selected, 2);
    return;
  }
  length_mark identities = open_vector(out, 2);
  put_vector(out, 2, ext->psk.first.identity);
  put_uint(out, ext->psk.first.obfuscated_age, 4);
  close_vector(out, identities);
  length_mark binders = open_vector(out, 2);
  put_vector(out, 1, ext->psk.first.binder);
  close_vector(out, binders);
}

static void read_resumption(reader *in, extension_place place, extensions *out) {
  resumption_extension *resumption = &out->resumption;
  if (place == IN_TICKET) {
    resumption->kind = (uint8_t)read_uint(in, 1, "kind");
  } else if (place == IN_RETRY) {
    resumption->offloaded = read_vector(in, 2, 1, "offloaded_state");
  } else {
    resumption->kinds = read_vector(in, 1, 1, "kinds");
    resumption->has_claim = reader_has_more(in);
  }
  if (resumption->has_claim) {
    resumption->claim.scheme = (uint8_t)read_uint(in, 1, "scheme");
    resumption->claim.authority_id = read_bytes(in, AUTHORITY_ID_SIZE, "authority_id");
    resumption->claim.epoch = read_uint(in, 4, "epoch");
    resumption->claim.name = read_vector(in, 1, 0, "name");
  }
}

static void put_resumption(buffer *out, extension_place place, const extensions *ext) {
  const resumption_extension *resumption = &ext->resumption;
  if (place == IN_TICKET) {
    put_uint(out, resumption->kind, 1);
  } else if (place == IN_RETRY) {
    put_vector(out, 2, resumption->offloaded);
  } else {
    put_vector(out, 1, resumption->kinds);
  }
  if (resumption->has_claim) {
    put_uint(out, resumption->claim.scheme, 1);
    put_bytes(out, resumption->claim.authority_id);
    put_uint(out, resumption->claim.epoch, 4);
    put_vector(out, 1, resumption->claim.name);
  }
}

static void read_solution(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->solution = read_bytes(in, SOLUTION_SIZE, "nonce");
}

static void put_solution(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_bytes(out, ext->solution);
}

static void read_connection_id(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->connection_id = read_vector(in, 1, 0, "cid");
}

static void put_connection_id(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_vector(out, 1, ext->connection_id);
}

static void read_size_limit(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->record_size_limit = (uint16_t)read_uint(in, 2, "limit");
}

static void put_size_limit(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_uint(out, ext->record_size_limit, 2);
}

static void read_fragment_code(reader *in, extension_place place, extensions *out) {
  (void)place;
  out->fragment_code = (uint8_t)read_uint(in, 1, "code");
}

static void put_fragment_code(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  put_uint(out, ext->fragment_code, 1);
}

static void read_delivery(reader *in, extension_place place, extensions *out) {
  out->opens_session = place == IN_CLIENT_HELLO && reader_has_more(in);
  in->shared->failed |= out->opens_session && read_uint(in, 1, "opens_session") != 1;
}

static void put_delivery(buffer *out, extension_place place, const extensions *ext) {
  (void)place;
  if (ext->opens_session) {
    put_uint(out, 1, 1);
  }
}

enum {
  CH = IN_CLIENT_HELLO,
  SH = IN_SERVER_HELLO,
  HRR = IN_RETRY,
  EE = IN_ENCRYPTED_EXTENSIONS,
  NST = IN_TICKET,
  CR = IN_CERTIFICATE_REQUEST,
};

// The places are those of RFC 8446, section 4.2.
const extension_kind KINDS[] = {
    {43, "supported_versions", HAS_SUPPORTED_VERSIONS, CH | SH | HRR, read_versions, put_versions},
    {0, "server_name", HAS_SERVER_NAME, CH | EE, read_server_name, put_server_name},
    {10, "supported_groups", HAS_GROUPS, CH | EE, read_groups, put_groups},
    {13, "signature_algorithms", HAS_SIGNATURE_SCHEMES, CH | CR, read_signature_schemes,
     put_signature_schemes},
    {51, "key_share", HAS_KEY_SHARE, CH | SH | HRR, read_key_share, put_key_share},
    {45, "psk_key_exchange_modes", HAS_PSK_MODES, CH, read_psk_modes, put_psk_modes},
    {16, "application_layer_protocol_negotiation", HAS_ALPN, CH | EE, read_alpn, put_alpn},
    {54, "connection_id", HAS_CONNECTION_ID, CH | SH, read_connection_id, put_connection_id},
    {1, "max_fragment_length", HAS_MAX_FRAGMENT_LENGTH, CH | EE, read_fragment_code, put_fragment_code},
    {28, "record_size_limit", HAS_RECORD_SIZE_LIMIT, CH | EE, read_size_limit, put_size_limit},
    {0xff15, "delivery", HAS_DELIVERY, CH | EE, read_delivery, put_delivery},
    {42, "early_data", HAS_EARLY_DATA, EE | NST, read_early_data, put_early_data},
    {0xff10, "identity_share", HAS_IDENTITY_SHARE, CH | SH | HRR | EE | NST, read_identity, put_identity},
    {0xff14, "hidden_share", HAS_HIDDEN_SHARE, CH | SH, read_hidden, put_hidden},
    {0xff12, "resumption", HAS_RESUMPTION, CH | HRR | NST, read_resumption, put_resumption},
    {44, "cookie", HAS_COOKIE, CH | HRR, read_cookie, put_cookie},
    {0xff13, "puzzle_solution", HAS_SOLUTION, CH, read_solution, put_solution},
    {42, "early_data", HAS_EARLY_DATA, CH, read_early_data, put_early_data},
    {0xff11, "early_key", HAS_EARLY_KEY, CH, read_early_key, put_early_key},
    {41, "pre_shared_key", HAS_PRE_SHARED_KEY, CH | SH, read_psk, put_psk},
    {21, "padding", HAS_OTHER, CH, NULL, NULL},
};

const size_t KIND_COUNT = sizeof KINDS / sizeof KINDS[0];
