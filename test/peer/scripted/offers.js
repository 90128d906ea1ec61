// What the client's hellos offer. An offer has:
//   share, extensions    its identity_share, if any, and its other extensions
//   psk                  for pre_shared_key
//   earlyKey()           the input to the Early Secret, if it sends early data
//   settle(extensions)   from the ServerHello's: { secret, usesEarlySecret }
import { EMPTY, join } from "./bytes.js";
import { ACCEPTED_SIGNATURES } from "./certificates.js";
import { clientKey, epochAt, publicServer } from "./curve.js";
import { keyShare, sharedWith, X25519 } from "./groups.js";
import { PSK_DHE_KE } from "./psk.js";
import { clientAgreement, SCHEMES } from "./schemes.js";

const claimOf = ({ scheme, authority }, epoch, name) => ({
  scheme: SCHEMES[scheme].id,
  authorityId: authority.id,
  epoch,
  name,
});

const resumption = ({ kinds }, claim) =>
  kinds && { resumption: { kinds, claim }, psk_key_exchange_modes: [PSK_DHE_KE] };

const withX25519 = ({ secret }) => ({ supported_groups: [X25519], key_share: [keyShare(X25519, secret)] });

const settleAsTls = (config) => (extensions) => ({
  secret: sharedWith(extensions.key_share, config.secret),
  usesEarlySecret: extensions.pre_shared_key !== undefined,
});

function agreementFor(config, epoch, x) {
  const { authority, name, server } = config;
  const serverEpoch = server.authority === authority ? epoch : epochAt(server.authority, config.time);
  const publicKey = publicServer(server.authority, serverEpoch, server.name);
  return (
    config.agreement ??
    clientAgreement(SCHEMES[config.scheme], clientKey(authority, epoch, name), publicKey, x)
  );
}

function names(config, epoch, x, early) {
  const agreement = agreementFor(config, epoch, x);
  const ticketShare = early?.ticket?.extensions.identity_share.keyExchange;
  const earlyExtensions = early && {
    early_data: EMPTY,
    early_key: { time: early.time, ticket: early.ticket?.ticket ?? EMPTY },
  };
  return {
    share: { ...claimOf(config, epoch, config.name), keyExchange: agreement.keyExchange },
    extensions: { ...earlyExtensions, ...resumption(config) },
    earlyKey: () =>
      ticketShare === undefined ? agreement.contactKey() : agreement.sharedSecret(ticketShare),
    settle: ({ identity_share: { keyExchange, earlyKey } }) => ({
      secret: agreement.sharedSecret(keyExchange),
      usesEarlySecret: earlyKey === 1,
    }),
  };
}

function preSharedKey(config, psk, epoch, early) {
  const { modes = [PSK_DHE_KE] } = psk;
  return {
    psk,
    extensions: {
      ...resumption(config, claimOf(config, epoch, "")),
      psk_key_exchange_modes: modes,
      ...(modes.includes(PSK_DHE_KE) && withX25519(config)),
      ...(early && { early_data: EMPTY }),
    },
    earlyKey: () => psk.key,
    settle: settleAsTls(config),
  };
}

const certificates = (config, groups) => ({
  extensions: {
    server_name: [{ type: 0, host: join("localhost") }],
    supported_groups: config.certificates.groups,
    signature_algorithms: ACCEPTED_SIGNATURES,
    key_share: groups.map((group) => keyShare(group, config.secret)),
  },
  settle: settleAsTls(config),
});

export function firstOffer(config) {
  const { epoch, early, psk } = config;
  if (config.certificates !== undefined) {
    return certificates(config, config.certificates.shares ?? []);
  }
  if (config.fetch !== undefined) {
    return { extensions: resumption(config, claimOf(config, epoch, config.name)) };
  }
  return psk ? preSharedKey(config, psk, epoch, early) : names(config, epoch, config.scalars[0], early);
}

/** `asked` is the retry's extensions. */
export function secondOffer(config, first, asked) {
  const epoch = asked.identity_share?.epoch ?? config.epoch;
  if (config.certificates !== undefined) {
    return asked.key_share === undefined ? first : certificates(config, [asked.key_share]);
  }
  if (config.fetch !== undefined && asked.resumption?.state.equals(config.fetch.state)) {
    return preSharedKey(config, config.fetch.psk, epoch);
  }
  if (first.psk !== undefined && asked.identity_share === undefined) {
    return preSharedKey(config, first.psk, epoch);
  }
  // RFC 8446, section 4.1.2: what the retry does not ask about stays as it was.
  const offer = names(config, epoch, config.scalars[1]);
  return { ...offer, extensions: { ...offer.extensions, ...(first.psk && withX25519(config)) } };
}
