#include "handshake/server/identity.h"

#include "common/fault.h"

static itls_fault own_epoch(const handshake *hs, const keyring_entry *entry, uint32_t *epoch) {
  epoch_range allowed = epochs_by_clock(hs, entry->authority);
  return credential_pick_epoch(entry->credential, ITLS_ROLE_SERVER, allowed, epoch);
}

// The authority for this client to use: the one it sent or the first successor, of those that are trusted and
// in which this server's own keys, if it has any, have not run out.
static const keyring_entry *serving_authority(const handshake *hs, const keyring_entry *entry) {
  uint32_t epoch = 0;
  while (entry->successor != NULL &&
         (!entry->trusted || (entry->credential != NULL && own_epoch(hs, entry, &epoch) != ITLS_OK))) {
    entry = entry->successor;
  }
  return entry;
}

static epoch_range client_epochs(const handshake *hs, const itls_authority *authority) {
  epoch_range allowed = epochs_by_clock(hs, authority);
  uint32_t oldest = epochs_allowed(authority, hs->ctx->now - hs->config->server.grace_seconds, 0).current;
  uint32_t latest = epochs_allowed(authority, hs->config->server.latest_served, 0).current;
  allowed.first = oldest < allowed.first ? oldest : allowed.first;
  allowed.last = latest > allowed.last ? latest : allowed.last;
  return allowed;
}

static bool has_asked_for(const party *client, const identity_share *share) {
  return share->epoch == client->epoch && span_equal(share->authority_id, authority_id(client->authority));
}

itls_fault server_choose_identities(handshake *hs, const identity_share *share) {
  session *settled = hs->settled;
  settled->scheme = scheme_by_id(share->scheme);
  REQUIRE(settled->scheme != NULL, UNSUPPORTED_SCHEME);
  REQUIRE(share->name.size == 0 || name_is_valid_for(ITLS_ROLE_CLIENT, share->name), BAD_NAME);
  // The claim is kept before it is judged, so that a refusal can be reported with it.
  settled->has_claim = true;
  span_copy(settled->claimed_authority, share->authority_id);
  short_bytes_set(&settled->client.name, share->name);
  const keyring_entry *sent = keyring_find(hs->keyring, share->authority_id);
  REQUIRE(sent != NULL, UNKNOWN_AUTHORITY);

  const keyring_entry *theirs = serving_authority(hs, sent);
  const keyring_entry *own = theirs->credential != NULL ? theirs : serving_authority(hs, hs->keyring->home);
  own = own->credential != NULL ? own : hs->keyring->home;
  REQUIRE(own == theirs || !settled->scheme->one_authority, SCHEME_NEEDS_ONE_AUTHORITY);
  uint32_t server_epoch = 0;
  TRY(own_epoch(hs, own, &server_epoch));

  epoch_range allowed = client_epochs(hs, theirs->authority);
  uint32_t client_epoch = own == theirs ? server_epoch : allowed.current;
  if (theirs == sent && epoch_is_in(allowed, share->epoch) &&
      (own != theirs || credential_holds(own->credential, ITLS_ROLE_SERVER, share->epoch))) {
    client_epoch = share->epoch;
  }
  party_set(&settled->client, theirs->authority, client_epoch, share->name);
  party_set(&settled->server, own->authority, own == theirs ? client_epoch : server_epoch,
            short_bytes_span(&own->credential->name));
  hs->server.needs_retry = !has_asked_for(&settled->client, share);
  REQUIRE(!hs->server.needs_retry || !hs->retried, NO_COMMON_EPOCH);
  return hs->server.needs_retry
             ? ITLS_OK
             : credential_use(own->credential, ITLS_ROLE_SERVER, settled->server.epoch, &hs->job.key);
}

itls_fault server_describe_agreement(handshake *hs) {
  const session *settled = hs->settled;
  agreement_task task = TASK_SERVER_AGREE;
  if (early_data_is(hs, ITLS_EARLY_OFFERED)) {
    task = settled->mode == ITLS_MODE_TICKET ? TASK_SERVER_TICKET : TASK_SERVER_FIRST_CONTACT;
  }
  identity client = party_identity(&settled->client);
  TRY(agreement_describe(&hs->job, task, settled->scheme->id, &client,
                         hs->server.hello.ext.identity.key_exchange));
  return draw_ephemeral(hs->ctx->library, &hs->job.ephemeral, &hs->job.key);
}
