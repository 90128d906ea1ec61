#include "handshake/server/identity.h"

#include "common/fault.h"
#include "crypto/secret.h"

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

// The claim is kept before it is judged, so that a refusal can be reported with it.
static itls_fault note_claim(session *settled, const identity_share *share) {
  REQUIRE(share->name.size == 0 || name_is_valid_for(ITLS_ROLE_CLIENT, share->name), BAD_NAME);
  settled->has_claim = true;
  span_copy(settled->claimed_authority, share->authority_id);
  party_clear(&settled->client);
  text_set(&settled->client.name, share->name);
  return ITLS_OK;
}

static itls_fault note_share(session *settled, const identity_share *share) {
  settled->scheme = scheme_by_id(share->scheme);
  REQUIRE(settled->scheme != NULL, UNSUPPORTED_SCHEME);
  return note_claim(settled, share);
}

// The authority that this server answers under, to a client of `theirs`, which may be NULL.
static const keyring_entry *own_authority(const handshake *hs, const keyring_entry *theirs) {
  const keyring_entry *own =
      theirs != NULL && theirs->credential != NULL ? theirs : serving_authority(hs, hs->keyring->home);
  return own->credential != NULL ? own : hs->keyring->home;
}

static bool serves_epoch(const handshake *hs, const keyring_entry *own, uint32_t epoch) {
  return epoch_is_in(client_epochs(hs, own->authority), epoch) &&
         credential_holds(own->credential, ITLS_ROLE_SERVER, epoch);
}

static itls_fault use_key_unless_retrying(handshake *hs, const keyring_entry *own,
                                          const identity_share *share) {
  hs->server.needs_retry = !party_is_at(session_shown(hs->settled), share);
  REQUIRE(!hs->server.needs_retry || !hs->retried, NO_COMMON_EPOCH);
  return hs->server.needs_retry
             ? ITLS_OK
             : credential_use(own->credential, ITLS_ROLE_SERVER, hs->settled->server.epoch, &hs->job.key);
}

itls_fault server_choose_identities(handshake *hs, const identity_share *share) {
  session *settled = hs->settled;
  TRY(note_share(settled, share));
  const keyring_entry *sent = keyring_find(hs->keyring, share->authority_id);
  REQUIRE(sent != NULL, UNKNOWN_AUTHORITY);

  const keyring_entry *theirs = serving_authority(hs, sent);
  const keyring_entry *own = own_authority(hs, theirs);
  REQUIRE(own == theirs || !settled->scheme->one_authority, SCHEME_NEEDS_ONE_AUTHORITY);
  uint32_t server_epoch = 0;
  TRY(own_epoch(hs, own, &server_epoch));

  epoch_range allowed = client_epochs(hs, theirs->authority);
  uint32_t client_epoch = own == theirs ? server_epoch : allowed.current;
  if (theirs == sent &&
      (own == theirs ? serves_epoch(hs, own, share->epoch) : epoch_is_in(allowed, share->epoch))) {
    client_epoch = share->epoch;
  }
  party_set(&settled->client, theirs->authority, client_epoch, share->name);
  party_set(&settled->server, own->authority, own == theirs ? client_epoch : server_epoch,
            short_bytes_span(&own->credential->name));
  return use_key_unless_retrying(hs, own, share);
}

itls_fault server_choose_own_key(handshake *hs, const identity_share *share) {
  TRY(note_share(hs->settled, share));
  const keyring_entry *sent = keyring_find(hs->keyring, share->authority_id);
  if (sent != NULL) {
    party_set(&hs->settled->client, sent->authority, share->epoch, NO_BYTES); // all that is claimed so far
  }
  const keyring_entry *own = own_authority(hs, sent == NULL ? NULL : serving_authority(hs, sent));
  uint32_t epoch = 0;
  TRY(own_epoch(hs, own, &epoch));
  epoch = own == sent && serves_epoch(hs, own, share->epoch) ? share->epoch : epoch;
  party_set(&hs->settled->server, own->authority, epoch, short_bytes_span(&own->credential->name));
  return use_key_unless_retrying(hs, own, share);
}

// Gives the authority and epoch that this client should use, to the server that the session names. Neither
// depends on its name.
static itls_fault find_due_key(const handshake *hs, const identity_share *named, identity *due) {
  const party *server = &hs->settled->server;
  const keyring_entry *sent = keyring_find(hs->keyring, named->authority_id);
  REQUIRE(sent != NULL, UNKNOWN_AUTHORITY);
  const keyring_entry *theirs = serving_authority(hs, sent);
  *due = (identity){theirs->authority, server->epoch, named->name};
  if (!authority_equal(theirs->authority, server->authority)) {
    REQUIRE(!hs->settled->scheme->one_authority, SCHEME_NEEDS_ONE_AUTHORITY);
    epoch_range allowed = client_epochs(hs, theirs->authority);
    due->epoch = theirs == sent && epoch_is_in(allowed, named->epoch) ? named->epoch : allowed.current;
  }
  return ITLS_OK;
}

static itls_fault check_key(const identity *due, const identity_share *named) {
  REQUIRE(span_equal(authority_id(due->authority), named->authority_id), UNKNOWN_AUTHORITY);
  REQUIRE(due->epoch == named->epoch, NO_COMMON_EPOCH);
  return ITLS_OK;
}

static void name_client(handshake *hs, const identity *who) {
  party_set(&hs->settled->client, keyring_find(hs->keyring, authority_id(who->authority))->authority,
            who->epoch, who->name);
}

itls_fault server_judge_client(handshake *hs, const identity_share *named) {
  identity due;
  TRY(note_claim(hs->settled, named));
  TRY(find_due_key(hs, named, &due));
  name_client(hs, &due);
  itls_fault fault = check_key(&due, named);
  hs->server.needs_retry = fault != ITLS_OK;
  return fault;
}

bool server_recall_client(handshake *hs, const identity_share *holder) {
  identity due;
  if (find_due_key(hs, holder, &due) != ITLS_OK || check_key(&due, holder) != ITLS_OK) {
    return false;
  }
  name_client(hs, &due);
  span_copy(hs->settled->claimed_authority, holder->authority_id);
  return true;
}

// Another client's ticket is answered as accepted, since a decline would tell a guesser that it was wrong.
// Its r gives way to a number made from y, which not even a thief of the ticket's state knows. Its base
// gives way to A, so that the holder's key cannot make K under another name.
static void spoil_foreign_ticket(handshake *hs) {
  scalar unknown;
  digest wide = hmac(HASH_SHA384, itls_text("itls1 foreign ticket"), BYTES_OF(&hs->job.ephemeral));
  scalar_reduce(&unknown, digest_span(&wide));
  copy_if(&hs->job.ticket_secret, &unknown, sizeof unknown, hs->server.has_foreign_ticket);
  copy_if(&hs->job.partial.client_base, &hs->job.partial.a, sizeof(gt), hs->server.has_foreign_ticket);
}

itls_fault server_describe_agreement(handshake *hs) {
  const session *settled = hs->settled;
  agreement_task task = TASK_SERVER_AGREE;
  if (early_data_is(hs, ITLS_EARLY_OFFERED)) {
    task = settled->mode == ITLS_MODE_TICKET ? TASK_SERVER_TICKET : TASK_SERVER_FIRST_CONTACT;
  }
  // A refusal needs nothing of the client's, whose authority may be unknown.
  bool refuses = hs->server.refusal != ITLS_OK;
  identity peer = party_identity(refuses ? &settled->server : &settled->client);
  TRY(agreement_describe(&hs->job, refuses ? TASK_SERVER_REFUSE : task, settled->scheme->id, &peer,
                         hs->server.hello.ext.identity.key_exchange));
  TRY(draw_ephemeral(hs->ctx->library, &hs->job.ephemeral, &hs->job.key));
  if (task == TASK_SERVER_TICKET) {
    spoil_foreign_ticket(hs);
  }
  return ITLS_OK;
}
