#include "handshake/path.h"

#include "common/fault.h"
#include "crypto/ml_kem.h"

// Upper bounds, in bytes.
enum {
  FIXED_PARTS = 76, // of ServerHello, EncryptedExtensions and Finished, with their fragment headers
  IDENTITY_PARTS = 20,
  KEY_SHARE = 80,
  CERTIFICATE_PARTS = 600, // the request, the signature and the headers
  PER_DATAGRAM = 34,
  FRAGMENT_HEADER = 12,
};

static bool wants_ids(const handshake *hs) {
  return uses_datagrams(hs->ctx) && hs->config->datagram.uses_connection_ids;
}

void offer_connection_id(const handshake *hs, extensions *ext) {
  if (wants_ids(hs)) {
    ext->present |= HAS_CONNECTION_ID;
    ext->connection_id = short_bytes_span(&hs->records->path->own_id);
  }
}

static bool take_peer_id(const handshake *hs, const extensions *ext) {
  datagram_path *path = hs->records->path;
  if (!wants_ids(hs) || (ext->present & HAS_CONNECTION_ID) == 0 ||
      !id_leaves_room(hs->ctx, ext->connection_id)) {
    return false;
  }
  path->has_ids = true;
  short_bytes_set(&path->peer_id, ext->connection_id);
  return true;
}

void server_settle_ids(const handshake *hs, extensions *ext) {
  if (take_peer_id(hs, &hs->server.hello.ext)) {
    offer_connection_id(hs, ext);
  }
}

itls_fault client_settle_ids(const handshake *hs, const extensions *ext) {
  REQUIRE(take_peer_id(hs, ext) || (ext->present & HAS_CONNECTION_ID) == 0, CONNECTION_ID_TOO_LONG);
  return ITLS_OK;
}

bool server_reply_passes_limit(const handshake *hs) {
  if (path_is_proved(hs)) {
    return false;
  }
  const session *settled = hs->settled;
  const datagram_path *path = hs->records->path;
  size_t size = FIXED_PARTS + settled->suite->hash + settled->alpn.size + path->own_id.size;
  if (session_has_names(settled)) {
    size += IDENTITY_PARTS + settled->server.name.size + server_share_size(settled->scheme);
  } else {
    size += KEY_SHARE;
  }
  if (hs->ephemeral.group == GROUP_X25519_MLKEM768) {
    size += KEY_SHARE + ML_KEM_CIPHERTEXT_SIZE;
  }
  if (settled->mode == ITLS_MODE_CERTIFICATE) {
    size += CERTIFICATE_PARTS + hs->config->certificates.chain.size;
  }
  span id = hs->server.hello.ext.connection_id;
  size_t overhead = PER_DATAGRAM + (wants_ids(hs) && id_leaves_room(hs->ctx, id) ? id.size : 0);
  size_t datagrams =
      2 + (size / min_size(hs->config->datagram.mtu - overhead,
                           channel_sending_limit(hs->records, ITLS_LEVEL_HANDSHAKE) - FRAGMENT_HEADER));
  return size + (datagrams * overhead) > path->allowance;
}
