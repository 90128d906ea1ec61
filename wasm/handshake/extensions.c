// Extension blocks: where each extension may stand, and its body in each place.
#include "common/fault.h"
#include "handshake/messages.h"
#include "identity/authority.h"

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

static void read_identity(reader *in, extension_place place, extensions *out) {
  identity_share *share = &out->identity;
  if (place != IN_RETRY) {
    share->scheme = (uint8_t)read_uint(in, 1, "scheme");
  }
  share->authority_id = read_bytes(in, AUTHORITY_ID_SIZE, "authority_id");
  share->epoch = read_uint(in, 4, "epoch");
  if (place != IN_RETRY) {
    share->name = read_vector(in, 1, 1, "name");
    share->key_exchange = read_vector(in, 1, 1, "key_exchange");
  }
  if (place == IN_SERVER_HELLO) {
    share->early_key = (uint8_t)read_uint(in, 1, "early_key");
  }
}

static void put_identity(buffer *out, extension_place place, const extensions *ext) {
  const identity_share *share = &ext->identity;
  if (place != IN_RETRY) {
    put_uint(out, share->scheme, 1);
  }
  put_bytes(out, share->authority_id);
  put_uint(out, share->epoch, 4);
  if (place != IN_RETRY) {
    put_vector(out, 1, share->name);
    put_vector(out, 1, share->key_exchange);
  }
  if (place == IN_SERVER_HELLO) {
    put_uint(out, share->early_key, 1);
  }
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

typedef struct {
  uint16_t type;
  const char *name;
  uint32_t bit;
  uint32_t places;
  void (*read)(reader *in, extension_place place, extensions *out); // NULL: the body is skipped
  void (*put)(buffer *out, extension_place place, const extensions *ext);
} extension_kind;

enum {
  CH = IN_CLIENT_HELLO,
  SH = IN_SERVER_HELLO,
  HRR = IN_RETRY,
  EE = IN_ENCRYPTED_EXTENSIONS,
  NST = IN_TICKET,
};

// In the order they are written. The places are those of RFC 8446, section 4.2.
static const extension_kind KINDS[] = {
    {43, "supported_versions", HAS_SUPPORTED_VERSIONS, CH | SH | HRR, read_versions, put_versions},
    {16, "application_layer_protocol_negotiation", HAS_ALPN, CH | EE, read_alpn, put_alpn},
    {42, "early_data", HAS_EARLY_DATA, EE | NST, read_early_data, put_early_data},
    {0xff10, "identity_share", HAS_IDENTITY_SHARE, CH | SH | HRR | NST, read_identity, put_identity},
    {44, "cookie", HAS_COOKIE, CH | HRR, read_cookie, put_cookie},
    {42, "early_data", HAS_EARLY_DATA, CH, read_early_data, put_early_data},
    {0xff11, "early_key", HAS_EARLY_KEY, CH, read_early_key, put_early_key},
    {51, "key_share", HAS_KEY_SHARE, CH | SH | HRR, NULL, NULL},
    {41, "pre_shared_key", HAS_PRE_SHARED_KEY, CH | SH, NULL, NULL},
    {0, "server_name", HAS_OTHER, CH | EE, NULL, NULL},
    {10, "supported_groups", HAS_OTHER, CH | EE, NULL, NULL},
    {13, "signature_algorithms", HAS_OTHER, CH, NULL, NULL},
    {21, "padding", HAS_OTHER, CH, NULL, NULL},
    {45, "psk_key_exchange_modes", HAS_OTHER, CH, NULL, NULL},
};

enum { KIND_COUNT = sizeof KINDS / sizeof KINDS[0] };

static itls_fault find_kind(uint16_t type, extension_place place, const extension_kind **out) {
  static const extension_kind UNKNOWN = {0, "unknown_extension", HAS_OTHER, 0, NULL, NULL};
  itls_fault fault = ITLS_OK;
  *out = &UNKNOWN;
  for (size_t i = 0; i < KIND_COUNT; i++) {
    if (KINDS[i].type == type && (KINDS[i].places & place) != 0) {
      *out = &KINDS[i];
      return ITLS_OK;
    }
    fault = KINDS[i].type == type ? ITLS_FAULT_MISPLACED_EXTENSION : fault;
  }
  return fault;
}

itls_fault read_extensions(reader *in, extension_place place, extensions *out) {
  uint8_t seen[65536 / 8] = {0};
  reader list = read_nested(in, 2, 0, "extensions");
  while (reader_has_more(&list)) {
    uint16_t type = (uint16_t)read_uint(&list, 2, "extension_type");
    const extension_kind *kind = NULL;
    itls_fault placed = find_kind(type, place, &kind);
    reader body = read_nested(&list, 2, 0, kind->name);
    REQUIRE(!in->shared->failed, MALFORMED_MESSAGE);
    TRY(placed);
    REQUIRE((seen[type / 8] >> (type % 8) & 1) == 0, DUPLICATE_EXTENSION);
    seen[type / 8] |= (uint8_t)(1 << (type % 8));
    // RFC 8446, section 4.2.11: pre_shared_key is the last of a ClientHello.
    REQUIRE(place != IN_CLIENT_HELLO || (out->present & HAS_PRE_SHARED_KEY) == 0, MISPLACED_EXTENSION);
    out->present |= kind->bit;
    if (kind->read != NULL) {
      kind->read(&body, place, out);
      reader_end(&body);
    }
  }
  REQUIRE(reader_end(&list), MALFORMED_MESSAGE);
  return ITLS_OK;
}

void put_extensions(buffer *out, extension_place place, const extensions *ext) {
  length_mark list = open_vector(out, 2);
  for (size_t i = 0; i < KIND_COUNT; i++) {
    const extension_kind *kind = &KINDS[i];
    if ((ext->present & kind->bit) != 0 && (kind->places & place) != 0 && kind->put != NULL) {
      put_uint(out, kind->type, 2);
      length_mark body = open_vector(out, 2);
      kind->put(out, place, ext);
      close_vector(out, body);
    }
  }
  close_vector(out, list);
}
