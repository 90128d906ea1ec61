#include "handshake/client/identity.h"

#include "common/fault.h"
#include "common/memory.h"
#include "handshake/hidden.h"

enum { WATERMARK_VERSION = 1 };

static bool has_clock(const handshake *hs) { return !hs->config->client.has_no_clock; }

static bool is_superseded(const keyring_entry *entry, watermark mark) {
  return mark.entry != NULL && mark.entry != entry && entry_follows(mark.entry, entry);
}

// An authority that has left the configuration sets no bound.
static void raise_mark(const handshake *hs, reader *in, watermark *mark) {
  const keyring_entry *entry = keyring_find(hs->keyring, read_bytes(in, ITLS_AUTHORITY_HASH_SIZE, NULL));
  uint32_t epoch = read_uint(in, 4, NULL);
  if (entry != NULL && !is_superseded(entry, *mark) && (entry != mark->entry || epoch > mark->epoch)) {
    *mark = (watermark){entry, epoch};
  }
}

static itls_fault load_watermark(handshake *hs) {
  parse state = {0};
  for (reader in = reader_start(&state, hs->config->client.watermark); reader_has_more(&in);) {
    REQUIRE(read_uint(&in, 1, NULL) == WATERMARK_VERSION, BAD_WATERMARK);
    raise_mark(hs, &in, &hs->client.own_mark);
    raise_mark(hs, &in, &hs->client.server_mark);
  }
  REQUIRE(!state.failed, BAD_WATERMARK);
  return ITLS_OK;
}

static void put_mark(buffer *out, const party *who) {
  put_bytes(out, itls_authority_hash(who->authority));
  put_uint(out, who->epoch, 4);
}

itls_fault client_report_watermark(const handshake *hs) {
  buffer mark = buffer_for(hs->ctx);
  put_uint(&mark, WATERMARK_VERSION, 1);
  put_mark(&mark, &hs->settled->client);
  put_mark(&mark, &hs->settled->server);
  itls_fault fault = mark.fault;
  if (fault == ITLS_OK && !span_equal(buffer_span(&mark), hs->config->client.watermark)) {
    emit(hs->ctx, &(itls_event){ITLS_EVENT_WATERMARK, .watermark = {buffer_span(&mark)}});
  }
  buffer_free(&mark);
  return fault;
}

// Without a clock, anything that does not end before the mark's epoch began.
static epoch_range epochs_since(const keyring_entry *entry, watermark mark) {
  uint64_t first = 0;
  if (mark.entry != NULL && entry_follows(entry, mark.entry) && entry->authority->epoch_seconds != 0) {
    first = (uint64_t)mark.epoch * mark.entry->authority->epoch_seconds / entry->authority->epoch_seconds;
  }
  uint32_t epoch = first > UINT32_MAX ? UINT32_MAX : (uint32_t)first;
  return (epoch_range){epoch, epoch, entry->authority->epoch_seconds == 0 ? 0 : UINT32_MAX};
}

static epoch_range epochs_for(const handshake *hs, const keyring_entry *entry, watermark mark) {
  return has_clock(hs) ? epochs_by_clock(hs, entry->authority) : epochs_since(entry, mark);
}

static itls_fault check_epoch(const handshake *hs, const keyring_entry *entry, watermark mark,
                              uint32_t epoch) {
  if (epoch_is_in(epochs_for(hs, entry, mark), epoch)) {
    return ITLS_OK;
  }
  return has_clock(hs) ? ITLS_FAULT_EPOCH_AGAINST_CLOCK : ITLS_FAULT_NO_COMMON_EPOCH;
}

static itls_fault become(handshake *hs, const keyring_entry *entry, uint32_t epoch) {
  REQUIRE(!entry->credential->erased, KEY_ERASED);
  REQUIRE(credential_holds(entry->credential, ITLS_ROLE_CLIENT, epoch), NO_COMMON_EPOCH);
  hs->client.own = entry;
  party_set(&hs->settled->client, entry->authority, epoch, short_bytes_span(&entry->credential->name));
  return ITLS_OK;
}

itls_fault client_share_identity(handshake *hs) {
  TRY(credential_use(hs->client.own->credential, ITLS_ROLE_CLIENT, hs->settled->client.epoch, &hs->job.key));
  hs->client.shares_identity = true;
  hs->job.hides_name = hs->settled->hides_name;
  itls_wipe(&hs->job.partial, sizeof hs->job.partial);
  return draw_ephemeral(hs->ctx->library, &hs->job.ephemeral, &hs->job.key);
}

// The oldest authority that the server may be under; its successors will do as well.
static const keyring_entry *server_authority(const handshake *hs) {
  span configured = hs->config->client.peer_authority;
  const keyring_entry *entry = configured.size > 0 ? keyring_find(hs->keyring, configured) : hs->client.own;
  if (entry != NULL && entry_follows(hs->client.own, entry)) {
    entry = hs->client.own;
  }
  return is_superseded(entry, hs->client.server_mark) ? hs->client.server_mark.entry : entry;
}

bool client_shares_authority(const handshake *hs) { return server_authority(hs) == hs->client.own; }

// The oldest authority that still serves comes first: a server that has moved on says so with a retry, while
// one that has not would refuse the successor.
itls_fault client_choose_identity(handshake *hs) {
  TRY(load_watermark(hs));
  const keyring_entry *entry = hs->keyring->home;
  while (entry->predecessor != NULL) {
    entry = entry->predecessor;
  }
  itls_fault fault = ITLS_FAULT_AUTHORITY_SUPERSEDED;
  for (; entry != NULL; entry = entry->successor) {
    if (entry->credential == NULL || is_superseded(entry, hs->client.own_mark)) {
      continue;
    }
    uint32_t epoch = 0;
    epoch_range allowed = epochs_for(hs, entry, hs->client.own_mark);
    fault = credential_pick_epoch(entry->credential, ITLS_ROLE_CLIENT, allowed, &epoch);
    if (fault == ITLS_OK) {
      TRY(become(hs, entry, epoch));
      const keyring_entry *server = server_authority(hs);
      REQUIRE(server != NULL, MISUSE);
      REQUIRE(!hs->settled->scheme->one_authority || entry_follows(server, entry),
              SCHEME_NEEDS_ONE_AUTHORITY);
      return ITLS_OK;
    }
  }
  return fault;
}

itls_fault client_follow_retry(handshake *hs, const identity_share *asked) {
  watermark present = {hs->client.own, hs->settled->client.epoch};
  const keyring_entry *entry = keyring_find(hs->keyring, asked->authority_id);
  REQUIRE(entry != NULL && entry_follows(entry, present.entry) && entry->credential != NULL,
          UNKNOWN_AUTHORITY);
  TRY(check_epoch(hs, entry, present, asked->epoch));
  return become(hs, entry, asked->epoch);
}

itls_fault client_expect_server(handshake *hs, span authority_id_or_hash, uint32_t epoch) {
  const keyring_entry *entry = keyring_find(hs->keyring, authority_id_or_hash);
  REQUIRE(entry != NULL && entry_follows(entry, server_authority(hs)), UNKNOWN_AUTHORITY);
  if (entry == hs->client.own) {
    REQUIRE(epoch == hs->settled->client.epoch, NO_COMMON_EPOCH);
  } else {
    REQUIRE(!hs->settled->scheme->one_authority, SCHEME_NEEDS_ONE_AUTHORITY);
    TRY(check_epoch(hs, entry, hs->client.server_mark, epoch));
  }
  party *server = &hs->settled->server;
  if (server->authority != entry->authority || server->epoch != epoch) {
    itls_wipe(&hs->job.partial, sizeof hs->job.partial);
  }
  party_set(server, entry->authority, epoch, hs->config->client.peer_name);
  return ITLS_OK;
}

itls_fault client_turn_to(handshake *hs, span authority_id_or_hash, uint32_t epoch) {
  const keyring_entry *entry = keyring_find(hs->keyring, authority_id_or_hash);
  bool has_key = entry != NULL && entry->credential != NULL && entry_follows(entry, hs->client.own) &&
                 credential_holds(entry->credential, ITLS_ROLE_CLIENT, epoch);
  if (has_key || entry == hs->client.own) {
    TRY(client_follow_retry(hs, &(identity_share){.authority_id = authority_id_or_hash, .epoch = epoch}));
  }
  return client_expect_server(hs, authority_id_or_hash, epoch);
}

itls_fault client_choose_server(handshake *hs) {
  if (!hs->settled->hides_name) {
    return ITLS_OK;
  }
  const keyring_entry *entry = server_authority(hs);
  span hash = itls_authority_hash(entry->authority);
  return entry == hs->client.own
             ? client_expect_server(hs, hash, hs->settled->client.epoch)
             : client_turn_to(hs, hash, epochs_for(hs, entry, hs->client.server_mark).current);
}

itls_fault client_run_agreement(handshake *hs, agreement_task task, span server_share,
                                agreement_result *out) {
  identity server = party_identity(&hs->settled->server);
  TRY(agreement_describe(&hs->job, task, hs->settled->scheme->id, &server, server_share));
  TRY(agreement_run(hs->ctx->library, &hs->job, out));
  hs->job.partial = out->partial;
  return ITLS_OK;
}

// A server under the client's own authority answers in the client's epoch, so its identity is known already.
bool client_can_work_ahead(handshake *hs) {
  const party *own = &hs->settled->client;
  return hs->expects == EXPECT_SERVER_HELLO && hs->client.shares_identity && !hs->job.partial.has_points &&
         client_shares_authority(hs) &&
         client_expect_server(hs, itls_authority_hash(own->authority), own->epoch) == ITLS_OK;
}

NOINLINE itls_fault client_work_ahead(handshake *hs) {
  agreement_result result;
  return client_run_agreement(hs, TASK_CLIENT_PREPARE, NO_BYTES, &result);
}

itls_fault client_agree_with(handshake *hs, const identity_share *share, agreement_result *out) {
  const session *settled = hs->settled;
  if (!settled->hides_name) {
    REQUIRE(share->scheme == settled->scheme->id, NOT_AS_OFFERED);
    TRY(client_expect_server(hs, share->authority_id, share->epoch));
    REQUIRE(span_equal(share->name, hs->config->client.peer_name), WRONG_SERVER_NAME);
  }
  bool is_refused = hs->client.refusal != NOT_REFUSED;
  TRY(client_run_agreement(hs, is_refused ? TASK_CLIENT_REFUSED : TASK_CLIENT_AGREE, share->key_exchange,
                           out));
  if (settled->hides_name && !is_refused) {
    bind_names(&out->secret, settled);
  }
  itls_wipe(&hs->job, sizeof hs->job);
  return ITLS_OK;
}
