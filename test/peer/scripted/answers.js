// How the server takes up a hello. `retryFor` gives the extensions of a HelloRetryRequest, if one is due.
// An answer has:
//   extensions           for the ServerHello
//   secret               the (EC)DHE input
//   psk, earlyKey        the PSK that it selects, and the input to the Early Secret if it accepts early data
//   isRefusal
//   ticketShare(r)       under names, the identity_share of a ticket
import { EMPTY, join } from "./bytes.js";
import { epochAt, publicClient, serverKey } from "./curve.js";
import { answerShare, HYBRID, X25519 } from "./groups.js";
import { hiddenContactKey, hiddenSecret, open, openingKeys, REFUSAL } from "./hidden.js";
import { PSK_DHE_KE } from "./psk.js";
import { SCHEMES, serverAgreement } from "./schemes.js";

const claimOf = ({ extensions }) =>
  extensions.identity_share ?? extensions.hidden_share ?? extensions.resumption?.claim;
const authorityOf = (config, claim) => config.trusted.find(({ id }) => id.equals(claim.authorityId));
const entryFor = (group, { extensions }) => extensions.key_share?.find((entry) => entry.group === group);

const offersPsk = ({ psk }, { extensions }) =>
  psk !== undefined && extensions.pre_shared_key?.identities[0].identity.equals(psk.identity);

export function retryFor(config, hello) {
  if (config.certificates !== undefined) {
    const { group } = config.certificates;
    return group === undefined || entryFor(group, hello) ? undefined : { key_share: group };
  }
  const claim = claimOf(hello);
  if (claim === undefined || offersPsk(config, hello)) {
    return undefined;
  }
  const theirs = authorityOf(config, claim);
  const share = { authorityId: theirs.id, epoch: epochAt(theirs, config.time) };
  if (claim.keyExchange !== undefined) {
    return claim.epoch === share.epoch && !config.retry ? undefined : { identity_share: share };
  }
  const isFetch = claim.name !== "" && config.offloaded !== undefined;
  return { identity_share: share, ...(isFetch && { resumption: { state: config.offloaded } }) };
}

function names(config, hello, claim = hello.extensions.identity_share) {
  const { authority, name, early } = config;
  const X = claim.keyExchange;
  const theirs = authorityOf(config, claim);
  const epoch = theirs === authority ? claim.epoch : epochAt(authority, config.time);
  const scheme = Object.values(SCHEMES).find(({ id }) => id === claim.scheme);
  const client = publicClient(theirs, claim.epoch, claim.name);
  const agree = (y) =>
    config.agreement ?? serverAgreement(scheme, serverKey(authority, epoch, name), client, y);
  const shareOf = (y) => ({
    scheme: scheme.id,
    authorityId: authority.id,
    epoch,
    name,
    keyExchange: agree(y).keyExchange,
  });
  const earlyKey = () =>
    early.r === undefined ? agree(config.y).contactKey(X) : agree(early.r).sharedSecret(X);
  const accepts = hello.extensions.early_key !== undefined && early !== undefined;
  return {
    extensions: { identity_share: { ...shareOf(config.y), earlyKey: Number(accepts) } },
    secret: agree(config.y).sharedSecret(X),
    earlyKey: accepts ? earlyKey() : undefined,
    ticketShare: shareOf,
  };
}

function hiddenNames(config, hello) {
  const outer = hello.extensions.hidden_share;
  const server = [config.authority, outer.epoch, config.name];
  const keys = openingKeys(outer.keyExchange, server);
  const inner = { ...outer, ...open(keys, hello) };
  const client = [authorityOf(config, inner), inner.epoch, inner.name];
  const isRefusal = config.refusal !== undefined;
  const { extensions, secret, earlyKey, ticketShare } = names(config, hello, inner);
  const status = isRefusal ? REFUSAL : extensions.identity_share.earlyKey;
  return {
    extensions: { hidden_share: { keyExchange: extensions.identity_share.keyExchange, status } },
    secret: hiddenSecret(status, secret, keys, client, server),
    earlyKey: earlyKey && config.early.r === undefined ? hiddenContactKey(keys, earlyKey) : earlyKey,
    isRefusal,
    ticketShare,
  };
}

function keyExchange({ secret }, hello, group) {
  const { entry, shared } = answerShare(entryFor(group, hello), secret);
  return { extensions: { key_share: entry }, secret: shared };
}

function withPostQuantum(config, hello, answer) {
  const { extensions, secret = EMPTY } = keyExchange(config, hello, config.postQuantum ? HYBRID : undefined);
  return {
    ...answer,
    extensions: { ...answer.extensions, ...extensions },
    secret: join(answer.secret, secret),
  };
}

function preSharedKey(config, hello) {
  const { psk, early } = config;
  const [mode] = psk.modes ?? [PSK_DHE_KE];
  const { extensions, secret } = keyExchange(config, hello, mode === PSK_DHE_KE ? X25519 : undefined);
  const earlyKey = early && hello.extensions.early_data && psk.key;
  return { extensions: { ...extensions, pre_shared_key: 0 }, secret, psk, earlyKey };
}

export function answerTo(config, hello) {
  if (config.certificates !== undefined) {
    return keyExchange(config, hello, config.certificates.group);
  }
  if (hello.extensions.hidden_share !== undefined) {
    return withPostQuantum(config, hello, hiddenNames(config, hello));
  }
  return offersPsk(config, hello)
    ? preSharedKey(config, hello)
    : withPostQuantum(config, hello, names(config, hello));
}
